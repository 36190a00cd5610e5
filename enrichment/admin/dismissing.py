"""The page that asks why failed events are dismissed, for one event or for those chosen in the list."""

from django import forms
from django.contrib import messages
from django.db.models import Count, QuerySet, Sum
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize

from engine.admin.access.refusals import require
from engine.admin.confirming import Question, ask_first
from enrichment.models import Event
from enrichment.services import dismissing

CAUSES_SHOWN = 10
LONGEST_CAUSE = 300
EFFECT = (
    "These are the commonest causes, each with its number of events. A dismissed event gives no output, and no longer"
    " counts as failed. It is kept, and you can undo this from its page or the list."
)


class ReasonForm(forms.Form):
    reason = forms.CharField(label="Why", max_length=200, widget=forms.TextInput({"size": 60, "autofocus": True}))


def in_number(count: int) -> str:
    return f"{count:,} event{pluralize(count)}"


def dismiss_page(request: HttpRequest, events: QuerySet[Event], back: str) -> HttpResponse:
    """Ask for the reason, then dismiss. An event that failed after the question was asked is not dismissed unseen."""
    require(request, "enrichment.change_event")
    failed = events.filter(status=Event.Status.FAILED).order_by()
    found = failed.aggregate(count=Count("pk"), ids=Sum("pk"))
    if not found["count"]:
        messages.error(request, "Nothing was dismissed: only failed events can be.")
        return HttpResponseRedirect(back)
    causes = failed.annotate(why=Left("cause", LONGEST_CAUSE)).values_list("why").annotate(count=Count("pk"))
    commonest = {why.removesuffix("."): count for why, count in causes.order_by("-count", "why")[:CAUSES_SHOWN]}
    question = Question(f"Dismiss {in_number(found['count'])}?", EFFECT, commonest, "Dismiss", state=found["ids"])
    form = ReasonForm(request.POST if "reason" in request.POST else None)
    if asking := ask_first(request, Event, question, back, form=form):
        return asking
    count = dismissing.dismiss(failed, request.user.get_username(), form.cleaned_data["reason"])
    messages.success(request, f"Dismissed {in_number(count)}.")
    return HttpResponseRedirect(back)
