"""A profile's History tab: its versions, its merges, and the changes on its General tab."""

from typing import Any

from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from engine.admin.editors import render_diff
from intake.admin.definitions.profile_tabs import render_tab
from intake.models import IntakeProfile, ProfileVersion
from intake.models.profiles import ProfileMerge

PER_PAGE = 20


def history_view(request: HttpRequest, profile: IntakeProfile) -> HttpResponse:
    logged = LogEntry.objects.filter(
        content_type=ContentType.objects.get_for_model(profile), object_id=str(profile.pk), action_flag=CHANGE
    )
    events: list[ProfileVersion | ProfileMerge | LogEntry] = [
        *profile.versions.defer("schema_xml"),
        *profile.merges.filter(result=None),
        *logged.exclude(change_message="[]"),
    ]
    events.sort(key=lambda event: event.action_time if isinstance(event, LogEntry) else event.at, reverse=True)
    page = Paginator(events, PER_PAGE).get_page(request.GET.get("page"))
    return render_tab(request, profile, "history", "history", page=page, entries=[_entry(profile, e) for e in page])


def _entry(profile: IntakeProfile, event: ProfileVersion | ProfileMerge | LogEntry) -> dict[str, Any]:
    if isinstance(event, LogEntry):
        return {"at": event.action_time, "actor": event.user, "what": event.get_change_message()}
    entry = {"at": event.at, "actor": event.actor}
    if isinstance(event, ProfileMerge):
        what = f"Merged version {event.source.number} of {profile.definition}, which added nothing."
        return entry | {"what": what, "merge": event}
    before = profile.versions.filter(number=event.number - 1).first()
    diff = render_diff(before.schema_xml, event.schema_xml) if before else ""
    return entry | {
        "what": event.comment,
        "version": event.number,
        "merge": getattr(event, "merge", None),
        "diff": diff,
    }
