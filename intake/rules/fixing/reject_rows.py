"""Rejected records as the rows of a spreadsheet that staff can correct and load."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from formats.tables.writer import Cell, Column, Marked, write_table
from intake.rules.fixing.editable_values import Address, EditableValue, editable_values, place_problems, without_guesses
from intake.rules.members.data import as_rows, value_of
from intake.rules.members.lines import MEDICAL_CODES, has_lines, with_lines
from intake.rules.members.spans import STATING
from intake.rules.readers.records import LINE, Data, Incoming, Maintenance, PlanEvent, Problem
from intake.rules.readers.tables.columns import FIX_HEADING, ORIGIN_HEADING, columns_of, heading_of, origin_text
from intake.rules.schema import Entity, Field, Meaning, Schema

LEFT_EMPTY = "A spreadsheet cannot say this, so the row is empty. Correct the record in the admin, or send an 834."
RENAMES = "It corrects who the member is (NM1*70)."

Cells = dict[Field, EditableValue]


class Reject(NamedTuple):
    number: int
    line: int
    incoming: Incoming
    problems: list[Problem]
    origins: list[list[int]]


def workbook(schema: Schema, rejects: Iterable[Reject]) -> bytes:
    rejects = list(rejects)
    if any(has_lines(schema, reject.incoming["values"]) for reject in rejects):
        schema = with_lines(schema)
    rows = [(*row, reject.origins) for reject in rejects for row in _rows(schema, reject)]
    rows.sort(key=lambda row: not row[0])  # At the foot, an empty row is read as a note, and is not rejected again.
    shown = {field.path for cells, *_ in rows for field in cells}.union(columns_of(schema).required)
    fields = [field for path, field in schema.fields.items() if path in shown]
    columns = [Column(heading_of(schema, field), typed=str, choices=field.valid_values) for field in fields]
    return write_table(
        "xlsx",
        [*columns, Column(ORIGIN_HEADING, width=22, typed=str), Column(FIX_HEADING, width=120)],
        ([*map(cells.get, fields), origin_text(origins) if cells else "", why] for cells, why, origins in rows),
    )


def _rows(schema: Schema, reject: Reject) -> Iterator[tuple[dict[Field, Cell | Marked], str]]:
    incoming = without_guesses(reject.incoming, reject.problems)
    values, maintenance = incoming["values"], incoming.get("maintenance")
    errors = [problem for problem in reject.problems if not problem.warning]
    origin = f"Record {reject.number}, line {reject.line}."
    if maintenance and (asked := _unsayable(maintenance) + [RENAMES] * ("incorrect" in reject.incoming)):
        told = [origin, _who(schema, values), *asked, LEFT_EMPTY, *(_told(schema, error) for error in errors)]
        yield {}, " ".join(filter(None, told))
        return
    if maintenance and schema.coverage:
        values = values | {schema.coverage.name: [_span(schema, event) for event in maintenance["plans"]]}
    editables = editable_values(schema, {"values": values}, reject.line)
    general = place_problems(editables, errors)
    for cells in _spread(schema.root, values, ("values",), {value.address: value for value in editables}):
        own = [problem for value in cells.values() for problem in value.problems] + general
        told = [_told(schema, problem) for problem in own] or ["The fault is in another row of this member."]
        yield {field: _cell(value) for field, value in cells.items()}, " ".join([origin, *told])


def _spread(entity: Entity, data: Data, address: Address, editables: dict[Address, EditableValue]) -> list[Cells]:
    """A row for each instance of what repeats. What does not repeat is on every row."""
    own = {field: editables[*address, name] for name, field in entity.fields.items()}
    parts = [[{field: value for field, value in own.items() if field.name in data or value.problems}]]
    for name, inner in entity.entities.items():
        instances = as_rows(data.get(name)) or [{}]
        places = [(*address, name, at) for at in range(len(instances))] if inner.key else [(*address, name)]
        parts.append(
            [row for at, one in zip(places, instances, strict=False) for row in _spread(inner, one, at, editables)]
        )
    return [
        {field: value for part in parts for field, value in part[min(at, len(part) - 1)].items()}
        for at in range(max(map(len, parts)))
    ]


def _cell(value: EditableValue) -> Cell | Marked:
    return Marked(value.text, "\n".join(each.message for each in value.problems)) if value.problems else value.text


def _told(schema: Schema, problem: Problem) -> str:
    field = schema.fields.get(problem.field)
    return ": ".join(filter(None, [field.display if field else problem.field, problem.message]))


def _span(schema: Schema, event: PlanEvent) -> Data:
    span: Data = {LINE: event["line"], **event.get("details", {})}
    span[schema.by_meaning[Meaning.PLAN_CODE].name] = event["plan"]
    span[schema.by_meaning[Meaning.COVERAGE_START].name] = event["start"]
    if schema.coverage_end and event["end"]:
        span[schema.coverage_end.name] = event["end"]
    return span


def _unsayable(maintenance: Maintenance) -> list[str]:
    """In words, what an 834's record asks that no row can. A row can only state a coverage, by plan and start."""
    found = []
    if maintenance["action"] not in STATING or maintenance["end"] or "continuation" in maintenance:
        found.append(_asked(maintenance, "the member"))
    for event in maintenance["plans"]:
        is_stated = event["start"] or (event["action"] == "add" and not event["effective"])
        if event["action"] not in STATING or not is_stated or event.get("insurance_line", "HLT") not in MEDICAL_CODES:
            found.append(_asked(event, f"the plan {event['plan']}"))
    return found


def _asked(event: Maintenance | PlanEvent, what: str) -> str:
    days: Sequence[tuple[str, str]] = [("start", event["start"]), ("end", event["end"]), ("from", event["effective"])]
    dates = ", ".join(f"{name} {day}" for name, day in days if day)
    asked = f"It would {event['action']} {what}" if event["action"] else f"It has an unknown action for {what}"
    return f"{asked} ({dates})." if dates else f"{asked}."


def _who(schema: Schema, values: Data) -> str:
    meanings = (Meaning.FIRST_NAME, Meaning.LAST_NAME, Meaning.MEMBER_ID)
    who = " ".join(filter(None, (value_of(values, schema.by_meaning.get(meaning)) for meaning in meanings)))
    return who and f"Member: {who}."
