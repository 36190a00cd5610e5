"""Reading the members that some records may touch."""

from collections import defaultdict
from collections.abc import Collection

import orjson

from engine import bulk
from intake.rules.loading.entries import Entry
from intake.rules.members.families import Deactivated, Families, FormerHolder, Person
from intake.services import former_ids

FAMILIES = """SELECT f.number, f.id, m.id, m.number, m.is_subscriber, m.data, m.version, m.search_name, m.added_by_id,
        m.notes, m.active
    FROM intake_family f LEFT JOIN intake_member m ON m.family_id = f.id
        AND (m.active OR m.former_number IS NULL AND m.merged_into_id IS NULL)
    WHERE """
# Adding 0 to a group's id makes PostgreSQL go by the numbers, and not through the group's whole roster.
DEACTIVATED = """SELECT id, former_number, data, version FROM intake_member
    WHERE NOT active AND group_id + 0 = %s AND merged_into_id IS NULL AND former_number """
FAMILY_IDS = "SELECT family_id FROM intake_member WHERE group_id + 0 = %s AND number "


class StoredFamilies:
    """Every family that has one of the `family_numbers`, or a member who has or had one of the `numbers`.

    A batch reads them all at once. Their data stays text until `of` is asked for them.
    """

    def __init__(self, group_id: int, numbers: set[str], family_numbers: set[str]) -> None:
        self._rows: dict[str, list[bulk.Row]] = defaultdict(list)  # By family number.
        self._family_of: dict[object, str] = {}  # By member id and, if any has a former id, by internal id.
        self._former: dict[str, list[tuple[int, str]]] = defaultdict(list)  # By former id.
        self._deactivated: dict[str, list[bulk.Row]] = defaultdict(list)
        in_list, named = bulk.each_text(family_numbers)
        self._read(f"f.group_id + 0 = %s AND f.number {in_list}", group_id, named)
        elsewhere = {pk for (pk,) in _select(FAMILY_IDS, group_id, numbers.difference(self._family_of))}
        columns = 'm.group_id, m.family_id, m.id, c.left_number, c."before"'
        for group, family_id, pk, number, data in former_ids.holders(numbers | family_numbers, columns):
            if group == group_id:
                elsewhere.add(family_id)
                self._former[number].append((pk, data))
        if elsewhere and (elsewhere := elsewhere.difference(rows[0][1] for rows in self._rows.values())):
            in_list, ids = bulk.one_of(elsewhere)
            self._read(f"f.id {in_list}", ids)
        if self._former:
            self._family_of |= {row[2]: family for family, rows in self._rows.items() for row in rows}
        for row in _select(DEACTIVATED, group_id, numbers):
            self._deactivated[row[1]].append(row)

    def _read(self, condition: str, *parameters: object) -> None:
        for row in bulk.select(FAMILIES + condition, *parameters):
            self._rows[row[0]].append(row)
            self._family_of[row[3]] = row[0]

    def of(self, entries: list[Entry]) -> Families:
        """The families that these records may touch."""
        families = Families()
        if not (self._rows or self._deactivated):
            return families
        numbers = {entry.member_number for entry in entries}
        numbers |= {entry.incoming["incorrect"]["id"] for entry in entries if "incorrect" in entry.incoming}
        named = {entry.family_number or entry.member_number for entry in entries}
        former = {number: self._former[number] for number in self._former.keys() & (numbers | named)}
        holders = [pk for found in former.values() for pk, _ in found]
        deactivated = [
            (number, row) for number in self._deactivated.keys() & numbers for row in self._deactivated[number]
        ]
        for family_number in named.union(filter(None, map(self._family_of.get, [*numbers, *holders]))):
            for row in self._rows.get(family_number, ()):
                _, family_id, pk, number, is_subscriber, data, version, name, added_by, notes, active = row
                family = families.family(family_number, family_id)
                if active:
                    data, notes = orjson.loads(data), notes and orjson.loads(notes)
                    families.add(
                        Person(pk, number, family, is_subscriber, data, version, name, family_number, added_by, notes)
                    )
                elif pk is not None:
                    deactivated.append((family_number, (pk, None, data, version)))
        for key, (pk, number, data, version) in sorted(deactivated, key=lambda each: -each[1][0]):  # The newest first.
            families.deactivated.setdefault(key, []).append(Deactivated(pk, number, orjson.loads(data), version))
        people = {each.id: each for family in families.by_number.values() for each in family.people} if former else {}
        for number, found in former.items():
            for pk, data in found:
                if pk in people:  # Else the member changed at this moment, and admission has the file previewed again.
                    families.former.setdefault(number, []).append(FormerHolder(people[pk], orjson.loads(data)))
        return families


def _select(sql: str, group_id: int, numbers: Collection[str]) -> list[bulk.Row]:
    in_list, listed = bulk.each_text(numbers)
    return bulk.select(sql + in_list, group_id, listed) if numbers else []
