"""The inbox and the outbox. A message's body can hold sensitive values, so it is downloaded and never shown."""

from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.template.defaultfilters import filesizeformat
from django.urls import URLPattern
from django.utils.text import Truncator

from engine.access import log, rights
from engine.access.lacking import SUPERUSER
from engine.admin.access.refusals import require
from engine.admin.confirming import Question
from engine.admin.files.downloads import attachment
from engine.admin.files.file_filters import status_filter
from engine.admin.ledgers import LedgerWithPages, rare_rows
from engine.admin.pages import badge, link, render_page
from engine.messages import inbox, outbox
from engine.models import AccessEvent, InboxMessage, OutboxMessage, Run
from engine.runs.progress import shown_status

Message = TypeVar("Message", InboxMessage, OutboxMessage)

# The same rows as inbox.FAILED, written as two conditions that each have an index.
_FAILED = rare_rows(InboxMessage, Q(error__gt="")) | Q(run__in=Run.objects.filter(status=Run.Status.REFUSED))
INBOX_STATUSES = {"failed": _FAILED & Q(dismissed_by=""), "dismissed": _FAILED & ~Q(dismissed_by="")} | {
    status: Q(run__status=status) for status in ("running", "stalled", "completed", "cancelled")
}
OUTBOX_STATUSES = {
    "due": Q(due=True),
    "failing": Q(error__gt="", due=True),
    "unsent": outbox.UNSENT,
    "sent": Q(due=False, sent_at__isnull=False),
    "kept": Q(due=False, sent_at=None),
}


class MessageAdmin(LedgerWithPages[Message]):
    company_path = "company"

    def get_urls(self) -> list[URLPattern]:
        return [self.object_url("download", self.download_view), *super().get_urls()]

    def may_download(self, request: HttpRequest, message: Message) -> bool:
        return (
            rights.holds(request.user, rights.REVEAL, message.company) if message.company else request.user.is_superuser
        )

    def download_view(self, request: HttpRequest, message: Message) -> StreamingHttpResponse:
        require(request, rights.REVEAL if message.company else SUPERUSER, on=message.company)
        log.record(AccessEvent.Action.DOWNLOAD, log.name_of(message), message.company, request.user.get_username())
        return attachment(message.stored, f"{self.opts.model_name}-{message.pk}.bin")

    def render(self, request: HttpRequest, message: Message, **context: Any) -> HttpResponse:
        context |= {"headers": sorted(message.headers.items()), "may_download": self.may_download(request, message)}
        return render_page(request, f"admin/engine/{self.opts.model_name}/page.html", message, **context)


@admin.register(InboxMessage)
class InboxAdmin(MessageAdmin[InboxMessage]):
    list_display = ["message", "state", "cause", "company", "received_at"]
    list_filter = [status_filter(INBOX_STATUSES), "company"]
    list_select_related = ["company", "run"]
    search_fields = ["source", "run__title"]

    def message(self, message: InboxMessage) -> str:
        return str(message)

    @admin.display(description="status")
    def state(self, message: InboxMessage) -> str:
        if message.run is None or message.run.status == Run.Status.REFUSED:
            return badge("dismissed", "Failed, dismissed") if message.dismissed_by else badge("refused", "Failed")
        return badge(shown_status(message.run))

    def cause(self, message: InboxMessage) -> str:
        return Truncator(_cause(message).partition("\n")[0]).chars(160)

    def get_urls(self) -> list[URLPattern]:
        replay = self.button_url(
            "replay", inbox.replay, "engine.change_inboxmessage", "Replayed the message.", _before_replay
        )
        dismiss = self.button_url("dismiss", inbox.dismiss, "engine.change_inboxmessage", "Dismissed the failure.")
        undo = self.button_url("undismiss", inbox.undo_dismissal, "engine.change_inboxmessage", "Undid the dismissal.")
        return [replay, dismiss, undo, *super().get_urls()]

    def page(self, request: HttpRequest, message: InboxMessage) -> HttpResponse:
        cause, run = _cause(message), message.run
        return self.render(
            request,
            message,
            status=self.state(message),
            cause=cause,
            replayable=cause and not message.flaw,
            run=run and link(request, run),
            refreshes=run and run.status == Run.Status.RUNNING,
        )


def _before_replay(message: InboxMessage) -> Question | None:
    if message.flaw or not _cause(message):
        return None
    effect = "The message is worked as if it had just arrived, and its sender gets a reply. This cannot be undone."
    sizes = {"From": message.source, "Size": filesizeformat(message.stored.size)}
    return Question(f"Replay {message}?", effect, sizes, "Replay the message", state=message.run_id)


def _before_sending(message: OutboxMessage) -> Question | None:
    if message.due or not message.sent_at:
        return None
    effect = "The receiver gets a second copy, with the same id as the first. This cannot be undone."
    return Question(
        f"Send {message} again?",
        effect,
        {"Size": filesizeformat(message.stored.size)},
        "Send again",
        state=message.sent_at,
    )


def _cause(message: InboxMessage) -> str:
    return message.run.message if message.run and message.run.status == Run.Status.REFUSED else message.error


@admin.register(OutboxMessage)
class OutboxAdmin(MessageAdmin[OutboxMessage]):
    list_display = ["reply", "state", "error", "company", "made_at", "sent_at"]
    list_filter = [status_filter(OUTBOX_STATUSES), "company"]
    list_select_related = ["company"]
    lookups = ("channel",)
    search_fields = ["title"]

    def reply(self, message: OutboxMessage) -> str:
        return str(message)

    @admin.display(description="status")
    def state(self, message: OutboxMessage) -> str:
        if message.due:
            return badge("refused", "Failing") if message.error else badge("waiting", "Due")
        return badge("done", "Sent") if message.sent_at else badge("kept")

    def get_urls(self) -> list[URLPattern]:
        again = self.button_url(
            "send", outbox.send_again, "engine.change_outboxmessage", "Queued the reply.", _before_sending
        )
        stop = self.button_url("stop", outbox.stop_trying, "engine.change_outboxmessage", "Stopped trying to send it.")
        return [again, stop, *super().get_urls()]

    def page(self, request: HttpRequest, message: OutboxMessage) -> HttpResponse:
        return self.render(request, message, status=self.state(message), stable_id=outbox.stable_id(message))
