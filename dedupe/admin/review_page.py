"""A unit's review page. Its script posts the same form as its buttons do, and is answered in JSON."""

from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string

from dedupe.admin.items import ItemTable, comparison, matched_items
from dedupe.models import Hit, Unit
from dedupe.services import review
from engine.admin.access.refusals import Lacks
from engine.admin.confirming import Question, ask_first
from engine.admin.pages import render_page
from engine.errors import Refused

TEMPLATES = "admin/dedupe/unit"
HITS_PER_PAGE = 25


class ReviewPage:
    def __init__(self, request: HttpRequest, unit: Unit) -> None:
        self.request = request
        self.user = cast(User, request.user)  # The admin lets no anonymous user this far.
        self.unit = unit
        self.may_review = review.may_review(self.user, unit)

    def show(self, revealed: bool, **context: Any) -> HttpResponse:
        tally = review.tally(self.unit)
        hits = self.unit.hits.select_related("item").order_by("number")
        start = _number(self.request.GET["at"]) if "at" in self.request.GET else tally.first_left or 0
        number = self.request.GET.get("page") or hits.filter(number__lt=start).count() // HITS_PER_PAGE + 1
        page = Paginator(hits, HITS_PER_PAGE).get_page(number)
        matched = matched_items(page)
        table = ItemTable(self.unit.namespace, [*(hit.item for hit in page), *matched.values()], revealed)
        return render_page(
            self.request,
            f"{TEMPLATES}/review.html",
            self.unit,
            title="Review",
            tally=tally,
            hindrance=review.hindrance(self.unit, tally.left, self.user),
            longest_note=review.LONGEST_NOTE,
            page=page,
            table=table,
            comparisons=[comparison(hit, matched, table) for hit in page],
            may_decide=self.may_review and self.unit.status == Unit.Status.IN_REVIEW,
            revealed=revealed,
            **context,
        )

    def act(self) -> HttpResponse:
        if not self.may_review:
            raise Lacks("dedupe.review_unit")
        verb, _, target = self.request.POST.get("action", "").partition(" ")
        decided, refusal = 0, ""
        try:
            if verb == "finish":
                seen = _number(self.request.POST.get("seen", ""))
                if asking := self._ask_to_finish(seen):
                    return asking
                review.finish(self.unit, seen, self.user)
            elif target == "rest" and (asking := self._ask_to_decide_rest(_decision(verb))):
                return asking
            else:
                decided = self._decide(_decision(verb), target)
        except Refused as error:
            refusal = str(error)
        self.unit = Unit.objects.filter(pk=self.unit.pk).first() or self.unit
        is_over = self.unit.status != Unit.Status.IN_REVIEW
        by_script = self.request.headers.get("Accept") == "application/json"
        if by_script and not is_over:
            return JsonResponse({"refusal": refusal, "decided": decided, **self._news(target)})
        if refusal:
            messages.error(self.request, refusal)
        else:
            done = (
                f"Finished the review of {self.unit.name}."
                if is_over
                else f"Decided {decided:,} hit{pluralize(decided)}."
            )
            messages.success(self.request, done)
        return JsonResponse({"over": True}) if by_script else HttpResponseRedirect(self.request.get_full_path())

    def _ask_to_finish(self, seen: int) -> HttpResponse | None:
        tally = review.to_finish(self.unit, seen, self.user)
        question = Question(
            f"Finish the review of {self.unit.name}?",
            "The decisions become final, and go into the reply to the sender. This cannot be undone.",
            {"Duplicates": tally.dup, "Not duplicates": tally.nodup},
            "Finish the review",
        )
        return ask_first(self.request, self.unit, question, back=self.request.get_full_path())

    def _ask_to_decide_rest(self, decision: Hit.Decision) -> HttpResponse | None:
        left = review.tally(self.unit).left
        if not left or self.unit.status != Unit.Status.IN_REVIEW:
            return None  # Deciding is refused, with the reason.
        final = "Each decision is sent at once. This cannot be undone."
        question = Question(
            f"Decide every undecided hit of {self.unit.name}?",
            "Decisions can be changed until Finish." if self.unit.waits_for_finish else final,
            {"Undecided hits, on all pages": left, "Decision": decision.label},
            "Decide them all",
        )
        return ask_first(self.request, self.unit, question, back=self.request.get_full_path())

    def _decide(self, decision: Hit.Decision, target: str) -> int:
        form = self.request.POST
        note = form.get("note", "")
        if target == "rest":
            decided = review.decide_rest(self.unit, decision, self.user, note)
            while review.left_to_decide([self.unit]):  # Where each has its own reply, a transaction takes only some.
                decided += review.decide_rest(self.unit, decision, self.user, note)
            return decided
        numbers = form.getlist("ticked") if target == "ticked" else [target]
        versions = {_number(number): _number(form.get(f"version-{number}", "")) for number in numbers}
        return review.decide(self.unit, versions, decision, self.user, note)

    def _news(self, target: str) -> dict[str, Any]:
        hit = self.unit.hits.filter(number=_number(target)).first() if target.isdecimal() else None
        table = ItemTable(self.unit.namespace, [], revealed=False)
        context = {"hit": hit, "original": self.unit, "may_decide": True, "table": table}
        tally = review.tally(self.unit)
        return {
            "tally": tally._asdict(),
            "hindrance": review.hindrance(self.unit, tally.left, self.user),
            "heading": hit and render_to_string(f"{TEMPLATES}/decision.html", context),
        }


def _decision(verb: str) -> Hit.Decision:
    if verb not in Hit.Decision.values:
        raise BadRequest("Unknown action.")
    return Hit.Decision(verb)


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise BadRequest("Not a number.")
    return int(text)
