"""The engine's own tiles, notice and menu on the dashboard, and a tile for each declared trouble."""

from axes.models import AccessAttempt, AccessLog
from django.contrib.auth.models import Group, User
from django.db.models import Q
from django.http import HttpRequest

from engine.admin.access.scoping import company_ids
from engine.admin.access.who_has_access import SEE_USERS
from engine.admin.dashboard import (
    Need,
    Notice,
    Part,
    WorkList,
    add_needs,
    add_notice,
    add_to_menu,
    address_in,
    list_under,
)
from engine.admin.ledgers import rare_rows
from engine.admin.messages import INBOX_STATUSES
from engine.admin.pages import url_of
from engine.files.drops import folders
from engine.jobs import job_types
from engine.models import (
    AccessEvent,
    Alert,
    AlertRecipient,
    Company,
    DecisionTable,
    DropFolder,
    DroppedFile,
    Identity,
    InboxMessage,
    Job,
    Node,
    OutboxMessage,
    Run,
    Schedule,
    SystemSetting,
    Token,
)
from engine.monitoring import alerts, troubles
from engine.nodes import heartbeats


def _stopped_jobs(companies: list[int]) -> Q:
    return Q(pk__in=job_types.off_while_work_waits(Company.objects.filter(pk__in=companies)))


def _need(trouble: troubles.Trouble) -> Need:
    """A trouble's condition is for all companies. The tile counts only those of its rows that the user's list has."""
    return Need(
        trouble.label, trouble.tone, trouble.model, lambda _: trouble.condition(), trouble.address, trouble.permission
    )


@add_notice
def _alerts_off(request: HttpRequest) -> Notice | None:
    if not (request.user.has_perm("engine.view_alertrecipient") or request.user.has_perm("engine.view_alert")):
        return None
    if not (cause := alerts.why_off(company_ids(request))):
        return None
    if not request.user.is_superuser:
        return Notice(f"Alerts are off. {cause} A superuser can put that right.", {})
    wanted = SystemSetting.objects.get(name=alerts.WANTED.name)
    links = {"Alert recipients": address_in(AlertRecipient, ""), "Do without alerts": url_of(wanted)}
    return Notice(f"Alerts are off. {cause}", links)


add_needs(
    Need("Dead nodes", "bad", Node, lambda _: Q(pk__in=heartbeats.lost()), "?id__in={ids}", "engine.change_job"),
    Need("Jobs that are off while work waits", "bad", Job, _stopped_jobs, "", "engine.change_job"),
    Need(
        "Stalled runs", "bad", Run, rare_rows(Run, Q(status=Run.Status.STALLED)), "?status=stalled", "engine.change_run"
    ),
    Need(
        "Refused dropped files",
        "bad",
        DroppedFile,
        Q(pk__in=folders.refused_files()),
        "?status=trouble",
        "engine.change_droppedfile",
    ),
    Need(
        "Failed messages",
        "bad",
        InboxMessage,
        rare_rows(InboxMessage, INBOX_STATUSES["failed"]),
        "?status=failed",
        "engine.change_inboxmessage",
    ),
    *map(_need, troubles.declared.values()),
)
add_to_menu(DroppedFile, Run, InboxMessage, OutboxMessage)
add_to_menu(Company, DropFolder, Job, Schedule, AlertRecipient, part=Part.SET_UP)
list_under(Schedule, Job)
add_to_menu(Alert, Node, DecisionTable, SystemSetting, part=Part.SYSTEM)
add_to_menu(User, Group, part=Part.ACCESS)
add_to_menu(WorkList("Who has access", Company, "who-has-access", SEE_USERS), part=Part.ACCESS)
add_to_menu(AccessEvent, Identity, Token, AccessAttempt, AccessLog, part=Part.ACCESS)
