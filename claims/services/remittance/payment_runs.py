"""Preparing, approving and discarding a payment run.

Preparing reserves nothing, so examiners work on. Approving plans the same decisions again, and goes ahead only if they
come to the same payments. From then on those decisions count as remitted.
"""

import hashlib
import re
from collections.abc import Container, Sequence
from itertools import chain
from operator import attrgetter

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from claims.models import Decision, PaymentRun, PlannedPayment, PooledGroup, Remittance
from claims.services.reference.reading import complete_payer, payer_as_set
from claims.services.remittance.issuing import FACTS, IDS_PER_UPDATE, REMITTANCE, WAITING
from claims.services.remittance.planning import Plan, plan, pooled_groups, unremitted
from engine import bulk, test_hooks
from engine.errors import Refused
from engine.models import Company, Run
from engine.runs import guards, lifecycle
from engine.system_settings import CompanySetting, of_company
from formats.batching import batched
from intake.models import GroupCustomer

APPROVE_RIGHT, POOL_RIGHT = "claims.approve_paymentrun", "claims.pool_groups"
FIRST_NUMBER = CompanySetting(
    "FirstPaymentNumber",
    "a whole number of up to 15 digits",
    lambda typed: found[1] if (found := re.fullmatch("0*([1-9][0-9]{0,14})", typed)) else "",
    "Where the series of payment numbers starts. It never goes back below a number that has been used.",
)
Status = PaymentRun.Status
_PLAIN, _LISTS = (*FACTS, "reply_to_id"), ("decision_ids", "owed", "settles")  # A planned payment's terms.
_plain, _lists, _terms = attrgetter(*_PLAIN), attrgetter(*_LISTS), attrgetter(*_PLAIN, *_LISTS)
# The conditions of `planning.unremitted`. Within CASE, they cannot lead the database to read every waiting decision.
_APPROVE = """UPDATE claims_decision SET payment_approved = TRUE WHERE id {in_list} AND CASE
    WHEN to_remit AND NOT payment_approved
    THEN (SELECT hold IS NULL AND NOT awaits_approval FROM claims_claim WHERE row_id = claim_id) END RETURNING id"""


class Busy(Refused):
    """An approved run is still making its 835s, so what the payees owe is not known yet."""


class ApprovedAlready(Refused):
    """The run has been approved, so it can be neither approved again nor discarded."""


def payee_guard(company_id: int, payee: str) -> str:
    return f"payee {hashlib.sha256(payee.encode()).hexdigest()} of company {company_id}"


def run_key(company_id: int) -> str:
    """Both the key of the company's runs, and the guard of its payment runs and its pool."""
    return f"remittance of company {company_id}"


@transaction.atomic
def prepare(
    company: Company, actor: str, group: GroupCustomer | None = None, only: Container[int] | None = None
) -> PaymentRun | None:
    """Store the payments that wait, for approval, or give None if there are none.

    A run that is prepared already is given again if it is still the same, and is otherwise discarded. `only` limits
    the run to the decisions with these ids.
    """
    _lock(company.pk)
    planned = plan(company.pk, group.pk if group else None, only)
    earlier = PaymentRun.objects.filter(company=company, group=group, status=Status.PREPARED)
    if not (planned.payments or planned.waiting):
        _discard(earlier, "Nothing was left to pay.")
        return None
    facts = {"payer": complete_payer(company)._asdict(), "waiting": planned.waiting, "unlisted": planned.unlisted}
    for each in earlier:
        if all(getattr(each, name) == facts[name] for name in facts) and not _differing(_shown(each), planned):
            return each
    new = PaymentRun.objects.create(
        company=company, group=group, prepared_by=actor, prepared_at=timezone.now(), **facts
    )
    rows = ((new.pk, False, *_plain(each), *map(bulk.as_json, _lists(each))) for each in planned.payments)
    bulk.insert(PlannedPayment, ["payment_run_id", "called_off", *_PLAIN, *_LISTS], rows)
    _discard(earlier.exclude(pk=new.pk), f"{new} took its place.")
    return new


@transaction.atomic
def approve(payment_run: PaymentRun, actor: str) -> Run:
    """Commit to the payments as they were shown, and start the run that makes their 835s. Refuse if they changed."""
    guards.take([run_key(payment_run.company_id)])
    _expect_prepared(payment_run)
    _lock(payment_run.company_id)
    if cause := what_changed(payment_run):
        raise Refused(f"Nothing was paid. {cause} Prepare the run again.")
    return _commit(payment_run, actor)


@transaction.atomic
def prepare_and_approve(
    company: Company, actor: str, group: GroupCustomer | None = None, only: Container[int] | None = None
) -> Run | None:
    """Pay all that waits, with no preview. Give None if nothing does."""
    payment_run = prepare(company, actor, group, only)
    return _commit(payment_run, actor) if payment_run else None


@transaction.atomic
def discard(payment_run: PaymentRun, actor: str) -> None:
    guards.take([run_key(payment_run.company_id)])
    _expect_prepared(payment_run)
    _discard(PaymentRun.objects.filter(pk=payment_run.pk), f"Discarded by {actor}.")
    payment_run.refresh_from_db()


@transaction.atomic
def set_pooled(group: GroupCustomer, pooled: bool, actor: str) -> None:
    """Put a group customer in its company's pool, or take it out. What payees owe it goes with it."""
    guards.take([run_key(group.company_id)])
    if pooled:
        PooledGroup.objects.get_or_create(group=group, defaults={"actor": actor})
    else:
        PooledGroup.objects.filter(group=group).delete()


def what_changed(payment_run: PaymentRun) -> str:
    """Why a prepared run can no longer be paid as it was shown, or "". Decisions made since are for the next run."""
    company_id, shown = payment_run.company_id, _shown(payment_run)
    if payment_run.payer != payer_as_set(company_id)._asdict():
        return "The payer's settings have changed."
    ids = set(chain.from_iterable(each.decision_ids for each in shown))
    if not (differing := _differing(shown, plan(company_id, payment_run.group_id, only=ids))):
        return ""
    if gone := ids - set(unremitted(company_id).values_list("pk", flat=True)):
        return _why_gone(Decision.objects.select_related("claim").get(pk=min(gone)))
    pooled_at = PooledGroup.objects.filter(group__company=company_id, at__gt=payment_run.prepared_at)
    if pooled_at.exists() or _has_left_the_pool(shown, pooled_groups(company_id)):
        return "The group customers that are pooled have changed."
    return f"The name, address or forward balance of {differing[0].payee_name} has changed."


def next_number(company_id: int) -> int:
    """The number that the company's next payment will get."""
    made = Remittance.objects.filter(company=company_id)
    # A number that an approved run has, and no 835, is that of a payment that is under way or was called off.
    unmade = Q(called_off=True) | Q(payment_run__run__status__in=Run.OPEN)
    given = PlannedPayment.objects.filter(unmade, payment_run__company=company_id)
    used = max(each.aggregate(highest=Max("number", default=0))["highest"] for each in (made, given))
    return max(int(used) + 1, int(of_company(company_id).get(FIRST_NUMBER.name) or 1))


def _lock(company_id: int) -> None:
    guards.take([run_key(company_id)])
    if open_one := PaymentRun.objects.filter(company=company_id, run__status__in=Run.OPEN).first():
        raise Busy(
            f"{open_one} is still being paid, by run {open_one.run_id}. The next one waits until that has ended."
        )


def _expect_prepared(payment_run: PaymentRun) -> None:
    payment_run.refresh_from_db()
    if payment_run.status == Status.APPROVED:
        raise ApprovedAlready(f"{payment_run} has been approved already, by {payment_run.approved_by}.")
    if payment_run.status == Status.DISCARDED:
        raise Refused(f"{payment_run} has been discarded. {payment_run.note}")


def _shown(payment_run: PaymentRun) -> list[PlannedPayment]:
    return list(payment_run.payments.order_by("pk"))


def _differing(shown: Sequence[PlannedPayment], now: Plan) -> list[PlannedPayment]:
    """The payments that are in only one of the two, those that were shown first."""
    before, after = ({repr(_terms(each)): each for each in payments} for payments in (shown, now.payments))
    return [each for terms, each in (before | after).items() if (terms in before) != (terms in after)]


def _why_gone(decision: Decision) -> str:
    claim = decision.claim
    if decision.payment_approved:
        return f"{claim} has been paid by another run."
    if claim.status in (claim.Status.VOIDED, claim.Status.REPLACED) and not decision.to_remit:
        return f"{claim} has been {claim.status}."
    return f"{claim} has been held." if decision.to_remit and claim.hold else f"{claim} has been decided again."


def _has_left_the_pool(shown: Sequence[PlannedPayment], pool: set[int]) -> bool:
    pooled = [each for each in shown if each.pooled]
    ids = batched(chain.from_iterable(each.decision_ids for each in pooled), IDS_PER_UPDATE)
    left = (Decision.objects.filter(pk__in=some).exclude(group__in=pool).exists() for some in ids)
    return any(not pool.issuperset(each.settles) for each in pooled) or any(left)


def _discard(payment_runs: QuerySet[PaymentRun], note: str) -> None:
    PlannedPayment.objects.filter(payment_run__in=payment_runs).update(decision_ids=[])
    payment_runs.update(status=Status.DISCARDED, note=note)


def _commit(payment_run: PaymentRun, actor: str) -> Run:
    company = payment_run.company
    payments = list(payment_run.payments.order_by("pk").values_list("pk", "payee", "decision_ids"))
    guards.take({payee_guard(company.pk, payee) for _, payee, _ in payments})  # Examiners take these too.
    for ids in batched(sorted(chain.from_iterable(ids for _, _, ids in payments)), IDS_PER_UPDATE):
        in_list, parameter = bulk.one_of(ids)
        if len(bulk.select(_APPROVE.format(in_list=in_list), parameter)) != len(ids):
            raise Refused("Nothing was paid. One of the claims was changed at that very moment. Try again.")
    numbered = enumerate(payments, next_number(company.pk))
    bulk.update(PlannedPayment, ["number"], [(number, pk) for number, (pk, _, _) in numbered])
    title = f"{payment_run} of {company}"
    with lifecycle.starting(REMITTANCE, company, payment_run, title, actor, run_key(company.pk)) as run:
        run.counts = {WAITING: payment_run.waiting}
        payment_run.run, payment_run.status = run, Status.APPROVED
        payment_run.approved_by, payment_run.approved_at = actor, timezone.now()
        payment_run.save()
    overtaken = PaymentRun.objects.filter(company=company, status=Status.PREPARED)
    if payment_run.group_id:
        overtaken = overtaken.filter(Q(group=None) | Q(group=payment_run.group_id))
    _discard(overtaken, f"{payment_run} was approved in its place.")
    test_hooks.reach("approved")
    return run
