"""Making profiles, and changing their record schemas."""

from datetime import date

from django.core.exceptions import ValidationError
from django.db import transaction

from engine.errors import Refused
from intake.models import GroupCustomer, IntakeProfile, IntakeProfileDefinition, ProfileVersion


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
