"""Loads opening balances: what members had used of their limits before their group joined."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from claims.models import OpeningBalance
from claims.rules.reference.balances import COLUMNS, Balance, BalanceTable, Named, member_id
from claims.rules.reference.benefits import plan_year
from claims.services.adjudication import differences
from claims.services.adjudication.batch import family_guard
from claims.services.reference.reading import read_reference
from claims.services.reference.tables import in_words, refuse_mistakes
from engine.access import log
from engine.errors import Refused, refusal
from engine.models import AccessEvent, Company
from engine.runs import guards
from formats.batching import batched
from formats.errors import FormatError
from formats.quoting import printable
from formats.tables.reader import read_table
from intake.services import covered, former_ids

IDS_AT_ONCE = 500
FAMILIES_AT_ONCE = 100  # Their decided claims are all in memory while they are compared.
ADDED, REPLACED, UNCHANGED = "added", "replaced", "unchanged"


class Change(NamedTuple):
    balance: Balance
    earlier: list[OpeningBalance]  # One at most, unless the plan's year has been moved since they were loaded.

    @property
    def outcome(self) -> str:
        new = self.balance
        stored = [(str(each.date), each.deductible, each.out_of_pocket, each.paid) for each in self.earlier]
        if stored == [(new.date, new.deductible, new.out_of_pocket, new.paid)]:
            return UNCHANGED
        return REPLACED if stored else ADDED


class Loaded(NamedTuple):
    counts: dict[str, int]
    claims: int  # How many decided claims would now differ.

    @property
    def summary(self) -> str:
        return in_words(self.counts)

    @property
    def warning(self) -> str:
        listed = f"Decided claims that would now differ: {self.claims:,}. They are listed for an examiner."
        return listed if self.claims else ""


def read_balances(company: Company, name: str, data: bytes) -> BalanceTable:
    """Read and check a table, or refuse with the mistake of each row."""
    name = printable(name)
    try:
        table = read_table(data, COLUMNS, "balances")
    except FormatError as error:
        raise refusal(name, error) from error
    ids = {member_id(printable(row.cells["member"], None)) for row in table.rows}
    named = defaultdict(lambda: Named([], []), named_by(company.pk, ids))
    reading = BalanceTable(name, read_reference(company.pk, []), named)
    reading.read(table)
    refuse_mistakes(reading.mistakes)
    return reading


def named_by(company_id: int, ids: Collection[str]) -> dict[str, Named]:
    """Whom each canonical id may stand for. In a group customer, a member's present id comes before a former one."""
    former = {(number, pk) for number, pk in former_ids.holders(ids, "c.left_number, m.id")}
    named = {}
    for number, families in covered.families_named(company_id, ids).items():
        relatives = [person for family in families for person in family]
        holders = [person for person in relatives if person.number == number]
        groups = {person.group for person in holders}
        holders += [person for person in relatives if (number, person.id) in former and person.group not in groups]
        named[number] = Named(holders, relatives)
    return named


def changes_by(balances: Sequence[Balance]) -> list[Change]:
    standing = defaultdict(list)
    for ids in batched({balance.member_id for balance in balances}, IDS_AT_ONCE):
        for each in OpeningBalance.objects.filter(member__in=ids, replaced=False):
            standing[each.member_id, each.plan.casefold(), each.network].append(each)
    return [
        Change(
            new,
            [
                each
                for each in standing[new.member_id, new.plan.casefold(), new.network]
                if plan_year(str(each.date), new.year_start_month) == new.year
            ],
        )
        for new in balances
    ]


def counts_of(changes: Sequence[Change]) -> dict[str, int]:
    return dict.fromkeys([ADDED, REPLACED, UNCHANGED], 0) | Counter(change.outcome for change in changes)


def latest_replaced(changes: Sequence[Change]) -> int:
    """Stands for the stored balances as a preview showed them: any load that replaces one of them raises it."""
    return max((each.pk for change in changes for each in change.earlier), default=0)


@transaction.atomic
def load_balances(
    company: Company, name: str, balances: Sequence[Balance], actor: str, *, seen: int | None = None
) -> Loaded:
    """Store balances under their families' guards. `seen` is the `latest_replaced` of a preview."""
    people = covered.people({balance.member_id for balance in balances})
    households = {person.household for person in people.values()}
    households |= {each.household for change in changes_by(balances) for each in change.earlier}
    guards.take([family_guard(household) for household in households])
    if covered.changed_since(people.values()) or not all(person.active for person in people.values()):
        raise Refused("A member of the file has been changed meanwhile. Nothing was loaded. Load the file again.")
    changes = changes_by(balances)
    counts, wanted = counts_of(changes), [change for change in changes if change.outcome != UNCHANGED]
    if not wanted:
        return Loaded(counts, 0)
    if seen not in (None, latest_replaced(changes)):
        raise Refused("Balances of these members were loaded since the preview. Upload the file again.")
    for ids in batched([each.pk for change in wanted for each in change.earlier], IDS_AT_ONCE):
        OpeningBalance.objects.filter(pk__in=ids).update(replaced=True)
    source = {"company": company, "file_name": name, "actor": actor, "at": timezone.now()}
    OpeningBalance.objects.bulk_create(
        (
            OpeningBalance(
                **source,
                **{field: value for field, value in new._asdict().items() if field != "year_start_month"},
                year=new.year,
                household=people[new.member_id].household,
            )
            for new, _ in wanted
        ),
        batch_size=IDS_AT_ONCE,
    )
    log.record(AccessEvent.Action.LOAD, f"Loaded opening balances. {in_words(counts)}", company, actor)
    one_of_each_family = {people[new.member_id].household: new.member_id for new, _ in wanted}.values()
    marked = sum(differences.mark_families(company.pk, some) for some in batched(one_of_each_family, FAMILIES_AT_ONCE))
    return Loaded(counts, marked)


def keep_latest(kept_id: int, duplicate_id: int) -> None:
    """Give a duplicate's balances to the member who is kept. Of two for one plan year, the later row stands."""
    OpeningBalance.objects.filter(member=duplicate_id).update(member=kept_id)
    standing = OpeningBalance.objects.filter(member=kept_id, replaced=False)
    latest = {(each.plan.casefold(), each.year, each.network): each.pk for each in standing.order_by("pk")}
    standing.exclude(pk__in=latest.values()).update(replaced=True)
