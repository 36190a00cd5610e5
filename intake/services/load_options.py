"""What a sender can say about an enrollment file."""

from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from django import forms

from engine.errors import Refused
from engine.files.options import Choice, Companies, Day, Offer, Option, Switch
from engine.models import DropFolder
from intake.models import DateOrder, IntakeProfile
from intake.services.definitions.profiles import find_group, find_profile


class ProfileField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.group.company}: {obj}"


class Profile(Option):
    """A drop-down in forms. On the command line, a profile is known by its name and its group customer's number."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--group", metavar="NUMBER", help="The profile's group customer.")
        parser.set_defaults(usage_error=parser.error)

    def from_arguments(self, arguments: Mapping[str, Any], companies: Companies) -> IntakeProfile | None:
        name, group = arguments["profile"], arguments["group"]
        if (name is None) != (group is None):
            arguments["usage_error"]("--profile and --group go together")
        return None if name is None else find_profile(name, find_group(group, companies))

    def field(self, offer: Offer) -> forms.Field:
        profiles = offer(IntakeProfile).select_related("group__company")
        profiles = profiles.order_by("group__company__name", "group__number", "name")
        return ProfileField(profiles, empty_label="As the file says", **self.field_settings())

    def clean(self, value: Any, companies: Companies) -> Any:
        if value and value.group.company not in companies:
            raise Refused(f"The profile belongs to {value.group.company}, not to {', '.join(map(str, companies))}.")
        return value

    def to_folder(self, value: Any) -> Any:
        return value.pk

    def from_folder(self, kept: Any, folder: DropFolder) -> IntakeProfile:
        if profile := IntakeProfile.objects.filter(pk=kept, group__company=folder.company_id).first():
            return profile
        raise Refused("The folder's profile is gone from its company. Choose another on the folder's page.")


class FullOrChanges(Option):
    """True for a full file, False for a changes file, and None to go by the file or its profile."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        either = parser.add_mutually_exclusive_group()
        either.add_argument("--full", action="store_true", default=None, help=self.help)
        text = "The file has only changes, whatever the file or its profile says."
        either.add_argument("--changes", dest="full", action="store_false", default=None, help=text)

    def field(self, offer: Offer) -> forms.Field:
        choices = [("", "As the file or profile says"), ("full", "Full"), ("changes", "Changes")]
        return forms.TypedChoiceField(
            choices=choices, coerce=lambda choice: choice == "full", empty_value=None, **self.field_settings()
        )


DATE_ORDER = Choice(
    "date_order",
    "Order of dates",
    "For a spreadsheet with dates such as 03/04/2026.",
    choices=DateOrder.choices,
    unchosen="As the file or profile says",
)
OPTIONS = [
    Profile(
        "profile",
        "Profile",
        "Needed for an 834 or a spreadsheet. An XML file names its own.",
        default=None,
        metavar="NAME",
        in_folders=True,
    ),
    FullOrChanges(
        "full", "Full file", "A full file is the whole roster: coverage that it leaves out ends.", default=None
    ),
    Day("as_of", "As of", "Coverage that a full file leaves out ends on the day before."),
    DATE_ORDER,
    Switch(
        "independent",
        "Independent",
        "The file starts at once, beside other files, and its records do not depend on each other.",
    ),
    Switch("dry_run", "Dry run", "Previews every record's outcome and changes no member, until the file is released."),
]
