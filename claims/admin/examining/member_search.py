"""The page on which an examiner finds a claim's member. A search is posted, to keep member ids out of URLs."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from claims.admin.row_contents import contents
from claims.admin.wording import coverage_in_words
from claims.models import Claim
from engine.admin.access.refusals import require
from engine.admin.pages import link, render_page
from engine.admin.typed import search_text
from intake.models import GroupCustomer, Member
from intake.rules.members.ids import canonical_id
from intake.rules.schema import Meaning
from intake.services import covered
from intake.services.masking import masks_of
from intake.services.member_search import named

MOST_FOUND = 25


def members_page(request: HttpRequest, claim: Claim) -> HttpResponse:
    require(request, "claims.change_claim")
    text = search_text(request.POST.get("q"))
    ids = _by_id(claim, text or claim.insured) or _by_name(claim, text)
    parties = contents(claim.row, revealed=False)["parties"]
    return render_page(
        request,
        "admin/claims/claim/members.html",
        claim,
        title="Pick the member",
        parties={name: parties[name] for name in ("Patient", "Subscriber")},
        searched=bool(text),
        seen=request.POST.get("seen", claim.sequence),
        members=_described(request, claim, ids[:MOST_FOUND], canonical_id(text or claim.insured)),
        has_more=len(ids) > MOST_FOUND,
    )


def _by_id(claim: Claim, text: str) -> list[int]:
    return [person.id for family in covered.families_named(claim.company_id, [text])[text] for person in family]


def _by_name(claim: Claim, text: str) -> list[int]:
    groups = list(GroupCustomer.objects.filter(company=claim.company_id).values_list("pk", flat=True))
    found = named(Member.objects.filter(group__in=groups, active=True), text)
    return list(found.values_list("pk", flat=True)[: MOST_FOUND + 1])


def _described(request: HttpRequest, claim: Claim, ids: list[int], sought: str) -> list[dict[str, Any]]:
    members = Member.objects.filter(pk__in=ids).select_related("group").order_by("search_name", "pk")
    masks, people = masks_of(member.group_id for member in members), covered.people(ids)
    return [
        {
            "pk": member.pk,
            "name": (name := mask.name(member.data) or str(member)),
            "link": link(request, member, name),
            "number": mask.id(member.number),
            "has_id": member.number == sought,
            "born": mask.meant(Meaning.BIRTH_DATE, member.data),
            "born_alike": bool(claim.birth_date) and claim.birth_date == people[member.pk].birth_date,
            "relationship": mask.meant(Meaning.RELATIONSHIP, member.data),
            "group": member.group,
            "coverage": coverage_in_words(people[member.pk].coverage, mask),
        }
        for member in members
        for mask in [masks[member.group_id]]
    ]
