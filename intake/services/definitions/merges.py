"""Merging a definition's new fields into a profile, and who may."""

from dataclasses import asdict

from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Replace
from django.db.models.lookups import Exact
from django.utils import timezone

from engine.access import rights
from engine.errors import Refused
from engine.models import Company
from intake.models import IntakeProfile
from intake.models.profiles import ProfileMerge
from intake.rules.definitions.merge import Merge, merge
from intake.services.definitions.profiles import Outdated, add_version, current_of, locked, source_of

MERGE_PROFILE = "intake.merge_intakeprofile"


def _schema(version: str) -> Replace:
    """A version's schema without line ends, since an editor may add one to a schema that nobody meant to change."""
    return Replace(f"{version}__schema_xml", Value("\n"), output_field=TextField())


# The definition's checked-in record schema is not the one last merged.
BEHIND = ~Q(Exact(_schema("merged"), _schema("definition__current")))


def is_behind(profile: IntakeProfile) -> bool:
    return IntakeProfile.objects.filter(BEHIND, pk=profile.pk).exists()


def mergeable_by(user: User | AnonymousUser) -> QuerySet[IntakeProfile]:
    """The profiles that a user may merge. A right on all profiles does not count: it would span companies."""
    profiles = rights.held_by(user, [MERGE_PROFILE], IntakeProfile.objects.all())
    companies = rights.held_by(user, [rights.MERGE], Company.objects.all())
    return IntakeProfile.objects.filter(Q(pk__in=profiles) | Q(group__company__in=companies))


def may_merge(user: User | AnonymousUser, profile: IntakeProfile) -> bool:
    return mergeable_by(user).filter(pk=profile.pk).exists()


def preview(profile: IntakeProfile) -> Merge:
    base, theirs, ours = profile.merged, source_of(profile), current_of(profile)
    return merge(base.schema_xml, theirs.schema_xml, ours.schema_xml, set(profile.removed), timezone.localdate())


def state_of(profile: IntakeProfile) -> str:
    """A token for the versions that a merge's preview rests on, to detect a change before the merge."""
    return f"{profile.merged.number}-{source_of(profile).number}-{current_of(profile).number}"


@transaction.atomic
def merge_profile(profile: IntakeProfile, user: User, previewed: str | None = None) -> ProfileMerge | None:
    """Merge, or return None if there is nothing to merge. `previewed` is the `state_of` that the user was shown."""
    if not may_merge(user, profile):
        raise Refused(
            f"{user} may not merge {profile}. That takes an active user with the permission "
            f"{MERGE_PROFILE} on the profile, or {rights.MERGE} on its company."
        )
    profile = locked(profile)
    if not is_behind(profile):
        return None
    if previewed not in (None, state_of(profile)):
        raise Outdated(f"{profile} or its definition changed after the preview, so nothing was merged.")
    source, result, actor = source_of(profile), preview(profile), user.get_username()
    comment = f"Merged version {source.number} of {profile.definition}."
    version = add_version(profile, result.xml, actor, comment) if result.added else None
    profile.merged = source
    profile.save(update_fields=["merged"])
    by_hand = [asdict(difference) for difference in result.by_hand]
    return profile.merges.create(source=source, result=version, added=result.added, by_hand=by_hand, actor=actor)
