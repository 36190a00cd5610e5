"""Who is covered, for the apps that need to know."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import orjson

from engine import bulk
from engine.models import Run
from engine.runs.progress import stuck_behind
from intake.rules.members.covered import Covered as Covered
from intake.rules.members.covered import Meanings
from intake.rules.members.ids import canonical_id
from intake.services import former_ids
from intake.services.definitions.layouts import schemas_by_group

MEMBERS = """SELECT m.family_id, m.group_id, m.data, m.active, m.version, m.id,
    COALESCE(m.number, m.former_number, ''), g.number, COALESCE(
        (SELECT s.id FROM intake_member s WHERE s.family_id = m.family_id AND s.is_subscriber), m.family_id)
    FROM intake_member m JOIN intake_groupcustomer g ON g.id = m.group_id WHERE {column} {in_list}"""
# Adding 0 to a group's id makes PostgreSQL go by the numbers, and not through the group's whole roster.
NAMED = """SELECT x.number, x.{family} FROM {table} x CROSS JOIN intake_groupcustomer g
    WHERE x.number {in_list} AND g.id = x.group_id + 0 AND g.company_id = %s"""
DEACTIVATED = """SELECT m.former_number, m.family_id FROM intake_member m CROSS JOIN intake_groupcustomer g
    WHERE m.former_number {in_list} AND NOT m.active AND g.id = m.group_id + 0 AND g.company_id = %s"""
ALIKE = """SELECT m.id, m.number, m.search_name FROM intake_member m CROSS JOIN intake_groupcustomer g
    WHERE {condition} AND m.active AND g.company_id = %s"""
# Asked for `company_id = %s`, PostgreSQL may walk all runs by receipt. Only the index `open_runs` has this order.
OPEN_LOADS = """SELECT id, receipt FROM engine_run WHERE ended_at IS NULL AND subject_model = 'intake.intakefile'
    AND company_id BETWEEN %s AND %s ORDER BY company_id, receipt"""


def _read(column: str, ids: Collection[int]) -> Iterator[tuple[int, Covered]]:
    in_list, parameter = bulk.one_of(ids)
    rows = bulk.select(MEMBERS.format(column=column, in_list=in_list), parameter)
    schemas = schemas_by_group({row[1] for row in rows})
    meanings = {group: Meanings(found) for group, found in schemas.items()}
    for family, group, data, active, version, pk, number, group_number, household in rows:
        born, first, last, coverage = meanings[group].read(orjson.loads(data))
        spans = coverage if active else []
        yield (
            family,
            Covered(pk, number, group_number, household, born, first, last, spans, version, bool(active), group),
        )


def people(member_ids: Collection[int]) -> dict[int, Covered]:
    return {person.id: person for _, person in _read("m.id", member_ids)}


def families_named(company_id: int, texts: Collection[str]) -> dict[str, list[list[Covered]]]:
    """For each text, the company's families that have it as their number, or as a member's id or former id."""
    return _families(company_id, texts, "m.active")


def deactivated_named(company_id: int, texts: Collection[str]) -> dict[str, list[Covered]]:
    """For each text, the deactivated members of the families that it names, or named until they were deactivated."""
    in_list, numbers = bulk.one_of({canonical_id(text.strip()) for text in texts})
    once_named = bulk.select(DEACTIVATED.format(in_list=in_list), numbers, company_id)
    found = _families(company_id, texts, "NOT m.active AND m.merged_into_id IS NULL", once_named)
    return {text: [person for family in families for person in family] for text, families in found.items()}


def _families(
    company_id: int, texts: Collection[str], whom: str, also: Collection[bulk.Row] = ()
) -> dict[str, list[list[Covered]]]:
    """`whom` is an SQL condition on the members to read. `also` has further pairs of a number and a family's id."""
    spellings = {text: canonical_id(text.strip()) for text in texts}
    in_list, numbers = bulk.one_of(set(spellings.values()))
    named = defaultdict(set)
    for number, family_id in also:
        named[number].add(family_id)
    for table, family in [("intake_family", "id"), ("intake_member", "family_id")]:
        for number, family_id in bulk.select(
            NAMED.format(table=table, family=family, in_list=in_list), numbers, company_id
        ):
            named[number].add(family_id)
    company = "(SELECT company_id FROM intake_groupcustomer WHERE id = m.group_id)"
    for number, family_id, owner in former_ids.holders(
        set(spellings.values()), f"c.left_number, m.family_id, {company}"
    ):
        if owner == company_id:
            named[number].add(family_id)
    members = defaultdict(list)
    for family_id, person in _read(
        f"{whom} AND m.family_id", {family_id for found in named.values() for family_id in found}
    ):
        members[family_id].append(person)
    return {text: [members[pk] for pk in named.get(number, ()) if pk in members] for text, number in spellings.items()}


def households_of_relatives(member_ids: Collection[int]) -> dict[int, int]:
    """The household of these members, and of everyone else in their families."""
    in_list, ids = bulk.one_of(member_ids)
    rows = bulk.select(
        "SELECT id, family_id, is_subscriber FROM intake_member"
        f" WHERE family_id IN (SELECT family_id FROM intake_member WHERE id {in_list})",
        ids,
    )
    subscribers = {family: pk for pk, family, is_subscriber in rows if is_subscriber}
    return {pk: subscribers.get(family, family) for pk, family, _ in rows}


def subscribers_among(member_ids: Collection[int]) -> set[int]:
    in_list, ids = bulk.one_of(member_ids)
    return {pk for (pk,) in bulk.select(f"SELECT id FROM intake_member WHERE is_subscriber AND id {in_list}", ids)}


def other_members(company_id: int, known: Collection[Covered]) -> dict[int, list[Covered]]:
    """For each of the `known` members who has any, the same person's records in the company's other families.

    They have the same birth date, and the same id or, if either has no id, the same name.
    """
    in_list, ids = bulk.one_of([person.id for person in known])
    own = {
        pk: row
        for pk, *row in bulk.select(f"SELECT id, number, search_name FROM intake_member WHERE id {in_list}", ids)
    }
    named = f"g.id = m.group_id AND m.search_name {in_list}"  # Names have no index, so these go by the groups.
    searches = [
        (f"g.id = m.group_id + 0 AND m.number {in_list}", {number for number, _ in own.values() if number}),
        (f"{named} AND m.number IS NULL", {name for number, name in own.values() if number and name}),
        (named, {name for number, name in own.values() if name and not number}),
    ]
    by_number, by_name = defaultdict(set), defaultdict(set)
    for condition, values in searches:
        rows = bulk.select(ALIKE.format(condition=condition), bulk.one_of(values)[1], company_id) if values else []
        for pk, number, name in rows:
            by_number[number].add(pk)
            by_name[name].add(pk)
    alike = {
        pk: (by_number[number] | (by_name[name] & by_number[None]) if number else by_name[name]) - {pk}
        for pk, (number, name) in own.items()
    }
    ids_found = set().union(*alike.values())
    found = people(ids_found) if ids_found else {}
    return {
        person.id: [
            other
            for other in map(found.__getitem__, sorted(alike[person.id]))
            if other.birth_date == person.birth_date and other.household != person.household
        ]
        for person in known
        if alike[person.id]
    }


def changed_since(read: Collection[Covered]) -> bool:
    """Whether any has changed, or is being changed. If not, none can be until the transaction ends.

    A file that changes one later therefore finds whatever the transaction stored, such as a claim to mark.
    """
    in_list, ids = bulk.one_of([person.id for person in read])
    versions = dict(bulk.select(f"SELECT id, version FROM intake_member WHERE id {in_list}{bulk.keeping()}", ids))
    return any(versions.get(person.id) != person.version for person in read)


def has_open_load(company_id: int, before: int) -> bool:
    """Whether an enrollment file before that receipt has yet to end."""
    first = bulk.select_in_index_order(f"{OPEN_LOADS} LIMIT 1", company_id, company_id)
    return any(receipt < before for _, receipt in first)


def unfinished_load(company_id: int, before: int) -> Run | None:
    """The first enrollment file before that receipt that is on its way to changing members, with nobody's help."""
    for run_id, receipt in bulk.select_in_index_order(OPEN_LOADS, company_id, company_id):
        if receipt >= before:
            break
        run = Run.objects.select_related("intake_file").get(pk=run_id)
        if run.status not in Run.UNDER_WAY or run.intake_file.dry_run:
            continue
        if run.intake_file.admission_sequence or (run.status == Run.Status.RUNNING and not stuck_behind(run)):
            return run
    return None
