"""Whether a record only says again what its member has, as nearly every record of a weekly roster does.

The record is compared with the member as they now stand. Where this cannot tell, the answer is no, and the coverage
rules decide.
"""

from intake.rules.definitions.constraints import accepted
from intake.rules.members.coverage import NO_END, check_plans, check_spans, span_key
from intake.rules.members.data import NOTHING, key_of, stated_rows
from intake.rules.members.families import Person
from intake.rules.members.spans import INFERRED, STATING, FileFacts
from intake.rules.readers.records import Data, Maintenance, Problem
from intake.rules.schema import Entity, Meaning, Schema

_SAYS_MORE = {"continuation", "cancellation"}


def only_restates(
    schema: Schema, facts: FileFacts, person: Person, values: Data, maintenance: Maintenance | None
) -> bool:
    """Whether a record would leave the member's data and notes as they are, with no problem."""
    if person.notes and any(note.get("why") in INFERRED for note in person.notes.values()):
        return False
    if not _has(schema.root, person.data, values, facts.full):
        return False
    if schema.coverage is None:
        return maintenance is None
    spans, rows = person.data.get(schema.coverage.name, []), values.get(schema.coverage.name, [])
    if maintenance:
        rows = _restated_spans(schema, person, spans, maintenance)
        if rows is None:
            return False
    lists_only_span = len(spans) == 1 and rows and rows[0].get(schema.coverage.key[0])
    if not lists_only_span and _may_end(schema, facts, spans, rows):
        return False
    problems: list[Problem] = []
    check_plans(schema, values, 0, problems)
    check_spans(schema, person.data, values, 0, problems)
    return not problems


def _may_end(schema: Schema, facts: FileFacts, spans: list[Data], rows: list[Data]) -> bool:
    """Whether one span may replace another, or a full file's record leaves out one that is open."""
    plan, end = schema.by_meaning[Meaning.PLAN_CODE].name, schema.coverage_end.name if schema.coverage_end else ""
    if len({facts.plan_list(span.get(plan, "")) for span in spans}) < len(spans):
        return True
    listed = {row.get(plan) for row in rows}
    unlisted = (span for span in spans if span.get(plan, "?") not in listed)
    return facts.full and any(span.get(end, NO_END) >= facts.today for span in unlisted)


def _restated_spans(schema: Schema, person: Person, spans: list[Data], maintenance: Maintenance) -> list[Data] | None:
    """The spans that an 834's loop describes just as they are, or None if the loop does anything else."""
    if maintenance["action"] not in STATING or maintenance["end"] or not _SAYS_MORE.isdisjoint(maintenance):
        return None
    plan, start = schema.by_meaning[Meaning.PLAN_CODE], schema.by_meaning[Meaning.COVERAGE_START].name
    end = schema.coverage_end.name if schema.coverage_end else ""
    by_plan, restated = {span.get(plan.name, "").casefold(): span for span in spans}, []
    for event in maintenance["plans"]:
        code, day = event["plan"], event["start"]
        if line := event.get("insurance_line"):  # As in `plan_names`, the code has the line in front, or a note has it.
            if f"{line} {code}".casefold() in by_plan:
                code = accepted(plan.clean, f"{line} {code}")
            elif (person.notes or NOTHING).get(span_key(code, day), NOTHING).get("line") != line:
                return None
        span = by_plan.get(code.casefold(), NOTHING)
        if (span.get(plan.name), span.get(start), span.get(end, "")) != (code, day, event["end"]):
            return None
        has_details = event.get("details", NOTHING).items() <= span.items()
        if event["action"] not in STATING or "" < event["end"] < day or not has_details:
            return None
        restated.append(span)
    return restated


def _has(entity: Entity, stored: Data, values: Data, empty_clears: bool) -> bool:
    """Whether stored data has all of the values, and every field that it must have."""
    for name, value in values.items() if entity.fields else ():
        if value != stored.get(name) and type(value) is str and (value or (empty_clears and name in stored)):
            return False
    for field in entity.gaps:
        if field.name not in stored:
            return False
    for name, inner in entity.entities.items():
        if inner.key:
            kept, rows = stored.get(name, []), values.get(name, [])
            if type(kept) is not list or not _has_rows(inner, kept, rows, empty_clears):
                return False
        elif type(kept := stored.get(name, NOTHING)) is not dict or not _has(
            inner, kept, values.get(name, NOTHING), empty_clears
        ):
            return False
    return True


def _has_rows(entity: Entity, kept: list[Data], rows: list[Data], empty_clears: bool) -> bool:
    if len(kept) == len(rows) == 1 and all(map(rows[0].get, entity.key)):
        return _has(entity, kept[0], rows[0], empty_clears)
    by_key = {key_of(entity, row): row for row in rows}
    if len(by_key) < len(rows):
        return False
    for each in kept:
        if not _has(entity, each, by_key.pop(key_of(entity, each), NOTHING), empty_clears):
            return False
    return not (by_key and stated_rows(entity, list(by_key.values())))
