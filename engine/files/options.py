"""What a sender can say about a file. Each option is declared once, for commands, uploads and drop folders."""

from argparse import ArgumentParser
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from django import forms
from django.db.models import QuerySet

from engine.errors import Refused
from engine.models import Company, DropFolder
from engine.terminal import day

Companies = Collection[Company] | QuerySet[Company]
Offer = Callable[[Any], QuerySet[Any]]  # Takes a model, and gives the rows that the user may choose from.


@dataclass(frozen=True)
class Option:
    """An option of free text. Subclasses take other kinds of value."""

    name: str
    label: str
    help: str
    _: KW_ONLY
    in_folders: bool = False  # Whether a drop folder can set the option for all of its files.
    default: Any = ""
    metavar: str = "TEXT"
    longest: int = 200

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(self.flag, metavar=self.metavar, help=self.help)

    def from_arguments(self, arguments: Mapping[str, Any], companies: Companies) -> Any:
        return arguments[self.name]

    def field(self, offer: Offer) -> forms.Field:
        return forms.CharField(max_length=self.longest, **self.field_settings())

    def field_settings(self) -> dict[str, Any]:
        return {"label": self.label, "help_text": self.help, "required": False}

    def clean(self, value: Any, companies: Companies) -> Any:
        """Check a value, whichever way it came, and return the one to use. A wrong value raises Refused."""
        if isinstance(value, str) and not (value := value.strip()).isprintable():
            raise Refused(f'"{self.label}" has a character that cannot be printed. Type it again.')
        return self.default if value in (None, "") else value

    def to_folder(self, value: Any) -> Any:
        """The value as JSON, for a drop folder to keep."""
        return value

    def from_folder(self, kept: Any, folder: DropFolder) -> Any:
        return kept


@dataclass(frozen=True, kw_only=True)
class Choice(Option):
    choices: Sequence[tuple[str, Any]]
    unchosen: str = "As the file shows"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(self.flag, choices=[value for value, _ in self.choices], help=self.help)

    def field(self, offer: Offer) -> forms.Field:
        return forms.ChoiceField(choices=[("", self.unchosen), *self.choices], **self.field_settings())


@dataclass(frozen=True, kw_only=True)
class Switch(Option):
    default: Any = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(self.flag, action="store_true", help=self.help)

    def field(self, offer: Offer) -> forms.Field:
        return forms.BooleanField(initial=self.default, **self.field_settings())


@dataclass(frozen=True, kw_only=True)
class Day(Option):
    """A date that is true of one file, so not an option for drop folders."""

    default: Any = None

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(self.flag, type=day, metavar="DATE", help=self.help)

    def field(self, offer: Offer) -> forms.Field:
        return forms.DateField(
            input_formats=["%Y-%m-%d"],
            widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
            error_messages={"invalid": "This is not a date. Use a form such as 2026-01-31."},
            **self.field_settings(),
        )


def cleaned(options: Iterable[Option], values: Mapping[str, Any], companies: Companies) -> dict[str, Any]:
    """A checked value for every option, with the default for each that `values` lacks."""
    found = {option.name: option.clean(values.get(option.name), companies) for option in options}
    if unknown := values.keys() - found.keys():
        raise TypeError(f"Unknown options: {sorted(unknown)}")
    return found
