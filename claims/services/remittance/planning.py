"""Works out the payments that a company's unremitted decisions come to. It stores nothing."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery

from claims.models import Decision, ForwardBalance, PlannedPayment, PooledGroup, ServiceLine
from claims.models.fields import BilledTaxId
from claims.rules.remittance.forward_balances import settle
from claims.rules.remittance.payments import UNLISTED, Address
from claims.services.remittance.addressing import AddressBook
from formats.batching import batched

DECISIONS_AT_ONCE = 2000
NO_GROUP = 0  # For a patient who is not a member, and so is paid nothing.


class Plan(NamedTuple):
    payments: list[PlannedPayment]  # Not saved. A payee's are together, in the order in which they must be made.
    waiting: int  # The decisions that are left out because their provider is owed money and is not listed.
    unlisted: list[int]  # The id of one claim of each such provider.


class _Addressee(NamedTuple):
    """What the decisions of one 835 share, besides their payee."""

    npi: str
    tax_id: str
    submitter: str
    address: Address | None
    group_id: int | None
    pooled: bool


@dataclass
class _Bundle:
    """The decisions of one 835."""

    first_claim: int
    reply_to: int
    decision_ids: list[int] = field(default_factory=list)
    totals: Counter[int] = field(default_factory=Counter)  # In cents, by group customer.


def unremitted(*company_ids: int) -> QuerySet[Decision]:
    """The decisions that wait for a run, and for nobody. The + 0 keeps SQLite from reading all a company's claims."""
    waiting = Decision.objects.filter(to_remit=True, payment_approved=False)
    free = waiting.filter(claim__hold__isnull=True, claim__awaits_approval=False)
    return free.alias(company=F("claim__company_id") + 0).filter(company__in=company_ids)


def pooled_groups(company_id: int) -> set[int]:
    return set(PooledGroup.objects.filter(group__company=company_id).values_list("group", flat=True))


def plan(company_id: int, group_id: int | None = None, only: Container[int] | None = None) -> Plan:
    """Plan the payment of all that waits, or of one group customer's part, or of `only` these decisions' ids."""
    decisions, pool = unremitted(company_id), pooled_groups(company_id)
    if group_id:
        decisions = decisions.filter(group=group_id)
    balances = defaultdict[tuple[str, str], dict[int, int]](dict)
    stored = ForwardBalance.objects.filter(company=company_id).values_list("payee", "tax_id", "group", "cents")
    for payee, tax_id, creditor, cents in stored:
        balances[payee, tax_id][creditor] = cents
    payments, waiting, unlisted = [], 0, {}
    for payee, to, bundle in _bundles(company_id, decisions, pool, only):
        owed = balances[payee, to.tax_id]
        brought = {group: owed[group] for group in owed if group == to.group_id or (to.pooled and group in pool)}
        settled = settle(bundle.totals, brought)
        if to.address is None and settled.paid:
            waiting += len(bundle.decision_ids)
            unlisted[payee, to.tax_id] = bundle.first_claim
            continue
        balances[payee, to.tax_id] = {group: owed[group] for group in owed if group not in brought} | settled.owed
        address = to.address or UNLISTED
        payment = PlannedPayment(
            group_id=to.group_id,
            pooled=to.pooled,
            payee=payee,
            tax_id=to.tax_id,
            npi=to.npi,
            payee_name=address.name,
            street=address.street,
            city=address.city,
            state=address.state,
            postal_code=address.postal_code,
            claims=len(bundle.decision_ids),
            paid=settled.paid,
            brought_forward=sum(brought.values()),
            carried_forward=sum(settled.owed.values()),
            decision_ids=bundle.decision_ids,
            owed=[list(each) for each in settled.owed.items()],
            settles=sorted(brought),
            reply_to_id=bundle.reply_to,
        )
        payments.append(payment)
    return Plan(payments, waiting, sorted(unlisted.values()))


def _bundles(
    company_id: int, decisions: QuerySet[Decision], pool: set[int], only: Container[int] | None
) -> Iterator[tuple[str, _Addressee, _Bundle]]:
    """Each payee's 835s, the smallest first, so that what one leaves owing is taken back by the next."""
    book = AddressBook(company_id)
    dated = ServiceLine.objects.filter(claim=OuterRef("claim"), date__isnull=False)
    rows = decisions.order_by("pk").values_list(
        *("pk", "claim", "paid", "group", "payee", "claim__billing_npi", "claim__row__set__group"),
        BilledTaxId("claim__row__fields"),
        Subquery(dated.order_by("-date").values("date")[:1]),
    )
    by_payee = defaultdict[str, dict[_Addressee, _Bundle]](dict)
    wanted = (row for row in rows.iterator() if only is None or row[0] in only)
    for some in batched(wanted, DECISIONS_AT_ONCE):
        book.read(npi for _, _, _, _, _, npi, *_ in some)
        for pk, claim, paid, group, payee, npi, reply_to, tax_id, last_service in some:
            address, pooled = book.address(npi, tax_id, last_service), group in pool
            to = _Addressee(npi, tax_id, book.submitter(reply_to), address, None if pooled else group, pooled)
            bundle = by_payee[payee].get(to) or by_payee[payee].setdefault(to, _Bundle(claim, reply_to))
            bundle.decision_ids.append(pk)
            bundle.totals[group or NO_GROUP] += paid
    for payee, bundles in by_payee.items():
        for to, bundle in sorted(bundles.items(), key=lambda each: each[1].totals.total()):
            yield payee, to, bundle
