"""Setting up an employer on the ready-made definition, so that its first file loads with no XML typed."""

from django.db import transaction
from django.db.models import QuerySet

from engine.models import Company
from engine.terminal import checked_name
from intake.models import DefinitionType, GroupCustomer, IntakeProfile, IntakeProfileDefinition
from intake.rules.definitions.starter import STANDARD, STANDARD_NAME
from intake.services.definitions.profiles import create_profile
from intake.services.definitions.versions import define

ENROLLMENT = "Enrollment"  # The type code of the definition, and the usual name of a profile.


def standard_of(company: Company) -> QuerySet[IntakeProfileDefinition]:
    return IntakeProfileDefinition.objects.filter(company=company, name__iexact=STANDARD_NAME)


@transaction.atomic
def set_up(company: Company, number: str, employer: str, profile_name: str, actor: str) -> IntakeProfile:
    """Make a profile, and its group customer and definition unless the company has them. Those are left as they are."""
    number = checked_name(number, "group customer's number", 50)
    definition = standard_of(company).first()
    if definition is None:
        DefinitionType.objects.get_or_create(code__iexact=ENROLLMENT, defaults={"code": ENROLLMENT})
        definition = define(company, STANDARD_NAME, ENROLLMENT, *STANDARD, actor).definition
    group, _ = GroupCustomer.objects.get_or_create(
        company=company, number__iexact=number, defaults={"number": number, "name": employer}
    )
    return create_profile(group, profile_name, definition, actor)
