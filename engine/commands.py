"""What all of Sluice's management commands share."""

import pkgutil
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from django.core.management.base import BaseCommand, CommandParser
from django.db.models import Model, QuerySet

from engine.access import log
from engine.database import why_not_ready
from engine.errors import Refused
from engine.models import AccessEvent, Company
from engine.terminal import actor, checked_name, exit_statuses, json_texts


def companies_named(name: str | None) -> QuerySet[Company]:
    """The company that `--company` names, or all companies if the option is left out."""
    if name is None:
        return Company.objects.all()
    companies = Company.objects.filter(name__iexact=name.strip())
    if not companies.exists():
        raise Refused(f'There is no company "{name}".')
    return companies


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
        with exit_statuses():
            if self.needs_database and (cause := why_not_ready()):
                raise Refused(cause)
            super().execute(*args, **options)

    def say(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def print_json(self, document: object) -> None:
        for text in json_texts(document):
            self.stdout.write(text, ending="")
        self.stdout.write("")

    def exporting(self, subject: str, company: Company | int | None, *about: Model | log.Mention) -> None:
        """Call this before printing or writing personal data. `about` is whom the data is about, or its scope."""
        log.record(AccessEvent.Action.EXPORT, subject, company, actor(), about)

    def company(self, name: str | None, *, may_be_new: bool = True) -> Company:
        """The company that `--company` names, or else the only company. An empty database gets one named Default."""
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


class Subcommand(NamedTuple):
    help: str | None
    add_arguments: Callable[[ArgumentParser], None]
    run: Callable[[dict[str, Any]], None]
    needs_database: bool = True


class AppCommand(SluiceCommand):
    """An app's command. Each module of `subcommands` has its help as its docstring, `add_arguments` and `run`."""

    subcommands: ModuleType | None = None
    _only = ""  # The subcommand that was typed. The others are not imported, so that the command starts sooner.

    def run_from_argv(self, argv: list[str]) -> None:
        self._only = "".join(argv[2:3])
        if self._only not in self.offered():
            self._only = ""
        super().run_from_argv(argv)

    def offered(self) -> dict[str, Subcommand]:
        if (package := self.subcommands) is None:
            return {}
        names = [found.name for found in pkgutil.iter_modules(package.__path__) if self._only in ("", found.name)]
        return {name: self._from_module(import_module(f"{package.__name__}.{name}")) for name in names}

    def _from_module(self, module: ModuleType) -> Subcommand:
        needs_database = getattr(module, "NEEDS_DATABASE", True)
        return Subcommand(module.__doc__, module.add_arguments, partial(module.run, self), needs_database)

    def add_arguments(self, parser: CommandParser) -> None:
        choices = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
        for name, subcommand in sorted(self.offered().items()):
            subparser = choices.add_parser(name, help=subcommand.help, description=subcommand.help)
            subcommand.add_arguments(subparser)
            subparser.set_defaults(subcommand=subcommand)

    def execute(self, *args: Any, **options: Any) -> None:
        self.needs_database = options["subcommand"].needs_database
        super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        options["subcommand"].run(options)
