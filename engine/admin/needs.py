"""The engine's own tiles on the dashboard."""

from django.db.models import Q

from engine.admin.dashboard import Need, add_needs
from engine.admin.ledgers import rare_rows
from engine.admin.mail import INBOX_STATUSES, OUTBOX_STATUSES
from engine.files.drops import folders
from engine.models import Company, DropFolder, InboxMessage, Node, OutboxMessage, Run, Schedule
from engine.nodes import heartbeats


@add_needs
def _needs() -> list[Need]:
    lost = list(heartbeats.lost().values_list("pk", flat=True))
    troubled = folders.troubles(Company.objects.all())
    failing_replies = rare_rows(OutboxMessage, OUTBOX_STATUSES["failing"])
    failed_schedules = Q(outcome=Schedule.Outcome.FAILED, enabled=True)
    return [
        Need("Dead nodes", "bad", Node, Q(pk__in=lost), f"?id__in={','.join(map(str, [0, *lost]))}"),
        Need("Stalled runs", "bad", Run, rare_rows(Run, Q(status=Run.Status.STALLED)), "?status=stalled"),
        Need("Drop folders in trouble", "bad", DropFolder, Q(pk__in=troubled), "?status=trouble"),
        Need(
            "Failed messages", "bad", InboxMessage, rare_rows(InboxMessage, INBOX_STATUSES["failed"]), "?status=failed"
        ),
        Need("Failing replies", "bad", OutboxMessage, failing_replies, "?status=failing"),
        Need("Failed schedules", "bad", Schedule, failed_schedules, "?outcome__exact=failed&enabled__exact=1"),
    ]
