"""Finding and making profiles, and changing their settings and record schemas."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from engine.errors import Refused, Unsaid
from engine.files.options import Companies
from formats.values import Invalid
from intake.models import DefinitionVersion, GroupCustomer, IntakeProfile, IntakeProfileDefinition, ProfileVersion
from intake.rules.definitions import read_schema
from intake.rules.definitions.outline import paths_of
from intake.rules.definitions.plan_lists import checked_lists
from intake.services.definitions.layouts import schema_of

THRESHOLDS = ["ending_percent", "ending_least", "rejected_percent", "rejected_least"]
SETTINGS = [
    "full_by_default",
    "verify_replaces",
    "replacing_plans",
    "date_order",
    "subscriber_above",
    "age_limit",
    *THRESHOLDS,
]


class Outdated(Refused):
    """The request was made from a version that is no longer the current one."""


@transaction.atomic
def create_profile(
    group: GroupCustomer,
    name: str,
    definition: IntakeProfileDefinition,
    actor: str,
    effective_from: date | None = None,
    effective_to: date | None = None,
) -> IntakeProfile:
    source = IntakeProfileDefinition.objects.get(pk=definition.pk).current
    if source is None:
        raise Refused(f"The definition {definition} has no checked-in version yet. Check it in first.")
    profile = IntakeProfile(
        group=group,
        name=name.strip(),
        definition=definition,
        effective_from=effective_from,
        effective_to=effective_to,
        merged=source,
    )
    try:
        profile.full_clean(exclude=["current", "removed"])
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    profile.save()
    profile.current = ProfileVersion.objects.create(
        profile=profile,
        number=1,
        schema_xml=source.schema_xml,
        comment=f"Made from version {source.number} of {definition}.",
        actor=actor,
    )
    profile.save(update_fields=["current"])
    return profile


def current_of(profile: IntakeProfile) -> ProfileVersion:
    assert profile.current is not None, "A profile is made with its first version."
    return profile.current


def source_of(profile: IntakeProfile) -> DefinitionVersion:
    """The newest checked-in version of the profile's definition."""
    return profile.definition.current or profile.merged


@transaction.atomic
def change_settings(profile: IntakeProfile, settings: Mapping[str, Any]) -> list[str]:
    """Save a profile's settings, and return the names of those that changed."""
    profile, wanted = locked(profile), dict(settings)
    if "replacing_plans" in wanted:
        schema = schema_of(current_of(profile))
        try:
            wanted["replacing_plans"] = checked_lists(wanted["replacing_plans"], schema)
        except Invalid as error:
            raise Refused(str(error)) from None
    changes = {name: value for name, value in wanted.items() if getattr(profile, name) != value}
    IntakeProfile.objects.filter(pk=profile.pk).update(**changes)
    return list(changes)


@transaction.atomic
def edit_schema(profile: IntakeProfile, xml: str, seen: int, actor: str, comment: str) -> ProfileVersion | None:
    """Save an edit of version `seen` as a new version, or return None if nothing changed. Raises DefinitionError."""
    profile = locked(profile)
    current = current_of(profile)
    if current.number != seen:
        raise Outdated(f"{current.actor} saved version {current.number} while you were editing, so nothing was saved.")
    if xml.strip().splitlines() == current.schema_xml.strip().splitlines():
        return None
    return add_version(profile, xml, actor, comment)


def locked(profile: IntakeProfile) -> IntakeProfile:
    """The profile as it is now, and as it stays until the transaction ends. Loads may still refer to it meanwhile."""
    return IntakeProfile.objects.select_for_update(no_key=True).get(pk=profile.pk)


def add_version(profile: IntakeProfile, xml: str, actor: str, comment: str) -> ProfileVersion:
    """Make `xml` the profile's current record schema. The profile must be `locked`."""
    read_schema(xml, timezone.localdate())
    before = current_of(profile)
    profile.removed = sorted((set(profile.removed) | paths_of(before.schema_xml)) - paths_of(xml))
    version = profile.versions.create(number=before.number + 1, schema_xml=xml, comment=comment, actor=actor)
    profile.current = version
    profile.save(update_fields=["current", "removed"])
    return version


def find_group(number: str, companies: Companies) -> GroupCustomer:
    groups = GroupCustomer.objects.filter(company__in=companies, number__iexact=number.strip())
    found = list(groups.select_related("company"))
    if not found:
        raise Refused(f'There is no group customer "{number}".')
    if len(found) > 1:
        owners = ", ".join(sorted(group.company.name for group in found))
        raise Unsaid(f"Several companies have a group customer {number}: {owners}. Say which is meant.", "company")
    return found[0]


def find_profile(name: str, group: GroupCustomer) -> IntakeProfile:
    profile = group.profiles.filter(name__iexact=name.strip()).first()
    if profile is None:
        known = ", ".join(group.profiles.order_by("name").values_list("name", flat=True)) or "none"
        raise Refused(f'Group customer {group.number} has no profile "{name}". It has: {known}.')
    return profile
