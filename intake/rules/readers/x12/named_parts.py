"""The parts of an 834 that have no meaning of their own, and go to whichever field names them.

A field names a reference, date or contact by an alias such as REF*1L, DTP*336 or PER*EM. It names a reporting category
(2700) as it would a spreadsheet's column.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from formats.quoting import printable
from formats.tables.reader import folded
from formats.x12.reader import Segment
from intake.rules.readers.x12.parts import PARTS, USED, Loop
from intake.rules.schema import Field, Meaning, Schema

LONGEST_NAME = 60  # Of N102.
_ALWAYS_READ = {"INS", "NM1", "N3", "N4", "DMG", "HD"}
_NAMED = (None, Meaning.EMPLOYMENT_END)  # The reader itself fills the fields of every other meaning.
_VALUE_ELEMENTS = {"REF": 2, "DTP": 3, "AMT": 2}
_WHOLE_LOOPS = {
    Loop.OTHER_PARTY: "other names and addresses (2100C to 2100H)",
    Loop.DISABILITY: "disabilities (2200)",
    Loop.PROVIDER: "providers (2310)",
    Loop.OTHER_INSURANCE: "other insurance (2320)",
}


class Part(NamedTuple):
    name: str  # It never holds a member's value.
    text: str  # "" for a part that is more than one value, which no field can take.
    line: int


def parts_of(kind: Loop, loop: list[Segment]) -> Iterator[Part]:
    """What a loop carries besides the parts that the reader knows the meaning of."""
    if kind is Loop.REPORTING:
        yield from _categories(loop)
    elif kind in _WHOLE_LOOPS:
        yield Part(_WHOLE_LOOPS[kind], "", loop[0].line)
    else:
        for segment in loop:
            if segment.tag not in _ALWAYS_READ:
                yield from _values(kind, segment)


def _values(kind: Loop, segment: Segment) -> Iterator[Part]:
    tag = segment.tag
    if tag == "PER":
        for number in (3, 5, 7):
            if text := segment.value(number + 1):
                yield Part(f"PER*{printable(segment.value(number)[:2])}", text, segment.line)
    elif tag not in _VALUE_ELEMENTS:
        yield Part(printable(tag[:3]), "", segment.line)
    else:
        qualifier, uses = segment.value(1), PARTS[kind].get(f"{tag}01")
        if not (isinstance(uses, dict) and uses.get(qualifier) is USED):
            yield Part(f"{tag}*{printable(qualifier[:3])}", segment.value(_VALUE_ELEMENTS[tag]), segment.line)


def _categories(loop: list[Segment]) -> Iterator[Part]:
    """Each category with its value, which is its REF02, or its date if it has no REF."""
    name = ""
    for segment in loop:
        if segment.tag == "N1":
            name = printable(segment.value(2)[:LONGEST_NAME])
        elif name and segment.tag in ("REF", "DTP"):
            yield Part(name, segment.value(_VALUE_ELEMENTS[segment.tag]), segment.line)
            name = ""


@lru_cache(maxsize=512)
def field_naming(schema: Schema, name: str, of_coverage: bool) -> Field | None:
    """The field of a coverage, or else of the member, that takes a part. An alias is the strongest claim."""
    if of_coverage:
        fields = list(schema.coverage.fields.values()) if schema.coverage else []
    else:
        fields = [field for field in schema.fields.values() if not schema.repeats(field)]
    free, wanted = [field for field in fields if field.meaning in _NAMED], folded(name)
    claims = [field for field in free if wanted in map(folded, field.aliases)]
    claims = claims or [field for field in free if wanted in (folded(field.display), folded(field.name))]
    return claims[0] if len(claims) == 1 else None
