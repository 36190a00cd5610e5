"""What all of Sluice's commands share: exit statuses, JSON, and the choice of company."""

import getpass
import json
import pkgutil
import sys
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, _ActionsContainer
from collections.abc import Callable, Iterator
from datetime import date
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

from django.core.management.base import BaseCommand, CommandParser

from engine.companies import companies_named
from engine.database import unreadiness
from engine.errors import Interrupted, Refused
from engine.models import Company
from formats.errors import FormatError
from formats.text import decode
from formats.xml import MAX_CHARACTERS

REFUSED = 1
NEEDS_ATTENTION = 3
INTERRUPTED = 130


class SluiceCommand(BaseCommand):
    requires_system_checks = []
    needs_database = True
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> None:
        try:
            if self.needs_database and (cause := unreadiness()):
                raise Refused(cause)
            super().execute(*args, **options)
        except (Refused, FormatError) as error:
            self.say(str(error))
            sys.exit(REFUSED)
        except (Interrupted, KeyboardInterrupt) as error:
            self.say(str(error) or "Stopped.")
            sys.exit(INTERRUPTED)

    def say(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def print_json(self, document: object) -> None:
        """An iterator in it is written as a list, item by item, so that it need not fit in memory."""
        for text in _json_texts(document):
            self.stdout.write(text, ending="")
        self.stdout.write("")

    def company(self, name: str | None, *, may_be_new: bool = True) -> Company:
        """That of `--company`. With no company at all, and no name, it is a new one named Default."""
        if name is not None and not may_be_new:
            return companies_named(name).get()
        if name is None:
            companies = list(Company.objects.all())
            if len(companies) > 1:
                raise Refused(f"Say which company with --company: {', '.join(map(str, companies))}.")
            if companies:
                return companies[0]
            name = "Default"
        name = checked_name(name, "company's name", 100)
        company, created = Company.objects.get_or_create(name__iexact=name, defaults={"name": name})
        if created:
            self.say(f"Created the company {company}.")
        return company


class AppCommand(SluiceCommand):
    """Each module of `subcommands` is one, with its help as its docstring, `add_arguments` and `run`."""

    subcommands: ModuleType

    def add_arguments(self, parser: CommandParser) -> None:
        choices = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
        for found in pkgutil.iter_modules(self.subcommands.__path__):
            module = import_module(f"{self.subcommands.__name__}.{found.name}")
            subparser = choices.add_parser(found.name, help=module.__doc__, description=module.__doc__)
            module.add_arguments(subparser)
            subparser.set_defaults(subcommand=module)

    def execute(self, *args: Any, **options: Any) -> None:
        self.needs_database = getattr(options["subcommand"], "NEEDS_DATABASE", True)
        super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        options["subcommand"].run(self, options)


def _json_texts(value: object) -> Iterator[str]:
    if isinstance(value, Iterator):
        yield "["
        for place, item in enumerate(value):
            yield f"{',' if place else ''}\n {json.dumps(item)}"
        yield "]"
    elif isinstance(value, dict):
        yield "{"
        for place, (key, item) in enumerate(value.items()):
            yield f"{', ' if place else ''}{json.dumps(key)}: "
            yield from _json_texts(item)
        yield "}"
    else:
        yield json.dumps(value)


def checked_name(text: str, what: str, longest: int) -> str:
    text = text.strip()
    if not (0 < len(text) <= longest and text.isprintable()):
        raise Refused(f"The {what} must have 1 to {longest} printable characters.")
    return text


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text} is not a date. Use a form such as 2026-01-31.") from None


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_file_id(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=whole_number(0, 2**63 - 1), metavar="FILE_ID")


def add_no_wait(parser: _ActionsContainer) -> None:
    parser.add_argument("--no-wait", action="store_true", help="only queue the work, for a node to do")


def actor() -> str:
    """Who is running this command, for logs."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):  # A container's user may have no name.
        return "command line"


def make_folder(path: Path | None) -> None:
    """For output, before any work is done."""
    try:
        if path:
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise Refused(f"{path} cannot be written in: {error.strerror}.") from error


def open_input(path: Path) -> BinaryIO:
    try:
        stream = path.open("rb")
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from error
    if not stream.seekable():
        stream.close()
        raise Refused(f"{path} is a pipe. Save it as a file first.")
    return stream


def read_text(path: Path) -> str:
    """A definition that someone has typed."""
    most_bytes = 4 * MAX_CHARACTERS
    with open_input(path) as stream:
        data = stream.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise Refused(f"{path} has more than {MAX_CHARACTERS:,} characters, the limit of a definition.")
    try:
        return decode(data)
    except FormatError as error:
        raise Refused(f"{path}: {error}") from error
