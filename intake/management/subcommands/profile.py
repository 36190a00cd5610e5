"""Makes a profile for a group customer from a definition."""

from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from engine.commands import SluiceCommand
from engine.companies import companies_named
from engine.errors import Refused
from engine.terminal import actor, checked_name, day
from intake.models import GroupCustomer, IntakeProfile, IntakeProfileDefinition
from intake.services.profiles import create_profile


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the profile's name, as files give it")
    parser.add_argument("--definition", required=True, metavar="NAME", help="the definition to copy")
    parser.add_argument("--group", required=True, metavar="NUMBER", help="the group customer, created if it is new")
    parser.add_argument("--company", help="needed if several companies have a definition of that name")
    parser.add_argument("--effective-from", type=day, metavar="DATE", help="the profile's first day")
    parser.add_argument("--effective-to", type=day, metavar="DATE", help="the profile's last day")


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    name = checked_name(options["name"], "profile's name", 100)
    number = checked_name(options["group"], "group customer's number", 50)
    definition = _find_definition(options["definition"], options["company"])
    with transaction.atomic():
        group, new_group = GroupCustomer.objects.get_or_create(
            company=definition.company, number__iexact=number, defaults={"number": number}
        )
        if existing := group.profiles.filter(name__iexact=name).first():
            _leave(command, existing, definition, options)
            return
        profile = create_profile(group, name, definition, actor(), options["effective_from"], options["effective_to"])
    if new_group:
        command.say(f"Created the group customer {group} of {definition.company}.")
    command.say(f"Created the profile {profile} from version {profile.merged.number} of {definition}.")


def _leave(
    command: SluiceCommand, profile: IntakeProfile, definition: IntakeProfileDefinition, options: dict[str, Any]
) -> None:
    if profile.definition != definition:
        raise Refused(
            f"The profile {profile} already exists, made from the definition {profile.definition}. "
            "A profile's definition cannot change: choose another name."
        )
    command.say(f"The profile {profile} already exists. Nothing was changed.")
    if any(options[day] not in (None, getattr(profile, day)) for day in ("effective_from", "effective_to")):
        command.say("It has other effective dates. Change them on its page in the admin.")


def _find_definition(name: str, company: str | None) -> IntakeProfileDefinition:
    definitions = IntakeProfileDefinition.objects.filter(company__in=companies_named(company))
    found = list(definitions.filter(name__iexact=name.strip()).select_related("company"))
    if not found:
        known = ", ".join(sorted(set(definitions.values_list("name", flat=True)))) or "none"
        raise Refused(f'There is no definition "{name}". There are: {known}. `sluice intake define` makes one.')
    if len(found) > 1:
        owners = ", ".join(sorted(definition.company.name for definition in found))
        raise Refused(f"Several companies have a definition {name}: {owners}. Say which, with --company.")
    return found[0]
