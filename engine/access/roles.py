"""The ready-made groups as people know them. Their permissions are given by a migration of `sluice`."""

from collections import defaultdict
from typing import NamedTuple

from django.contrib.auth.models import Permission

from engine.access.rights import MERGE, REVEAL


class Role(NamedTuple):
    work: str
    right: str = ""  # A right on the company, besides access, without which a part of the work cannot be done.
    purpose: str = ""  # That part of the work.


ROLES = {
    "Intake operator": Role(
        "Uploads and releases files, matches columns, fixes records and members' ids, and retries what failed.",
        REVEAL,
        "download rejected records, acknowledgments and who was covered",
    ),
    "Configurer": Role(
        "Sets up employers, plans, fees, providers, namespaces, streams, drop folders and schedules.",
        MERGE,
        "merge a changed definition into its profiles",
    ),
    "Claims examiner": Role(
        "Decides pended claims, and prepares payment runs.",
        REVEAL,
        "read the member id on a claim, and print explanations of benefits",
    ),
    "Finance": Role(
        "Approves payment runs, and sends their 835s.",
        REVEAL,
        "download 835s and explanations of benefits",
    ),
    "Member service": Role(
        "Finds a member, and sees coverage, claims and accumulators. Changes nothing.",
        REVEAL,
        "confirm who is calling, and print explanations of benefits",
    ),
    "Duplicate reviewer": Role("Decides which payments are duplicates.", REVEAL, "compare masked account numbers"),
    "Analyst": Role("Imports meter readings, schedules their analysis, and decides findings."),
    "Auditor": Role("Sees all work and set-up, who has access, and the access log. Changes nothing."),
}


def groups_by_permission() -> dict[str, list[str]]:
    """The ready-made groups that have each permission. The name of any other group may tell of another company."""
    held = Permission.objects.filter(group__name__in=ROLES).order_by("group__name")
    groups = defaultdict(list)
    for app, codename, group in held.values_list("content_type__app_label", "codename", "group__name"):
        groups[f"{app}.{codename}"].append(group)
    return dict(groups)
