"""Makes a profile for a group customer from a definition, or changes its settings."""

from argparse import ArgumentParser, BooleanOptionalAction, _ArgumentGroup
from typing import Any

from django.db import transaction

from engine.commands import SluiceCommand, companies_named
from engine.errors import Refused
from engine.terminal import actor, checked_name, day, whole_number
from formats.values import Invalid
from intake.models import DateOrder, GroupCustomer, IntakeProfile, IntakeProfileDefinition
from intake.rules.definitions.plan_lists import split_lists
from intake.services.definitions import ignoring
from intake.services.definitions.profiles import SETTINGS, change_settings, create_profile, find_group, find_profile


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the profile's name, as files give it")
    parser.add_argument("--definition", metavar="NAME", help="the definition to copy, needed for a new profile")
    parser.add_argument("--group", required=True, metavar="NUMBER", help="the group customer, created if it is new")
    parser.add_argument("--company", help="needed if several companies have a definition of that name")
    parser.add_argument("--effective-from", type=day, metavar="DATE", help="the profile's first day")
    parser.add_argument("--effective-to", type=day, metavar="DATE", help="the profile's last day")
    _add_settings(parser.add_argument_group("settings, which also change an existing profile"))


def _add_settings(group: _ArgumentGroup) -> None:
    group.add_argument("--full-by-default", action=BooleanOptionalAction, help="files are full unless they say not")
    group.add_argument("--verify-replaces", action=BooleanOptionalAction, help="apply an 834 whose BGN08 is 4")
    group.add_argument(
        "--replacing-plans",
        action="append",
        metavar="PLAN,PLAN",
        help='plans that replace each other; give it once for each of the profile\'s lists, or "" for none',
    )
    group.add_argument("--age-limit", type=whole_number(0, 120), metavar="N", help="the age at which children leave")
    group.add_argument("--date-order", choices=[*DateOrder.values, "none"], help="for ambiguous spreadsheet dates")
    group.add_argument(
        "--subscriber-above", action=BooleanOptionalAction, help="a dependent belongs to the subscriber above"
    )
    for option, what in (("--ignore", "that is harmless"), ("--heed", "that is no longer to be ignored")):
        group.add_argument(
            option, action="append", default=[], metavar="NAME", help=f"a column or XML header part {what}"
        )
    percent, count = whole_number(0, 100), whole_number(0, 2**31 - 1)
    for name, what in (("ending", "covered members would lose coverage"), ("rejected", "records are rejected")):
        group.add_argument(f"--{name}-percent", type=percent, metavar="N", help=f"hold a file if over N%% of {what}")
        group.add_argument(f"--{name}-least", type=count, metavar="N", help="and at least N of them")


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    name = checked_name(options["name"], "profile's name", 100)
    number = checked_name(options["group"], "group customer's number", 50)
    if options["definition"] is None:
        _change(command, _existing(name, number, options["company"]), options)
        return
    definition = _find_definition(options["definition"], options["company"])
    with transaction.atomic():
        group, new_group = GroupCustomer.objects.get_or_create(
            company=definition.company, number__iexact=number, defaults={"number": number}
        )
        if existing := group.profiles.filter(name__iexact=name).first():
            _check_definition(existing, definition)
            _change(command, existing, options)
            return
        profile = create_profile(group, name, definition, actor(), options["effective_from"], options["effective_to"])
        _save_settings(profile, options)
    if new_group:
        command.say(f"Created the group customer {group} of {definition.company}.")
    command.say(f"Created the profile {profile} from version {profile.merged.number} of {definition}.")


def _existing(name: str, number: str, company: str | None) -> IntakeProfile:
    try:
        return find_profile(name, find_group(number, companies_named(company)))
    except Refused as refusal:
        raise Refused(f"{refusal} A new profile needs --definition.") from None


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: options[name] for name in SETTINGS if options[name] is not None}
    if given.get("date_order") == "none":
        given["date_order"] = ""
    if "replacing_plans" in given:
        try:
            given["replacing_plans"] = split_lists("\n".join(given["replacing_plans"]))
        except Invalid as error:
            raise Refused(str(error)) from None
    return given


def _save_settings(profile: IntakeProfile, options: dict[str, Any]) -> list[str]:
    """Save the settings that were given, and return the names of those that changed."""
    changed, ignored = list(change_settings(profile, _settings(options))), ignoring.ignored_by(profile.pk)
    ignoring.change(profile.pk, options["ignore"], options["heed"])
    return changed if ignoring.ignored_by(profile.pk) == ignored else [*changed, "what it ignores"]


def _check_definition(profile: IntakeProfile, definition: IntakeProfileDefinition) -> None:
    if profile.definition != definition:
        raise Refused(
            f"The profile {profile} already exists, made from the definition {profile.definition}. "
            "A profile's definition cannot change: choose another name."
        )


def _change(command: SluiceCommand, profile: IntakeProfile, options: dict[str, Any]) -> None:
    if changed := _save_settings(profile, options):
        command.say(f"Changed the profile {profile}: {', '.join(changed).replace('_', ' ')}.")
    else:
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
