"""A member's data, and changes to it, as masked tables."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from intake.models import MemberChange
from intake.rules.loading.entries import LEFT_OUT, REVERSAL
from intake.rules.members.data import as_rows, differences
from intake.rules.readers.records import Data, Maintenance
from intake.rules.schema import Entity, Field, Meaning
from intake.services.masking import Mask

Cells = dict[Field, str]


class Section(NamedTuple):
    title: str
    labels: list[str]
    rows: list[list[str]]
    repeats: bool

    @property
    def facts(self) -> list[tuple[str, str]]:
        return list(zip(self.labels, self.rows[0], strict=True))


def sections(data: Data, mask: Mask) -> list[Section]:
    """A section for each entity that has values. Entities that repeat come last."""
    instances = defaultdict(list)
    for entity, repeats, cells in _instances(mask.root, data, {}):
        instances[entity, repeats].append(cells)
    found = [_section(entity, repeats, rows, mask) for (entity, repeats), rows in instances.items()]
    return sorted(found, key=lambda section: section.repeats)


def _instances(outer: Entity, data: Data, outer_keys: Cells) -> Iterator[tuple[Entity, bool, Cells]]:
    for entity in outer.entities.values():
        for row in as_rows(data.get(entity.name)):
            cells = {field: row[name] for name, field in entity.fields.items() if isinstance(row.get(name), str)}
            keys = outer_keys | {entity.fields[name]: cells.get(entity.fields[name], "") for name in entity.key}
            if cells:
                yield entity, bool(keys), outer_keys | cells
            yield from _instances(entity, row, keys)


def _section(entity: Entity, repeats: bool, rows: list[Cells], mask: Mask) -> Section:
    shown = {field for cells in rows for field in cells}
    if repeats:  # An empty column tells something too, such as that no coverage has ended.
        shown.update(entity.fields.values())
    every = [field for each in mask.root.walk() for field in each.fields.values()]
    fields = [field for field in every if field in shown]
    values = [[mask.value(field, cells.get(field, "")) for field in fields] for cells in rows]
    return Section(entity.path.removeprefix("Member/"), [field.display for field in fields], values, repeats)


def maintenance_sections(maintenance: Maintenance, mask: Mask) -> list[Section]:
    """What an 834 asks for, beside the member's fields."""

    def dates(event: Any) -> list[str]:
        start, end = Meaning.COVERAGE_START, Meaning.COVERAGE_END
        effective = mask.copy(start, mask.copy(end, event["effective"]))
        return [mask.copy(start, event["start"]), mask.copy(end, event["end"]), effective]

    labels = ["Action", "Start", "End", "Effective"]
    member = Section("Maintenance (INS)", labels, [[maintenance["action"], *dates(maintenance)]], repeats=True)
    plans = [
        [mask.copy(Meaning.PLAN_CODE, plan["plan"]), plan["action"], *dates(plan)] for plan in maintenance["plans"]
    ]
    return [member, Section("Plans (HD)", ["Plan", *labels], plans, repeats=True)] if plans else [member]


def described(change: MemberChange, mask: Mask) -> dict[str, Any]:
    rows = [
        {
            "label": field.display,
            "place": f"{'/'.join(field.entities)} {mask.key_label(field, key_label)}",
            "old": mask.value(field, old),
            "new": mask.value(field, new),
        }
        for field, key_label, old, new in differences(mask.root, change.before, change.after)
    ]
    return {
        "verb": _verb(change),
        "applied": change.applied,
        "ends_coverage": change.ends_coverage,
        "differences": rows,
    }


def _verb(change: MemberChange) -> str:
    if change.step == REVERSAL:
        return "restored" if change.active else "deactivated"
    if not change.active:
        return "merged"
    if change.step == LEFT_OUT:
        return "left out"
    return "added" if change.before is None else "changed"
