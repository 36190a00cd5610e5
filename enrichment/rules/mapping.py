"""Applying mappings to an event and its fetched inputs, to give the output or to explain each field."""

from typing import Any, NamedTuple

from enrichment.rules.errors import EventError
from enrichment.rules.events import is_cut_short
from enrichment.rules.paths import PathError
from enrichment.rules.payloads import FieldMapping, Lookup, Payload, Selection, filters_a_list


class Inputs(NamedTuple):
    event: Any
    dcr: Any = None
    main: Any = None
    tasks: Any = None

    def lacking(self, payload: Payload) -> list[str]:
        """The names of the inputs that the payload's mappings read, and that were not given."""
        needs = payload.needs if self.main is None else payload.needs_for(type_of(self.main))
        return [name for name in sorted(needs) if getattr(self, name) is None]


class Step(NamedTuple):
    label: str
    path: str
    matches: list[Any]


class Trace(NamedTuple):
    field: str
    target: str
    left_out: str  # Why the field is not in the output, if it is not.
    steps: list[Step]
    value: Any
    error: str


def apply(payload: Payload, inputs: Inputs) -> dict[str, Any]:
    main_type = type_of(inputs.main)
    return {
        mapping.field: _value(mapping, inputs, None)
        for mapping in payload.mappings
        if main_type.startswith(mapping.type_filter)
    }


def explain(payload: Payload, inputs: Inputs) -> list[Trace]:
    return [_trace(mapping, inputs) for mapping in payload.mappings]


def type_of(main: Any) -> str:
    main_type = main.get("type") if isinstance(main, dict) else None
    return main_type if isinstance(main_type, str) else ""


def _trace(mapping: FieldMapping, inputs: Inputs) -> Trace:
    trace = Trace(mapping.field, mapping.target, "", [], None, "")
    main_type = type_of(inputs.main)
    if not main_type.startswith(mapping.type_filter):
        found = f"is {main_type}" if main_type else "is not known"
        return trace._replace(left_out=f"It is for {mapping.type_filter}, and the main entity's type {found}.")
    try:
        return trace._replace(value=_value(mapping, inputs, trace.steps))
    except EventError as error:
        return trace._replace(error=str(error))


def _value(mapping: FieldMapping, inputs: Inputs, steps: list[Step] | None) -> Any:
    reads = mapping.reads
    try:
        if isinstance(reads, Lookup):
            matches = _look_up(reads, "jsonPath", inputs, steps)
        else:
            matches = _select(reads, inputs, steps)
    except (EventError, PathError) as error:
        raise EventError(f'Field "{mapping.field}": {error}') from None
    if mapping.multiple == "list":
        return matches
    if len(matches) > 1 and mapping.multiple != "first":
        raise EventError(
            f'Field "{mapping.field}": {len(matches):,} values match, and it takes one. '
            'Narrow its path, or give it "multiple": "first" or "list".'
        )
    return matches[0] if matches else None


def _input(inputs: Inputs, source: str) -> Any:
    document = getattr(inputs, source)
    if document is None:
        raise EventError(f"it reads {source}, which is not at hand.")
    if source == "event" and is_cut_short(document):
        return document | {"object": _input(inputs, "dcr")}
    return document


def _look_up(lookup: Lookup, label: str, inputs: Inputs, steps: list[Step] | None) -> list[Any]:
    matches = lookup.path.find(_input(inputs, lookup.source))
    if steps is not None:
        steps.append(Step(label, lookup.path.text, matches))
    return matches


def _bind(parameters: dict[str, Lookup], inputs: Inputs, steps: list[Step] | None) -> dict[str, Any]:
    """The value of each parameter whose path has a match."""
    bound = {}
    for name, lookup in parameters.items():
        matches = _look_up(lookup, f"%{name}% from {lookup.source}", inputs, steps)
        if len(matches) > 1:
            raise EventError(f"{len(matches):,} values match the parameter {name}, which takes one. Narrow its path.")
        if matches:
            bound[name] = matches[0]
    return bound


def _select(selection: Selection, inputs: Inputs, steps: list[Step] | None) -> list[Any]:
    bound = _bind(selection.parameters, inputs, steps)
    if len(bound) < len(selection.parameters):
        return []
    kept = selection.collection.find(_input(inputs, selection.source), bound)
    if selection.spreads and len(kept) == 1 and isinstance(kept[0], list):
        kept = kept[0]
    if steps is not None:
        steps.append(Step("targetCollection", selection.collection.text, kept))
    if (path := selection.filter) is not None:
        documents = [kept] if filters_a_list(path) else kept
        kept = [match for document in documents for match in path.find(document, bound)]
        if steps is not None:
            steps.append(Step("targetCollectionFilter", path.text, kept))
    if (path := selection.select) is not None:
        documents = [kept] if path.reads_a_list else kept
        kept = [match for document in documents for match in path.find(document, bound)]
        if steps is not None:
            steps.append(Step("targetCollectionSelect", path.text, kept))
    return kept
