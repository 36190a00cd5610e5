"""The pages on which staff correct a member's id, merge two members, and find the pairs to merge."""

from itertools import islice
from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern

from engine.admin.access.refusals import require, require_to
from engine.admin.access.revealing import MaskedPages
from engine.admin.access.scoping import choices_for
from engine.admin.pages import link, render_page, url_of
from engine.admin.typed import search_text, whole_number
from engine.errors import Refused
from intake.admin.member_data import described, sections
from intake.models import GroupCustomer, Member
from intake.services import identity
from intake.services.likely_pairs import likely_pairs
from intake.services.masking import Mask, mask_of, masks_of

CORRECT = "intake.correct_member"
MOST_LISTED = 200


class IdentityPages(MaskedPages[Member]):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.page_url("pairs", self.pairs_view),
            self.object_url("correct_id", self.correct_id_view),
            self.object_url("merge", self.merge_view),
            *super().get_urls(),
        ]

    def correct_id_view(self, request: HttpRequest, member: Member) -> HttpResponse:
        """Ask for the id, then preview, then correct. The id is posted, so that it stays out of the address."""
        require(request, CORRECT)
        text, mask = search_text(request.POST.get("number")), mask_of(member.group_id)
        context: dict[str, Any] = {"member": _summary(request, member, mask), "number": text}
        try:
            if text and "seen" in request.POST:
                identity.correct_id(member, text, request.user.get_username(), seen=request.POST["seen"])
                return self._done(request, member, "The id was corrected.")
            if text:
                context |= _preview(request, identity.propose_id(member, text), mask)
        except Refused as refusal:
            context["error"] = str(refusal)
        return render_page(request, "admin/intake/member/correct_id.html", member, title="Correct the id", **context)

    def merge_view(self, request: HttpRequest, kept: Member) -> HttpResponse:
        """Pick the duplicate, then preview, then merge."""
        require(request, CORRECT)
        mask, chosen = mask_of(kept.group_id), request.GET.get("duplicate", "")
        others = Member.objects.filter(group=kept.group_id, active=True).exclude(pk=kept.pk)
        duplicate = others.filter(pk=pk).first() if (pk := whole_number(chosen)) else None
        context: dict[str, Any] = {"kept": _summary(request, kept, mask)}
        if duplicate is None:
            if text := search_text(request.POST.get("number")):
                others = others.filter(pk__in=[each.pk for each in identity.having_id(kept.group_id, text)])
            else:
                others = others.filter(Q(family=kept.family_id) | Q(search_name=kept.search_name, search_name__gt=""))
            context["others"] = [_summary(request, each, mask) for each in others.order_by("pk")[:MOST_LISTED]]
            context["searched"] = bool(text)
            context["error"] = chosen and "That member cannot be merged into this one, or has been merged already."
            return render_page(request, "admin/intake/member/merge_choice.html", kept, title="Merge", **context)
        try:
            if "seen" in request.POST:
                identity.merge(kept, duplicate, request.user.get_username(), seen=request.POST["seen"])
                return self._done(request, kept, f"{duplicate} was merged into this member.")
            proposal = identity.propose_merge(kept, duplicate)
            context |= _preview(request, proposal, mask) | {"consequences": identity.consequences(kept, duplicate)}
            context["sections"] = sections(proposal.changes[0].after, mask)
        except Refused as refusal:
            context["error"] = str(refusal)
        context["duplicate"] = _summary(request, duplicate, mask)
        return render_page(request, "admin/intake/member/merge.html", kept, title="Merge", **context)

    def pairs_view(self, request: HttpRequest) -> HttpResponse:
        require_to(request, "view", self.model)
        groups = choices_for(request, GroupCustomer).values_list("pk", flat=True)
        found = list(islice(likely_pairs(groups), MOST_LISTED + 1))
        members = Member.objects.select_related("group").in_bulk({pk for pair in found for pk in pair})
        masks = masks_of(member.group_id for member in members.values())
        shown = {pk: _summary(request, member, masks[member.group_id]) for pk, member in members.items()}
        return render_page(
            request,
            "admin/intake/member/pairs.html",
            Member,
            title="Likely pairs",
            pairs=[(shown[one], shown[other]) for one, other in found[:MOST_LISTED]],
            has_more=len(found) > MOST_LISTED,
        )

    def _done(self, request: HttpRequest, member: Member, summary: str) -> HttpResponse:
        self.log_change(request, member, summary)
        messages.success(request, summary)
        return HttpResponseRedirect(url_of(member))


def _summary(request: HttpRequest, member: Member, mask: Mask) -> dict[str, Any]:
    return {
        "pk": member.pk,
        "link": link(request, member, f"{mask.name(member.data)} ({member})".strip()),
        "number": mask.id_ending(member.number),
        "born": mask.birth_year(member.data),
        "unmasked_birth_date": mask.meanings.read(member.data)[0],  # To compare, and never to show.
        "role": "Subscriber" if member.is_subscriber else "Dependent",
        "family": member.family_id,
        "group": member.group,
    }


def _preview(request: HttpRequest, proposal: identity.Proposal, mask: Mask) -> dict[str, Any]:
    return {
        "seen": proposal.versions,
        "changes": [
            described(change, mask) | {"member": _summary(request, change.member, mask)}
            for change in proposal.changes
            if change.active
        ],
    }
