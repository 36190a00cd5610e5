"""The admin's pages for events: the list, and one event with its inputs and output."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from engine.admin.access.scoping import choices_for
from engine.admin.confirming import Question, ask_first
from engine.admin.ledgers import LedgerWithPages
from engine.admin.pages import badge, link, list_url, render_page, url_of
from engine.errors import Refused
from engine.models import OutboxMessage
from enrichment.admin.dismissing import dismiss_page, in_number
from enrichment.admin.display import indented, status_badge
from enrichment.models import ConfigurationRecord, Event, Stream
from enrichment.rules.configuration.reader import if_valid
from enrichment.rules.documents import load_json
from enrichment.rules.errors import EventError
from enrichment.rules.events import read_event
from enrichment.services.dismissing import undo
from enrichment.services.receiving import UNSENT, replay

LONG_TEXTS = ("body", "inputs", "output")
OTHERS_SHOWN = 50
BY_STREAM = Q(stream__in=Stream.objects.all())  # True of all events. Their index by status begins with the stream.


class TypeFilter(admin.SimpleListFilter):
    """Offers the types that have a mapping, since finding all the stored ones would read every event."""

    title = parameter_name = "type"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        records = ConfigurationRecord.objects.filter(stream__in=choices_for(request, Stream))
        newer = ConfigurationRecord.objects.filter(stream=OuterRef("stream"), number__gt=OuterRef("number"))
        types = {self.value() or ""}
        for text in records.exclude(Exists(newer)).values_list("text", flat=True):
            if configuration := if_valid(text):
                types.update(configuration.payloads)
        return [(name, _short(name)) for name in sorted(types) if name]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Event]) -> QuerySet[Event]:
        return queryset.filter(type=self.value()) if self.value() else queryset


@admin.register(Event)
class EventAdmin(LedgerWithPages[Event]):
    actions = ["replay_selected", "dismiss_selected", "undo_selected"]  # type: ignore[assignment]
    company_path = "stream__company"
    list_display = ["event", "state", "kind", "change_request", "short_cause", "stream", "received_at"]
    list_filter = ["status", "stream", TypeFilter]
    list_select_related = ()  # With a join, SQLite would sort all the streams' events to show the newest.
    search_fields = ["dcr"]
    search_help_text = "The whole id of a data change request (DCR) or of an SQS message, or an event's number."

    class Media:
        css = {"all": ["enrichment/enrichment.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return super().get_queryset(request).filter(BY_STREAM).defer(*LONG_TEXTS)

    def prepare_rows(self, request: HttpRequest, rows: list[Event]) -> None:
        prefetch_related_objects(rows, "stream")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Event], search_term: str
    ) -> tuple[QuerySet[Event], bool]:
        if not (term := search_term.strip()):
            return queryset, False
        indexed = Q(dcr__in=[term, f"changeRequests/{term}"])
        if term.isdecimal() and len(term) < 19:
            indexed |= Q(pk=int(term))
        found = queryset.filter(indexed)
        return found if found.exists() else queryset.filter(message_id=term), False

    def event(self, event: Event) -> str:
        return str(event)

    @admin.display(description="status")
    def state(self, event: Event) -> str:
        return status_badge(event)

    @admin.display(description="type")
    def kind(self, event: Event) -> str:
        return _short(event.type)

    @admin.display(description="DCR", ordering="dcr")
    def change_request(self, event: Event) -> str:
        return event.dcr.removeprefix("changeRequests/")

    @admin.display(description="cause")
    def short_cause(self, event: Event) -> str:
        return Truncator(event.cause).chars(120)

    @admin.action(description="Replay the selected events", permissions=["change"])
    def replay_selected(self, request: HttpRequest, events: QuerySet[Event]) -> HttpResponse | None:
        unsent = events.filter(status__in=UNSENT).aggregate(count=Count("pk"), last=Max("pk"))
        effect = "Each is enriched again, and its output is sent. An output cannot be called back."
        question = Question(
            "Replay the events?", effect, {"Failed or skipped events": unsent["count"]}, "Replay", state=unsent["last"]
        )
        if unsent["count"] > 1 and (asking := ask_first(request, Event, question)):
            return asking
        try:
            runs = replay(Event.objects.filter(pk__in=events.values("pk")), request.user.get_username())
        except Refused as refusal:
            messages.error(request, str(refusal))
            return None
        for run in runs:
            messages.success(request, format_html("Replaying in {}.", link(request, run, f"run {run.pk}")))
        return None

    @admin.action(description="Dismiss the selected failed events", permissions=["change"])
    def dismiss_selected(self, request: HttpRequest, events: QuerySet[Event]) -> HttpResponse:
        return dismiss_page(request, events, request.get_full_path())

    @admin.action(description="Undo the dismissal of the selected events", permissions=["change"])
    def undo_selected(self, request: HttpRequest, events: QuerySet[Event]) -> None:
        try:
            count = undo(events, request.user.get_username())
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            messages.success(request, f"Brought back {in_number(count)}, as failed.")

    def dismiss_view(self, request: HttpRequest, event: Event) -> HttpResponse:
        return dismiss_page(request, Event.objects.filter(pk=event.pk), url_of(event))

    def get_urls(self) -> list[URLPattern]:
        again = self.button_url("replay", _replay_one, "enrichment.change_event", "Queued the event again.")
        back = self.button_url("undismiss", _undo_one, "enrichment.change_event", "The event counts as failed again.")
        return [again, back, self.object_url("dismiss", require_POST(self.dismiss_view)), *super().get_urls()]

    def page(self, request: HttpRequest, event: Event) -> HttpResponse:
        event.refresh_from_db(fields=LONG_TEXTS)
        sees_stream = self.admin_site.get_model_admin(Stream).has_view_permission(request)
        return render_page(
            request,
            "admin/enrichment/event/page.html",
            event,
            status=status_badge(event),
            facts=_facts(request, event, sees_stream),
            body=_readable(event.body),
            inputs={name: indented(value) for name, value in load_json(event.inputs or "{}").items()},
            output=event.output and indented(load_json(event.output)),
            sending=event.reply and _sending(request, event.reply),
            replayable=event.status in UNSENT,
            dismissals=event.dismissals.order_by("-pk"),
            try_url=sees_stream and f"{url_of(event.stream)}?event={event.pk}#trial",
            others=[(other, status_badge(other)) for other in _others(event)],
            others_url=list_url(request, Event, stream__id__exact=event.stream_id, q=event.dcr),
            refreshes=event.status in Event.OPEN,
        )


def _short(event_type: str) -> str:
    return event_type.removeprefix("CHANGE_REQUEST_")


def _replay_one(event: Event, actor: str) -> None:
    replay(Event.objects.filter(pk=event.pk), actor)


def _undo_one(event: Event, actor: str) -> None:
    undo(Event.objects.filter(pk=event.pk), actor)


def _readable(body: str) -> str:
    try:
        return indented(read_event(body).document)
    except EventError:
        return body


def _facts(request: HttpRequest, event: Event, sees_stream: bool) -> dict[str, object]:
    version: object = event.version
    if event.version and sees_stream:
        history = url_of(event.stream, "history")
        version = format_html('<a href="{}?new={}">{}</a>', history, event.version.number, event.version)
    return {
        "Stream": link(request, event.stream),
        "Type": event.type
        and format_html('<a href="{}">{}</a>', list_url(request, Event, type=event.type), event.type),
        "Change request (DCR)": event.dcr,
        "SQS message id": event.message_id,
        "Received": event.received_at,
        "Configuration": version,
        "Run": link(request, event.run, f"Run {event.run_id}"),
    }


def _sending(request: HttpRequest, reply: OutboxMessage) -> dict[str, object]:
    state = badge("done", "Sent") if reply.sent_at else badge("kept", "Not sent")
    if reply.due:
        state = badge("failed", "Failing") if reply.error else badge("waiting", "Not yet sent")
    return {"badge": state, "link": link(request, reply, f"Reply {reply.pk}")}


def _others(event: Event) -> QuerySet[Event]:
    same = Event.objects.filter(stream=event.stream_id, dcr=event.dcr) if event.dcr else Event.objects.none()
    return same.exclude(pk=event.pk).defer(*LONG_TEXTS).order_by("-pk")[:OTHERS_SHOWN]
