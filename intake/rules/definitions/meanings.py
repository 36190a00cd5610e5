"""Checks that the meanings of a record schema fit together. Loading relies on every one of these checks."""

from formats.values import Invalid
from formats.xml.language import DefinitionReader
from intake.rules.definitions.field_reader import ReadField
from intake.rules.schema import Entity, Meaning

COVERAGE = (Meaning.PLAN_CODE, Meaning.COVERAGE_START, Meaning.COVERAGE_END, Meaning.LINE, Meaning.TIER, Meaning.COBRA)
# A field with the first meaning is of no use without one that has the second.
NEEDS = (
    (Meaning.SUBSCRIBER_ID, Meaning.RELATIONSHIP),
    (Meaning.RELATIONSHIP, Meaning.SUBSCRIBER_ID),
    (Meaning.PLAN_CODE, Meaning.COVERAGE_START),
    (Meaning.COVERAGE_START, Meaning.PLAN_CODE),
    (Meaning.COVERAGE_END, Meaning.PLAN_CODE),
    (Meaning.LINE, Meaning.PLAN_CODE),
    (Meaning.TIER, Meaning.PLAN_CODE),
    (Meaning.COBRA, Meaning.PLAN_CODE),
)

Holders = dict[Meaning, ReadField]


def check_meanings(reading: DefinitionReader, root: Entity, fields: list[ReadField]) -> None:
    holders: Holders = {}
    for read in fields:
        if meaning := read.field.meaning:
            first = holders.setdefault(meaning, read)
            if first is not read:
                _note(reading, read, f"{first.field.path} has the meaning {meaning} already. Expected it only once.")
    if Meaning.MEMBER_ID not in holders:
        reading.note(reading.root, "No field says who the member is. Expected one with <Meaning>MemberId</Meaning>.")
    for meaning, needed in NEEDS:
        if meaning in holders and needed not in holders:
            _note(reading, holders[meaning], f"{meaning} stands alone. Expected a field with the meaning {needed} too.")
    _check_repetition(reading, root, holders)
    if Meaning.PLAN_CODE in holders and Meaning.COVERAGE_START in holders:
        _check_coverage(reading, root, holders)
    if relationship := holders.get(Meaning.RELATIONSHIP):
        _check_self(reading, relationship)


def _check_repetition(reading: DefinitionReader, root: Entity, holders: Holders) -> None:
    repeating = {field.path for top in root.walk() if top.key for each in top.walk() for field in each.fields.values()}
    for meaning, read in holders.items():
        if meaning not in COVERAGE and read.field.path in repeating:
            _note(reading, read, f"A member has only one {meaning}. Expected it outside any entity with a KEY.")


def _check_coverage(reading: DefinitionReader, root: Entity, holders: Holders) -> None:
    plan, start = holders[Meaning.PLAN_CODE], holders[Meaning.COVERAGE_START]
    entities = plan.field.entities
    apart = [read for meaning, read in holders.items() if meaning in COVERAGE and read.field.entities != entities]
    key = (plan.field.name, start.field.name)
    for read in apart:
        _note(reading, read, f"{read.field.meaning} stands apart from PlanCode. Expected both in one entity.")
    if len(entities) > 1:
        _note(reading, plan, "PlanCode stands in a nested entity. Expected it in one directly under <RecordSchema>.")
    elif not apart and set(root.entities[entities[0]].key) != set(key):
        entity = next(plan.element.iterancestors("Entity"))
        reading.note(entity, f'A coverage is known by its plan and its start. Expected KEY="{" ".join(key)}".')


def _check_self(reading: DefinitionReader, relationship: ReadField) -> None:
    complaints: list[str] = []
    try:
        relationship.field.clean("Self", complaints)
    except Invalid as error:
        complaints.append(str(error))
    if complaints:
        _note(
            reading,
            relationship,
            "This Relationship does not allow Self, so nobody could be a subscriber. "
            'Expected <Value>Self</Value>, or a value with ALIASES="Self".',
        )


def _note(reading: DefinitionReader, read: ReadField, message: str) -> None:
    reading.note(read.parts["Meaning"], message)
