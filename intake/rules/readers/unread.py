"""Whether a part of a file that no field takes is harmless, or holds the file for a person.

A spreadsheet's headings are the sender's own words, so a column is harmless unless it looks as if it bore on coverage.
XML has a fixed layout, so there a part is harmless only if it is listed here.
"""

import re
from collections.abc import Iterable

from formats.spelling import lookalikes
from formats.tables.reader import folded
from intake.rules.readers.tables.column_guesses import NEAR, words_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PLAN_WORDS = _set(
    "plan plans coverage coverages benefit benefits election elected product medical med health hlt dental den vision "
    "vis rx pharmacy hmo ppo epo hdhp cobra waive waived waiver decline declined insurance life ltd std"
)
END_WORDS = _set(
    "end ends ended ending term termed terminate terminated termination stop cancel canceled cancelled cancellation "
    "expire expires expiry expiration exp through thru until separation disenroll disenrollment death deceased "
    "dot exit left leaving drop dropped inactive resignation resigned lapse"
)
START_WORDS = _set("start begin effective")
ABOUT_A_PLAN = _set(
    "tier level cost premium rate deduction contribution amount class provider pcp record salary pay event hours"
)
RUN_TOGETHER = re.compile(
    r"(?:term|end|stop|cancel)(?:date|dt)|plan(?:code|cd|id|name)|lastday|(?:valid|covered|eff|effective)to"
    r"|^(?:date)?to(?:date)?$"
)
ENDING_VALUES = _set(
    "term termed terminate terminated termination cancel canceled cancelled inactive deceased cobra delete deleted "
    "drop dropped waive waived declined"
)
# Under a heading of only these words, such as Status or Active, a short code may end coverage too.
STATUS_WORDS = _set("status action active eligible enrolled employee employment member is code flag")
ENDING_CODES = _set("t d i n no false remove removed end ended left separated resigned ineligible 024")
PERSONAL_WORDS = _set("race ethnicity ethnic gender veteran disability smoker tobacco")  # People decline to say these.
LONG_WORDS = tuple(word for word in PLAN_WORDS | END_WORDS if len(word) > 6)  # Only these can be told when misspelt.

# In an XML header, a name is harmless if all its words are of these. They describe the file, and ask for nothing.
HEADER_WORDS = _set(
    "note notes comment comments remark remarks description title name id no version file batch run sequence seq "
    "reference ref control created creation generated exported sent date time timestamp at on by author sender source "
    "system vendor payroll employer company contact email phone scenario schema location namespace lang encoding"
)
RECORD_ATTRIBUTES = _set("id no number seq sequence index line row lang space schemalocation nonamespaceschemalocation")
DATA_ATTRIBUTES = RECORD_ATTRIBUTES | _set("type name datatype display nil")  # These repeat what the schema says.


def looks_like_coverage(heading: str, has_start: bool = True) -> bool:
    """Whether a heading may be of a plan, of an end date or, if no column has the start, of a start."""
    words = set(words_of(heading))
    if words & END_WORDS or RUN_TOGETHER.search(folded(heading)):
        return True
    if words & ABOUT_A_PLAN:
        return False
    misspelt = any(lookalikes(word, LONG_WORDS, NEAR) for word in words - {"medicare", "medicaid"})
    return bool(words & PLAN_WORDS or misspelt or (words & START_WORDS and not has_start))


def says_ended(heading: str, values: Iterable[str]) -> bool:
    """Whether an unknown column, such as Status, may end coverage by its values."""
    words = set(words_of(heading))
    endings = ENDING_VALUES | ENDING_CODES if words and words <= STATUS_WORDS else ENDING_VALUES
    return words.isdisjoint(PERSONAL_WORDS) and not endings.isdisjoint(map(str.casefold, set(values)))


def unknown_in_header(names: Iterable[str]) -> list[str]:
    return [name for name in names if not HEADER_WORDS.issuperset(words_of(name))]
