"""The run that makes an approved payment run's 835s. Approval has settled who is paid what, and by which number."""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, NamedTuple, cast

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from claims.models import Decision, ForwardBalance, FunctionalGroup, PlannedPayment, Remittance
from claims.models.remittances import PaymentFacts
from claims.rules.remittance.payer import Payer
from claims.rules.remittance.payments import Address, Overpayment, Payee, Payment
from claims.services.remittance.reading import claims_to_remit
from engine import bulk
from engine.errors import Refused
from engine.files import storage
from engine.models import Batch, Run
from engine.runs import guards
from engine.runs.kinds import Counts, Done, Kind, Stage, Work
from engine.runs.leases import Lease
from formats.batching import batched

RIGHT = "claims.add_remittance"
REMITTED, CALLED_OFF = "remitted", "called off"  # A run's counts, of decisions.
WAITING = "waiting"  # Those that it left, because their provider is no longer listed.
BYTES_IN_MEMORY = 1 << 16
DECISIONS_PER_BATCH = 500  # A payee's stay together, however many they are.
IDS_PER_UPDATE = 900
FACTS = [field.attname for field in PaymentFacts._meta.fields]
# Within CASE, the conditions cannot lead the database to read every waiting decision.
_WITHDRAW = """UPDATE claims_decision SET to_remit = FALSE
    WHERE id {in_list} AND CASE WHEN to_remit THEN NOT payment_approved END RETURNING claim_id, sequence"""

Balances = dict[tuple[str, str], dict[int, Overpayment]]  # By payee and tax id, and then by group customer.


class Draft(NamedTuple):
    remittance: bulk.NamedRow
    decision_ids: list[int]
    contents: bytes | BinaryIO  # A file, if it is long.


class Drafted(NamedTuple):
    drafts: list[Draft]
    balances: Balances  # What the batch's payees owe afterwards.


class Remit(Stage[Drafted]):
    """Makes some payees' 835s. Each item of a batch is the ids of one payee's payments."""

    name, label = "remit", "Writing an 835 for each payment"
    ordered = True

    def batches(self, run: Run) -> Iterator[Work]:
        payees: list[list[int]] = []
        decisions = 0
        rows = run.payment_run.payments.order_by("pk").values_list("payee", "pk", "claims")
        for _, payments in groupby(rows, itemgetter(0)):
            _, ids, counts = zip(*payments, strict=True)
            if payees and decisions + sum(counts) > DECISIONS_PER_BATCH:
                yield Work(len(payees), {"payees": payees})
                payees, decisions = [], 0
            payees.append(list(ids))
            decisions += sum(counts)
        if payees:
            yield Work(len(payees), {"payees": payees})

    def compute(self, lease: Lease) -> Drafted:
        run, payments = lease.run, list(_payments_of(lease.batch))
        payer, now = Payer(**run.payment_run.payer), timezone.now()
        made: bulk.NamedRow = {"company_id": run.company_id, "run_id": run.pk, "payment_run_id": run.payment_run.pk}
        made |= {"made_at": connection.ops.adapt_datetimefield_value(now), "for_command": False}
        senders = FunctionalGroup.objects.select_related("interchange").in_bulk({each.reply_to_id for each in payments})
        balances, at = _balances(run.company_id, payments), timezone.localtime(now)
        cut_off = timezone.localdate(run.payment_run.prepared_at)
        claims = claims_to_remit(_renewing(lease, payments))
        drafts = []
        for control, planned in enumerate(payments, guards.reserve(guards.CONTROL_NUMBERS, len(payments))):
            assert planned.number
            payment = Payment(islice(claims, planned.claims), _bring_forward(balances, planned, planned.number))
            if (payment.paid, payment.carried_forward) != (planned.paid, planned.carried_forward):
                raise ValueError(f"Payment {planned.number} does not come to what was approved.")
            to = _payee(planned, senders[planned.reply_to_id])
            facts = {name: getattr(planned, name) for name in FACTS}
            remittance = {**facts, **made, "number": planned.number, "control": control}
            contents = _spooled(payment.write(payer, to, planned.number, control, at, cut_off), lease)
            drafts.append(Draft(remittance, planned.decision_ids, contents))
        return Drafted(drafts, balances)

    def store(self, lease: Lease, result: Drafted) -> Done:
        short = iter(storage.store_many([each.contents for each in result.drafts if isinstance(each.contents, bytes)]))
        for remittance, _, contents in result.drafts:
            if isinstance(contents, bytes):
                remittance["stored_id"] = next(short).pk
            else:
                with contents:
                    remittance["stored_id"] = storage.store(contents, limit=sys.maxsize).pk
        bulk.insert_named(Remittance, rows := [draft.remittance for draft in result.drafts])
        stored = Remittance.objects.filter(control__range=(rows[0]["control"], rows[-1]["control"]))
        by_control = dict(stored.values_list("control", "pk"))
        marks = [(False, by_control[remittance["control"]], pk) for remittance, ids, _ in result.drafts for pk in ids]
        bulk.update(Decision, ["to_remit", "remittance_id"], marks)
        _store_balances(lease.run.company_id, result.balances)
        return Done({REMITTED: len(marks)})

    def discard(self, batch: Batch) -> Counts:
        return {CALLED_OFF: _call_off(_payments_of(batch))}


def _payments_of(batch: Batch) -> QuerySet[PlannedPayment]:
    return PlannedPayment.objects.filter(pk__in=list(chain(*batch.payload["payees"][batch.part]))).order_by("pk")


def _renewing(lease: Lease, payments: Sequence[PlannedPayment]) -> Iterator[int]:
    for pk in chain.from_iterable(each.decision_ids for each in payments):
        lease.renew()
        yield pk


def _payee(planned: PlannedPayment, sender: FunctionalGroup) -> Payee:
    address = Address(planned.payee_name, planned.street, planned.city, planned.state, planned.postal_code)
    return Payee(planned.npi, planned.tax_id, address, sender.interchange.envelope, sender.envelope)


def _spooled(chunks: Iterator[str], lease: Lease) -> bytes | BinaryIO:
    file = SpooledTemporaryFile(BYTES_IN_MEMORY)  # noqa: SIM115
    for chunk in chunks:
        file.write(chunk.encode("ascii"))
        lease.renew()
    if file.tell() > BYTES_IN_MEMORY:
        return cast(BinaryIO, file)
    with file:
        file.seek(0)
        return file.read()


def _balances(company_id: int, payments: Sequence[PlannedPayment]) -> Balances:
    """These need no guard: a company pays one run at a time, and all of a payee's payments are in one batch."""
    balances: Balances = defaultdict(dict)
    for row in ForwardBalance.objects.filter(company=company_id, payee__in={each.payee for each in payments}):
        balances[row.payee, row.tax_id][row.group_id] = Overpayment(row.cents, row.number)
    return balances


def _bring_forward(balances: Balances, planned: PlannedPayment, number: int) -> list[Overpayment]:
    """Give the overpayments that a payment takes back, and put what it carries forward in their place."""
    owed, by_number = balances[planned.payee, planned.tax_id], Counter[int]()
    for overpayment in map(owed.pop, planned.settles):
        by_number[overpayment.number] += overpayment.cents
    owed |= {group: Overpayment(cents, number) for group, cents in planned.owed}
    return [Overpayment(cents, earlier) for earlier, cents in sorted(by_number.items())]


def _store_balances(company_id: int, balances: Balances) -> None:
    ForwardBalance.objects.filter(company=company_id, payee__in={payee for payee, _ in balances}).delete()
    ForwardBalance.objects.bulk_create(
        ForwardBalance(company_id=company_id, payee=payee, tax_id=tax_id, group_id=group, **overpayment._asdict())
        for (payee, tax_id), owed in balances.items()
        for group, overpayment in owed.items()
    )


def _call_off(payments: QuerySet[PlannedPayment]) -> int:
    """Give the decisions of payments that will not be made back to the next run, and count them."""
    ids = list(chain.from_iterable(payments.values_list("decision_ids", flat=True)))
    payments.update(called_off=True)
    for some in batched(ids, IDS_PER_UPDATE):
        decisions = Decision.objects.filter(pk__in=some)
        decisions.update(payment_approved=False)
        reversal = Decision.objects.filter(claim=OuterRef("claim"), sequence=OuterRef("sequence") + 1)
        reversed_since = decisions.filter(Exists(reversal.filter(outcome=Decision.Outcome.REVERSED)))
        withdraw(set(reversed_since.values_list("claim", "sequence")))
    return len(ids)


def withdraw(reversed_decisions: Collection[tuple[int, int]]) -> None:
    """Keep reversed decisions and their reversals out of every 835, but for decisions whose payment is approved.

    Each decision is given by its claim's id and its sequence.
    """
    if not reversed_decisions:
        return
    in_list, claims = bulk.one_of({claim for claim, _ in reversed_decisions})
    found = bulk.select(f"SELECT claim_id, sequence, id FROM claims_decision WHERE claim_id {in_list}", claims)
    ids, sql = {(claim, sequence): pk for claim, sequence, pk in found}, _WITHDRAW.format(in_list=in_list)
    withdrawn = bulk.select(sql, bulk.one_of([ids[each] for each in reversed_decisions])[1])
    bulk.select(sql, bulk.one_of([ids[claim, sequence + 1] for claim, sequence in withdrawn])[1])


class RemittanceKind(Kind):
    name, label = "remittance", "Remittance of a company's claims"
    stages = (Remit(),)
    exceptions = (WAITING, CALLED_OFF)
    rights = (RIGHT,)

    def abandon(self, run: Run) -> Counts:
        made = Remittance.objects.filter(payment_run__run=run).values("number")
        unmade = PlannedPayment.objects.filter(payment_run__run=run, called_off=False).exclude(number__in=made)
        return Counter(run.counts) + Counter({CALLED_OFF: _call_off(unmade)})

    def resume(self, run: Run) -> Done:
        raise Refused("The payments that this run had not made were called off. Prepare a new payment run for them.")


REMITTANCE = RemittanceKind()
