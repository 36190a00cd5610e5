"""Reads and checks a payloadDefinition."""

import re

from enrichment.rules.configuration.objects import Attributes, quoted
from enrichment.rules.paths import Path, parse
from enrichment.rules.payloads import BUILT_IN, DcrStatus, FieldMapping, Lookup, Payload, Selection, filters_a_list

MOST_MAPPINGS = 1000
MOST_PARAMETERS = 20
LONGEST_FIELD = 200

TARGETS = ("main", "dcr", "tasks", "event", "events", BUILT_IN)
COMMON = ("fieldNameOutput", "targetEntity", "jsonPath", "typeFilter", "mappingType", "multiple")
OF_A_COLLECTION = ("targetCollection", "targetCollectionFilter", "targetCollectionSelect")
OF_TYPE_1 = (*OF_A_COLLECTION, "jsonPathReplacementParameters")


def read_payload(entry: Attributes) -> Payload:
    mappings = []
    filters: dict[str, dict[str, str]] = {}  # For each field, the place of the mapping that has each type filter.
    for each in entry.objects("payloadDefinition", "mapping", "fieldNameOutput", MOST_MAPPINGS, required=True):
        each.allow_only(COMMON + OF_TYPE_1)
        field = each.name("fieldNameOutput", required=True, longest=LONGEST_FIELD)
        type_filter = each.name("typeFilter")
        if field and (type_filter or not str(each.values.get("typeFilter", "")).strip()):  # Not on a mistaken filter.
            _check_clash(each, type_filter, filters.setdefault(field, {}))
        multiple = each.choice("multiple", ("first", "list"))
        target = _target(each)
        if reads := _reads(each, target):
            mappings.append(FieldMapping(field, target, type_filter, multiple, reads))
    return Payload(tuple(mappings))


def _check_clash(mapping: Attributes, type_filter: str, earlier: dict[str, str]) -> None:
    for other, place in earlier.items():
        if type_filter.startswith(other) or other.startswith(type_filter):
            mapping.refuse(
                f"its fieldNameOutput clashes with that of {place}. "
                "Rename one, or give both a typeFilter, neither of which starts with the other."
            )
            return
    earlier[type_filter] = mapping.place


def _target(attributes: Attributes) -> str:
    target = attributes.choice("targetEntity", TARGETS, required=True)
    return "event" if target == "events" else target


def _reads(mapping: Attributes, target: str) -> Lookup | Selection | None:
    mapping_type = mapping.values.get("mappingType", 0)
    if isinstance(mapping_type, bool) or mapping_type not in (0, 1, "0", "1"):
        mapping.refuse("mappingType must be 0 or 1.")
        return None
    if int(mapping_type) == 1:
        return _selection(mapping, target)
    for key in OF_TYPE_1:
        if key in mapping.values:
            mapping.refuse(
                f'{key} belongs to type 1, and this mapping is of type 0. Set "mappingType": 1, or remove it.'
            )
    return _lookup(mapping, target)


def _lookup(attributes: Attributes, target: str) -> Lookup | None:
    if target == BUILT_IN:
        return Lookup("dcr", DcrStatus()) if _names_a_built_in(attributes) else None
    if attributes.values.get("jsonPath") == DcrStatus.text:
        if target:
            attributes.refuse(f'{DcrStatus.text} is a built-in. Set "targetEntity": "{BUILT_IN}".')
        return None
    path = attributes.path("jsonPath", required=True)
    return None if path is None else Lookup(target, path)


def _names_a_built_in(attributes: Attributes) -> bool:
    name = attributes.text("jsonPath", required=True)
    if name and name != DcrStatus.text:
        attributes.refuse(f'jsonPath {quoted(name)} is an unknown built-in. Did you mean "{DcrStatus.text}"?')
    return name == DcrStatus.text


def _selection(mapping: Attributes, target: str) -> Selection | None:
    if target == BUILT_IN:
        mapping.refuse(f'{BUILT_IN} has no collection. Set "mappingType": 0, or choose another targetEntity.')
    parameters = _parameters(mapping)
    names = tuple(parameters)
    picks = any(key in mapping.values for key in OF_A_COLLECTION)
    own = mapping.path("jsonPath", names, required=not picks) if target != BUILT_IN else None
    collection = mapping.path("targetCollection", names)
    keep = _filter(mapping, names, of_an_array=collection is not None)
    select = mapping.path("targetCollectionSelect", names)
    if picks and not (collection or own or any(str(mapping.values.get(key, "")).strip() for key in OF_A_COLLECTION)):
        mapping.refuse("it has no path to read. Give it a targetCollection or a jsonPath.")
    lookups = {name: lookup for name, lookup in parameters.items() if lookup}
    spreads = bool(collection or keep or select)
    return Selection(target, collection or own or parse("$"), keep, select, lookups, spreads)


def _filter(mapping: Attributes, parameters: tuple[str, ...], *, of_an_array: bool) -> Path | None:
    path = mapping.path("targetCollectionFilter", parameters)
    if path is None or path.text.strip() == "$":
        return None
    if of_an_array and not filters_a_list(path):
        mapping.refuse(
            f"targetCollectionFilter {quoted(path.text)} would keep nothing, as the collection is an array. "
            "Use a form such as $[?(@.type == 'x')]."
        )
    return path


def _parameters(mapping: Attributes) -> dict[str, Lookup | None]:
    """A mapping's parameters. A mistaken one still counts as declared, so that its paths are not blamed too."""
    parameters: dict[str, Lookup | None] = {}
    for each in mapping.objects("jsonPathReplacementParameters", "parameter", "name", MOST_PARAMETERS):
        each.allow_only(("name", "jsonPath", "targetEntity"))
        name = each.text("name", required=True, longest=LONGEST_FIELD)
        if name and not re.fullmatch(r"[^\W\d][\w-]*", name):
            each.refuse("name must be letters, digits, _ and -, with a letter first and no % signs, as in DATA_SOURCE.")
        elif name and name in parameters:
            each.refuse("an earlier parameter has this name. Rename one.")
        parameters[name.strip("% ")] = _lookup(each, _target(each))
    return parameters
