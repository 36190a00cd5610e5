"""What a column is for when it is not simply one field: a part of one line of coverage, or a whole name."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from formats.tables.reader import folded
from intake.rules.members.ids import is_placeholder
from intake.rules.members.lines import BY_WORD
from intake.rules.schema import Field, Meaning, Schema

YES_OR_NO, FULL_NAME = "YesOrNo", "FullName"
PLAN_PARTS = (Meaning.PLAN_CODE, YES_OR_NO)
NAMES = (Meaning.LAST_NAME, Meaning.FIRST_NAME, Meaning.MIDDLE_NAME)  # What a whole name is split into.
NO_COMMA = 'The name is not written as "Last, First". Write it so, or give each name a column.'

_LINES = "|".join(sorted(BY_WORD.keys() - {"he"}, key=len, reverse=True))
_FILLER = "(?:coverage|cov|benefits?|insurance|ins|plan)*"
_DATE = "(?:date|dt)?"
_PARTS = {
    Meaning.PLAN_CODE: rf"{_FILLER}(?:plan(?:name|code|cd|id)|option|election|elected|enrolled|enrollment|product)?\d?",
    Meaning.COVERAGE_START: rf"{_FILLER}(?:(?:effective|eff)?(?:start|begin|from)|effective|eff){_DATE}",
    Meaning.COVERAGE_END: rf"{_FILLER}(?:end|term|termination|stop|cancel|cancellation|thru|through){_DATE}",
    Meaning.TIER: rf"{_FILLER}(?:tier|level|tierlevel|tiercode)",
}
_USUAL_LINES = ("Medical", "Dental", "Vision", "Pharmacy")  # A bare "Life" or "LTD" more often heads an amount.
_SUFFIX = re.compile(r"(?:jr|sr|ii|iii|iv)\.?", re.IGNORECASE)
_WITH_INITIAL = re.compile(r"(.*\w\w) (\w)\.?")


class Use(NamedTuple):
    """It is stored as JSON, in a profile's `column_uses`."""

    part: str  # A meaning, the path of a coverage's field that has none, YES_OR_NO or FULL_NAME.
    line: str = ""
    plan: str = ""  # What a Y stands for.


class Layout(NamedTuple):
    """What a profile remembers of its sender's spreadsheets, beside aliases. Headings are folded."""

    uses: Mapping[str, Sequence[str]] = {}
    ignored: Collection[str] = ()
    second_headings: bool = False

    def use_of(self, schema: Schema, heading: str, field: Field | None) -> Use | None:
        """A column's use: as staff matched it or else, if no field has the heading, as the heading says."""
        if (saved := self.uses.get(folded(heading))) and is_possible(schema, use := Use(*saved)):
            return use
        return None if field or folded(heading) in self.ignored else said_by(schema, heading)


def part_of(field: Field) -> str:
    return field.meaning or field.path


def coverage_parts(schema: Schema) -> dict[str, Field]:
    return {part_of(field): field for field in schema.coverage.fields.values()} if schema.coverage else {}


def is_possible(schema: Schema, use: Use) -> bool:
    if use.part == FULL_NAME:
        return Meaning.FIRST_NAME in schema.by_meaning and Meaning.LAST_NAME in schema.by_meaning
    return schema.coverage is not None and use.part in (YES_OR_NO, Meaning.TIER, *coverage_parts(schema))


def said_by(schema: Schema, heading: str) -> Use | None:
    """The use that a heading such as Dental Effective Date states."""
    for text in map(folded, (heading, re.sub(r"\(.*?\)", "", heading))):
        for shape in (rf"(?P<line>{_LINES})(?P<rest>.*)", rf"(?P<rest>.*?)(?P<line>{_LINES})"):
            if (found := re.fullmatch(shape, text)) and (part := _part(schema, found["rest"])):
                use = Use(part, BY_WORD[found["line"]])
                if part != Meaning.PLAN_CODE or use.line in _USUAL_LINES or "plan" in text:
                    return use if is_possible(schema, use) else None
    return None


def _part(schema: Schema, rest: str) -> str:
    for meaning, pattern in _PARTS.items():
        if re.fullmatch(pattern, rest):
            return meaning
    for part, field in coverage_parts(schema).items():
        if part != Meaning.LINE and rest in map(folded, (field.name, field.display, *field.aliases)):
            return part
    return ""


def split_name(text: str, has_middle: bool) -> tuple[str, str, str] | None:
    """The last, first and middle name in "Ames, Al B", or None if the text has no such form."""
    parts = [part for part in map(str.strip, text.split(",")) if part]
    names = [part for part in parts if not _SUFFIX.fullmatch(part)]
    if len(names) != 2:
        return None
    last = " ".join([names[0], *filter(_SUFFIX.fullmatch, parts)])
    initial = _WITH_INITIAL.fullmatch(names[1]) if has_middle else None
    return (last, initial[1], initial[2]) if initial else (last, names[1], "")


def may_be_headings(cells: Collection[str]) -> bool:
    """Whether a row may be a second row of headings. A member's row has an id or a date, and so four digits."""
    return all(sum(map(str.isdigit, cell)) < 4 or is_placeholder(re.sub(r"\D", "", cell)) for cell in cells)
