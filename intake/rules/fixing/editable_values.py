"""A record as a flat list of values that staff can edit, each with its problems."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

from formats.values import DataType, canonical_date
from intake.rules.definitions.constraints import ValidValues, accepted, constrained
from intake.rules.members.data import as_rows
from intake.rules.members.lines import has_lines, with_lines
from intake.rules.readers.problems import UNKNOWN_ACTION, as_typed, quotes
from intake.rules.readers.records import LINE, Data, Incoming, Problem
from intake.rules.schema import Entity, Field, Meaning, Schema, Severity

Address = tuple[str | int, ...]

MEMBER_ACTIONS = ("add", "change", "end", "reinstate", "audit")
PLAN_ACTIONS = (*MEMBER_ACTIONS, "delete")


class EditableValue(NamedTuple):
    address: Address  # The keys and list places that lead to the value.
    field: Field
    text: str
    section: str
    line: int  # Of the entity that holds it.
    problems: list[Problem]


def layout(schema: Schema, incoming: Mapping[str, Any]) -> Entity:
    """The shape of an `Incoming`, so that an 834's maintenance is read and edited like any other values."""
    if "maintenance" not in incoming:
        is_wide = type(values := incoming.get("values")) is dict and has_lines(schema, values)
        return Entity("", "", entities={"values": (with_lines(schema) if is_wide else schema).root})
    inner = {name: entity for name, entity in schema.root.entities.items() if entity is not schema.coverage}
    root = replace(schema.root, entities=inner)
    return Entity("", "", entities={"values": root, "maintenance": _maintenance(schema)})


def _maintenance(schema: Schema) -> Entity:
    def day(name: str, meaning: Meaning, constrain: bool = False) -> Field:
        """A date field. It takes the path of the coverage's field, to share that field's masking and problems."""
        like = schema.by_meaning.get(meaning)
        clean = like.clean if like and constrain else constrained(canonical_date, ())
        path, sensitive = (like.path, like.sensitive) if like else ("", False)
        return Field(name, path, (), name.capitalize(), DataType.DATE, clean, sensitive=sensitive)

    def fields(actions: tuple[str, ...], *plan: Field) -> dict[str, Field]:
        clean = constrained(str, [ValidValues(False, actions, {action: action for action in actions})])
        action = Field("action", "", (), "Action", DataType.TEXT, clean, Severity.ERROR, valid_values=actions)
        days = [day("start", Meaning.COVERAGE_START, bool(plan)), day("end", Meaning.COVERAGE_END, bool(plan))]
        return {each.name: each for each in (action, *plan, *days, day("effective", Meaning.COVERAGE_START))}

    plans = {}
    if code := schema.by_meaning.get(Meaning.PLAN_CODE):
        plan = fields(PLAN_ACTIONS, replace(code, name="plan", default=""))
        plan |= _text("insurance_line", "Line of coverage")
        plans["plans"] = Entity("Plan (HD)", "", plan, _details(schema), key=("plan",))
    marks = _text("continuation", "Continuation") | _text("cancellation", "Cancellation")
    return Entity("Maintenance (INS)", "", fields(MEMBER_ACTIONS) | marks, plans)


def _details(schema: Schema) -> dict[str, Entity]:
    """A coverage's fields other than its plan and dates, if it has any. An 834 need not restate them."""
    assert schema.coverage
    others = {
        name: replace(field, required=None, default="")
        for name, field in schema.coverage.fields.items()
        if name not in schema.coverage.key and field is not schema.coverage_end
    }
    return {"details": Entity("Details of the plan", "", others)} if others else {}


def _text(name: str, label: str) -> dict[str, Field]:
    return {name: Field(name, "", (), label, DataType.TEXT, constrained(as_typed, ()))}


def without_guesses(incoming: Incoming, problems: Iterable[Problem]) -> Incoming:
    """The record with each unknown 834 action blank. The reader put "change" there, which must not load unseen."""
    if "maintenance" not in incoming:
        return incoming
    unknown = {(each.value, each.line) for each in problems if each.code == UNKNOWN_ACTION}
    maintenance = incoming["maintenance"].copy()
    if any(tag == "INS" for tag, _ in unknown):
        maintenance["action"] = ""
    maintenance["plans"] = [plan.copy() for plan in maintenance["plans"]]
    for plan in maintenance["plans"]:
        if ("HD", plan["line"]) in unknown:
            plan["action"] = ""
    return {"values": incoming["values"], "maintenance": maintenance}


def editable_values(schema: Schema, incoming: Incoming, line: int) -> list[EditableValue]:
    """An editable value for every field, filled or not. An entity that repeats has at least one instance."""
    return list(_editables(layout(schema, incoming), dict(incoming), (), "", line))


def _editables(entity: Entity, data: Data, address: Address, section: str, line: int) -> Iterator[EditableValue]:
    line = data.get(LINE) or (data["line"] if type(data.get("line")) is int else line)
    for name, each in entity.fields.items():
        yield EditableValue(
            (*address, name), each, text if isinstance(text := data.get(name), str) else "", section, line, []
        )
    for name, inner in entity.entities.items():
        rows = as_rows(data.get(name)) or [{}]
        for place, row in enumerate(rows if inner.key else rows[:1]):
            label = f"{inner.name} {place + 1}" if len(rows) > 1 else inner.name
            yield from _editables(inner, row, (*address, name, place) if inner.key else (*address, name), label, line)


def place_problems(editables: list[EditableValue], problems: Iterable[Problem]) -> list[Problem]:
    """Attach each problem to the values that it concerns. Returns the problems that concern no value."""
    left = []
    for problem in problems:
        found = [value for value in editables if problem.field and value.field.path == problem.field]
        if not found:
            left.append(problem)
            continue
        if quoted := [value for value in found if value.text and quotes(problem, value.text)]:
            found = quoted
        nearest = max((value.line for value in found if value.line <= problem.line), default=found[0].line)
        found = [value for value in found if value.line == nearest]
        for value in list(filter(_is_faulty, found)) or found[:1]:
            if problem._replace(line=0) not in [each._replace(line=0) for each in value.problems]:
                value.problems.append(problem)
    return left


def _is_faulty(value: EditableValue) -> bool:
    return not accepted(value.field.clean, value.text) if value.text else value.field.required is not None


def assembled(texts: Iterable[tuple[Address, str]]) -> Incoming:
    """A record with these values, and no lines. What is empty is left out."""
    tree: dict[Any, Any] = {"values": {}}
    for (*path, name), text in texts:
        if text:
            branch = tree
            for step in path:
                branch = branch.setdefault(step, {})
            branch[name] = text
    return cast(Incoming, _with_lists(tree))


def _with_lists(tree: Any) -> Any:
    if isinstance(tree, str):
        return tree
    inner = {key: _with_lists(value) for key, value in tree.items()}
    return list(inner.values()) if isinstance(next(iter(inner), None), int) else inner
