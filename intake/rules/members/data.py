"""A member's data, and what a record makes of it. Stored data is never changed in place."""

import unicodedata
from collections.abc import Collection, Iterator
from decimal import Decimal, InvalidOperation
from itertools import count
from typing import NamedTuple

from intake.rules.members.lines import OF_LINE
from intake.rules.readers.records import LINE, Data, Problem
from intake.rules.schema import Entity, Field, Severity

NOTHING: Data = {}


class Difference(NamedTuple):
    field: Field
    key_label: str
    old: str
    new: str


def folded(text: str) -> str:
    """A name without its case and accents."""
    if not text.isascii():
        text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return text.casefold().strip()


def value_of(data: Data, field: Field | None) -> str:
    """The value of a field that does not repeat, or ""."""
    if field is None:
        return ""
    try:
        for name in field.entities:
            data = data[name]
        value = data[field.name]
    except (KeyError, TypeError):
        return ""
    return value if type(value) is str else ""


def column_of(records: list[Data], field: Field | None) -> list[str]:
    """`value_of` for the values of many records, which have the schema's own shape."""
    if field is None:
        return [""] * len(records)
    for name in field.entities:
        records = [each.get(name, NOTHING) for each in records]
    name = field.name
    return [each.get(name, "") for each in records]


def with_value(data: Data, field: Field, value: str, depth: int = 0) -> Data:
    if depth == len(field.entities):
        return data | {field.name: value}
    name = field.entities[depth]
    inner = data.get(name)
    return data | {name: with_value(inner if isinstance(inner, dict) else NOTHING, field, value, depth + 1)}


def line_of(values: Data, field: Field, line: int) -> int:
    """Where a record has a field that does not repeat, or else the nearest thing around it."""
    for name in field.entities:
        values = values.get(name, NOTHING)
        line = values.get(LINE, line)
    return int(values.get(LINE + field.name, line))


def updated(entity: Entity, stored: Data, values: Data, line: int, problems: list[Problem]) -> Data:
    """Stored data under a record's values. A field that is left out or empty keeps what it had."""
    data, fields = {**stored}, entity.fields
    for name, value in values.items() if fields else ():
        if value and name in fields:
            data[name] = value
    for field in entity.gaps:
        if field.name not in data:
            _fill_gap(
                data, field, values.get(LINE + field.name) or values.get(LINE, line), problems, values.get(OF_LINE, "")
            )
    if entity.entities:
        _update_inner(entity, data, values, values.get(LINE, line), problems)
    return data


def cleared(entity: Entity, stored: Data, values: Data, kept: Collection[Field | None]) -> Data:
    """Stored data without the fields that a full file's record carries empty."""
    gone = [name for name, field in entity.fields.items() if values.get(name) == "" and field not in kept]
    data = {name: value for name, value in stored.items() if name not in gone}
    for name, inner in entity.entities.items():
        part, stated = data.get(name), values.get(name)
        if inner.key and stated and type(part) is list:
            by_key = {key_of(inner, row): row for row in stated}
            data[name] = [cleared(inner, row, by_key.get(key_of(inner, row), NOTHING), kept) for row in part]
        elif not inner.key and stated and type(part) is dict:
            data[name] = cleared(inner, part, stated, kept)
            if not data[name]:
                del data[name]
    return data


def _fill_gap(data: Data, field: Field, line: int, problems: list[Problem], benefit_line: str) -> None:
    if field.default:
        data[field.name] = field.default
    else:
        warning = field.required is Severity.WARNING
        needed = ("expected" if warning else "required") + f" for {benefit_line}" * bool(benefit_line)
        problems.append(Problem(line, field.path, f"{field.display} is {needed}, and has no value.", warning))


def _update_inner(entity: Entity, data: Data, values: Data, line: int, problems: list[Problem]) -> None:
    part: Data | list[Data]
    for name, inner in entity.entities.items():
        kept = data.get(name, NOTHING)
        if inner.key and type(kept) is not str:
            part = _updated_rows(inner, as_rows(kept) if kept else [], values.get(name, []), line, problems)
        elif type(kept) is dict:
            part = updated(inner, kept, values.get(name, NOTHING), line, problems)
        else:
            shape = "a field" if type(kept) is str else "an entity that repeats"
            problems.append(Problem(line, inner.path, f"The member has {name} as {shape}. Give the profile the same."))
            continue
        if part:
            data[name] = part


def as_rows(part: object) -> list[Data]:
    """An entity's instances, also if it was stored before it had a key."""
    if type(part) is list:
        return part
    return [part] if part and type(part) is dict else []


def _updated_rows(
    entity: Entity, stored: list[Data], incoming: list[Data], line: int, problems: list[Problem]
) -> list[Data]:
    if not stored and len(incoming) == 1 and incoming[0].get(entity.key[0]):  # By far the most common.
        return [updated(entity, NOTHING, incoming[0], line, problems)]
    rows = list(stored)
    keys = [key_of(entity, row) for row in rows]
    places = dict(zip(keys, count()))
    checked: dict[int, list[Problem]] = {}  # Of several instances with one key, what the last one leaves counts.
    for values in stated_rows(entity, incoming):
        place = places.setdefault(key := key_of(entity, values), len(rows))
        if place == len(rows):
            rows.append(NOTHING)
            keys.append(key)
        checked[place] = []
        rows[place] = updated(entity, rows[place], values, line, checked[place])
    for place, row in enumerate(rows):
        if place in checked:
            problems += checked[place]
        else:
            rows[place] = updated(entity, row, NOTHING, line, problems)
    order = [_by_number(entity, key) for key in keys] if entity.has_numeric_key else keys
    return [rows[place] for place in sorted(range(len(rows)), key=order.__getitem__)]


def stated_rows(entity: Entity, rows: list[Data]) -> list[Data]:
    """A record's instances of an entity, without those that are wholly empty."""
    return [values for values in rows if values.get(entity.key[0]) or _has_value(values)]


def _has_value(values: Data) -> bool:
    return any(value if type(value) is str else any(map(_has_value, as_rows(value))) for value in values.values())


def key_of(entity: Entity, row: Data) -> tuple[str, ...]:
    return tuple([row.get(name) or entity.fields[name].default for name in entity.key])


def _by_number(entity: Entity, key: tuple[str, ...]) -> tuple[object, ...]:
    return tuple((_number(entity.fields[name], text), text) for name, text in zip(entity.key, key, strict=True))


def _number(field: Field, text: str) -> Decimal | int:
    if not field.type.is_numeric:
        return 0
    try:
        return Decimal(text)
    except InvalidOperation:  # It is empty, or was stored when the field had another type.
        return 0


def flatten(entity: Entity, data: Data, key_label: str = "") -> Iterator[tuple[Field, str, str]]:
    """Each value in the schema's order, with the keys of the instances that it stands in."""
    for name, field in entity.fields.items():
        if (value := data.get(name)) and type(value) is str:
            yield field, key_label, value
    for name, inner in entity.entities.items():
        for row in as_rows(data.get(name)):
            yield from flatten(inner, row, " ".join(filter(None, [key_label, *key_of(inner, row)])))


def differences(entity: Entity, before: Data | None, after: Data) -> list[Difference]:
    old, new = ({(field, key): value for field, key, value in flatten(entity, data or {})} for data in (before, after))
    return [
        Difference(*place, old.get(place, ""), new.get(place, ""))
        for place in new | old
        if old.get(place) != new.get(place)
    ]
