"""Lines of coverage, such as Dental, and the words in which a wide census takes or waives a plan in one.

In a record from a wide census, each coverage names its line under `OF_LINE`, and has `WAIVED` for no plan.
"""

import re
from dataclasses import replace
from functools import lru_cache

from formats.values import DataType, Invalid
from intake.rules.readers.records import LINE, Data
from intake.rules.schema import Field, Meaning, Schema

OF_LINE = f"{LINE}line of coverage"  # No field of a schema can have this name.
LINE_HEADING = "Line of the column"
WAIVED = "Waived"
MEDICAL_LINE = "Medical"
# By line: its code in an 834's HD03 where X12 has one, and then the other words for it.
WORDS = {
    MEDICAL_LINE: "hlt medical health med",
    "Dental": "den dental dent dcp",
    "Vision": "vis vision",
    "Pharmacy": "pdg pharmacy rx prescription drug",
    "Life": "life basiclife",
    "Short-term disability": "std shorttermdisability",
    "Long-term disability": "ltd longtermdisability",
    "Long-term care": "ltc longtermcare",
    "Hearing": "he hearing",
}
CODES = {line: words.split()[0].upper() for line, words in WORDS.items()}
BY_WORD = {word: line for line, words in WORDS.items() for word in words.split()}
MEDICAL_CODES = {"HLT", "HMO", "PPO", "POS", "EPO", "MM"}

_WAIVE = r"(?:waiv(?:e|ed|es|er|ing)|declin(?:e|ed|es|ing|ation)|refused|opt(?:ed)?out)"
_FILLER = (
    rf"(?:{'|'.join(BY_WORD)}|cov|coverage|plans?|benefits?|insurance|employee|ee|i|all|to|of|enroll(?:ment)?|\d)*"
)
_REASON = r"(?:(?:due|because|other|with|has|have|covered|spous|by|for).*)?"
_COST = r"(?:deductible|ded|premium|copay|copayment|coinsurance|fee)s?"
_WAIVED_COST = re.compile(rf"{_COST}{_WAIVE}|{_WAIVE}(?:of)?{_COST}")
_WAIVING = re.compile(_FILLER + _WAIVE + _FILLER + _REASON)
_WAIVER = re.compile(
    r"n|no|false|na|none|wv"
    r"|no(?:coverage|cov|plan|election|medical|dental|vision)(?:coverage|plan|elected)?"
    r"|not(?:enrolled|elected|covered|eligible|applicable|participating)|ineligible|unenrolled"
)
_YES = re.compile(r"y|yes|x|true|enroll(?:ed)?|elect(?:ed)?|covered|active")
_TIER = re.compile(
    r"eo|es|ec|ef|esp|ech|fam|family|single|individual"
    r"|(?:ee|emp|employee)(?:only|(?:and|plus)?(?:sp|spouse|ch|child|children|fam|family|one|\d))?"
)


class NoPlan(Invalid):
    """The profile translates the value as a waiver, which only a line of a wide census can take."""


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


@lru_cache(maxsize=1024)
def is_waiver(text: str) -> bool:
    """Whether a cell says that no plan is taken, as a whole or in a clause such as that of "Gold (declined)"."""
    clauses = [text, *re.split(r"[-–—:;,/()]", text)]  # noqa: RUF001 - People type these dashes.
    is_about_a_cost = _WAIVED_COST.search(bare := _bare(text))
    return bool(_WAIVER.fullmatch(bare) or (not is_about_a_cost and any(map(_WAIVING.fullmatch, map(_bare, clauses)))))


def is_waiver_in_words(text: str) -> bool:
    """Outside a wide census, a code such as N or WV may be a plan's."""
    return len(text) > 2 and is_waiver(text)


def may_be_waiver(text: str) -> bool:
    """Whether a text speaks of waiving, and not of a cost as the plan "Deductible Waiver PPO" does."""
    return bool(re.search(_WAIVE, _WAIVED_COST.sub("", _bare(text))))


def is_yes(text: str) -> bool:
    return bool(_YES.fullmatch(_bare(text)))


def is_tier(text: str) -> bool:
    return bool(_TIER.fullmatch(_bare(text)))


def line_named(text: str) -> str:
    """The line that a name or an 834's code means, or ""."""
    return MEDICAL_LINE if text.upper() in MEDICAL_CODES else BY_WORD.get(_bare(text), "")


@lru_cache(maxsize=1024)
def line_in(plan: str) -> str:
    """The line that a plan's code itself tells, as DEN and Dental PPO do, or ""."""
    lines = {BY_WORD[word] for word in re.findall(r"[a-z]{3,}", plan.casefold()) if word in BY_WORD}
    return lines.pop() if len(lines) == 1 else ""


def has_lines(schema: Schema, values: Data) -> bool:
    """Whether a record's values are from a wide census."""
    rows = values.get(schema.coverage.name) if schema.coverage else None
    for row in rows if type(rows) is list else ():  # noqa: SIM110 - Every record is asked, and `any` is slower.
        if type(row) is dict and OF_LINE in row:
            return True
    return False


@lru_cache(maxsize=8)
def with_lines(schema: Schema) -> Schema:
    """The shape of a wide census's records, so that they are read, edited and written back like any others."""
    coverage = schema.coverage
    if coverage is None or OF_LINE in coverage.fields:
        return schema
    plan = schema.by_meaning[Meaning.PLAN_CODE]

    def clean(text: str, warnings: list[str]) -> str:
        try:
            return WAIVED if is_waiver(text) else plan.clean(text, warnings)
        except NoPlan:
            return WAIVED

    plan_or_waiver = replace(plan, clean=clean, valid_values=plan.valid_values and (*plan.valid_values, WAIVED))
    path = f"{coverage.path}/Fields/{OF_LINE}"
    line = Field(OF_LINE, path, plan.entities, LINE_HEADING, DataType.TEXT, _clean_line, valid_values=tuple(WORDS))
    fields = {OF_LINE: line, **coverage.fields, plan.name: plan_or_waiver}
    lined = replace(coverage, fields=fields, key=(*coverage.key, OF_LINE))
    return Schema(replace(schema.root, entities={**schema.root.entities, coverage.name: lined}))


def _clean_line(text: str, warnings: list[str]) -> str:
    if line := line_named(text):
        return line
    raise Invalid(f"is not a line of coverage. Use one of: {', '.join(WORDS)}.")
