import pkgutil
from importlib import import_module
from typing import Any

from django.core.management.base import CommandParser

from engine.commands import SluiceCommand
from intake.management import subcommands


class Command(SluiceCommand):
    help = "Describes enrollment files and loads them."

    def add_arguments(self, parser: CommandParser) -> None:
        choices = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
        for found in pkgutil.iter_modules(subcommands.__path__):
            module = import_module(f"{subcommands.__name__}.{found.name}")
            subparser = choices.add_parser(found.name, help=module.__doc__, description=module.__doc__)
            module.add_arguments(subparser)
            subparser.set_defaults(subcommand=module.run)

    def handle(self, *args: Any, **options: Any) -> None:
        options["subcommand"](self, options)
