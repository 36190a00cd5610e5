"""A payment run's amounts: in all, by group customer, and a page of its payments."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest

from claims.admin.payments.wording import PER_PAGE, payee_of, whose_money
from claims.models import Claim, Decision, PaymentRun, PlannedPayment
from engine.admin.ledgers import rare_rows
from engine.admin.pages import link
from engine.admin.typed import search_text, whole_number
from formats.money import amount
from intake.models import GroupCustomer

_SUMS = {
    "advices": Count("pk"),
    "payments": Count("pk", filter=Q(paid__gt=0)),
    "decisions": Sum("claims", default=0),
    "cents": Sum("paid", default=0),
}


def size_of(payment_run: PaymentRun) -> dict[str, Any]:
    """What the run pays, in all and for each group customer. Payments that were called off are in neither."""
    payments = payment_run.payments.filter(called_off=False)
    by_group = payments.values("group", "pooled")
    sums: list[Any] = list(by_group.annotate(**_SUMS).order_by("pooled", "group__number"))
    names = GroupCustomer.objects.in_bulk([each["group"] for each in sums if each["group"]])
    owed = _owed(payments)
    groups = [
        _in_words(each, *owed.get((each["group"], each["pooled"]), (0, 0)))
        | {"name": whose_money(names.get(each["group"]), each["pooled"]), "key": _key(each["group"], each["pooled"])}
        for each in sums
    ]
    in_all = {name: sum(each[name] for each in sums) for name in _SUMS}
    before, after = (sum(each[side] for each in owed.values()) for side in (0, 1))
    return {"groups": groups, "size": _in_words(in_all, before, after)}


def would_differ(payment_run: PaymentRun) -> int:
    """How many of the run's claims are listed for an examiner, since they would now be decided differently."""
    listed = Claim.objects.filter(rare_rows(Claim, Q(difference__isnull=False)))
    waiting = dict(Decision.objects.filter(claim__in=listed, to_remit=True).values_list("pk", "claim"))
    planned = payment_run.payments.values_list("decision_ids", flat=True) if waiting else []
    return len({waiting[pk] for ids in planned for pk in ids if pk in waiting})


def _owed(payments: QuerySet[PlannedPayment]) -> dict[tuple[int | None, bool], tuple[int, int]]:
    """What payees owe before the run and after it. A debt that passes through several 835s of the run counts once."""
    rows = payments.filter(Q(brought_forward__gt=0) | Q(carried_forward__gt=0)).order_by("pk")
    debts: dict[tuple[Any, ...], tuple[int, int]] = {}
    for *debt, before, after in rows.values_list(
        "group", "pooled", "payee", "tax_id", "brought_forward", "carried_forward"
    ):
        debts[tuple(debt)] = debts.get(tuple(debt), (before, 0))[0], after
    owed: dict[tuple[int | None, bool], tuple[int, int]] = {}
    for (group, pooled, *_), (before, after) in debts.items():
        so_far = owed.get((group, pooled), (0, 0))
        owed[group, pooled] = so_far[0] + before, so_far[1] + after
    return owed


def _in_words(sums: Any, before: int, after: int) -> dict[str, Any]:
    cents = {"total": sums["cents"] + before - after, "brought": before, "paid": sums["cents"], "carried": after}
    return {**sums, **{name: amount(value) for name, value in cents.items()}, "leaves_debt": after > 0}


def _key(group_id: int | None, pooled: bool) -> str:
    return str(group_id or ("pooled" if pooled else "none"))


def payments_page(request: HttpRequest, payment_run: PaymentRun) -> dict[str, Any]:
    """The payments that the address asks for, by group customer and payee."""
    payments = payment_run.payments.select_related("group").defer("decision_ids", "owed", "settles")
    chosen, sought = request.GET.get("group", ""), search_text(request.GET.get("q"))
    if chosen in ("pooled", "none"):
        payments = payments.filter(group=None, pooled=chosen == "pooled")
    elif (group := whole_number(chosen)) is not None:
        payments = payments.filter(group=group)
    if sought:
        payments = payments.filter(Q(payee_name__icontains=sought) | Q(npi=sought))
    in_order = payments.order_by("pooled", "group__number", "payee_name", "pk")
    page = Paginator(in_order, PER_PAGE).get_page(request.GET.get("page"))
    numbers = [each.number for each in page if each.number]
    made = {each.number: each for each in payment_run.remittances.filter(number__in=numbers)}
    rows = [
        {
            "payment": each,
            "payee": payee_of(each),
            "group": whose_money(each.group, each.pooled),
            "remittance": each.number in made and link(request, made[each.number], f"Payment {each.number}"),
            "amounts": map(amount, (each.total, each.brought_forward, each.paid, each.carried_forward)),
        }
        for each in page
    ]
    return {"page": page, "rows": rows, "chosen": chosen, "sought": sought}
