"""The page of a family's accumulators, and of the entries that they add up."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from claims.admin.wording import amount
from claims.models import AccumulatorEntry, Claim
from claims.services.adjudication.reading import carried_over
from engine.admin.pages import link, render_page
from engine.errors import Refused
from intake.models import Member
from intake.services import covered
from intake.services.masking import masks_of


def member_links(request: HttpRequest, ids: Iterable[int]) -> dict[int, str]:
    members = Member.objects.filter(pk__in=set(ids))
    masks = masks_of(member.group_id for member in members)
    return {each.pk: link(request, each, masks[each.group_id].name(each.data) or each) for each in members}


def accumulators_page(request: HttpRequest, claim: Claim) -> HttpResponse:
    """A member's own accumulators move with the member to another family, while the family's stay behind."""
    if claim.household is None:
        raise Refused(f"{claim} has no member, and so no family's accumulators.")
    relatives = covered.households_of_relatives([claim.member_id or 0])
    own = (claim.member_id or 0, claim.household)
    household = carried_over([own], relatives).get(own, claim.household)
    members = {*relatives, *AccumulatorEntry.objects.filter(household=household).values_list("member", flat=True)}
    entries = AccumulatorEntry.objects.filter(Q(household=household) | Q(member__in=members))
    carried = carried_over(entries.values_list("member", "household"), relatives)
    by_plan = defaultdict(list)
    for entry in entries.select_related("claim").order_by("-year", "pk"):
        entry.household = carried.get((entry.member_id, entry.household), entry.household)
        by_plan[entry.year, entry.plan.casefold()].append(entry)
    names = member_links(request, members)
    plans = [_plan(request, some, household, names) for some in by_plan.values()]
    return render_page(
        request, "admin/claims/claim/accumulators.html", claim, title="The family's accumulators", plans=plans
    )


def _plan(
    request: HttpRequest, entries: list[AccumulatorEntry], household: int, names: dict[int, str]
) -> dict[str, Any]:
    own = {pk: [entry for entry in entries if entry.member_id == pk] for pk in names}
    return {
        "title": f"{entries[0].plan} in {entries[0].year}",
        "members": [_sums(some) | {"name": names[pk]} for pk, some in own.items() if some],
        "family": _sums([entry for entry in entries if entry.household == household]),
        "entries": [
            _sums([entry])
            | {
                "claim": link(request, entry.claim),
                "name": names[entry.member_id],
                "is_reversal": min(entry.deductible, entry.out_of_pocket) < 0,
                "elsewhere": entry.household != household,
            }
            for entry in entries
        ],
    }


def _sums(entries: Sequence[AccumulatorEntry]) -> dict[str, Any]:
    return {
        "deductible": amount(sum(entry.deductible for entry in entries)),
        "out_of_pocket": amount(sum(entry.out_of_pocket for entry in entries)),
    }
