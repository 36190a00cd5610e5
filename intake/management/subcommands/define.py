"""Makes a definition, or checks in a new version of one."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.models import Company
from engine.terminal import actor, read_text
from intake.models import DefinitionVersion
from intake.rules.definitions import Texts
from intake.rules.definitions.starter import STANDARD, STANDARD_NAME
from intake.services.definitions.versions import TABS, Mistaken, check_new, define


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--company", help="created if it is new")
    parser.add_argument("--type", required=True, metavar="CODE", help="a definition type code, such as Enrollment")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--schema", type=Path, metavar="FILE", help="the record schema")
    source.add_argument("--standard", action="store_true", help=f'take the texts of "{STANDARD_NAME}"')
    parser.add_argument("--file", type=Path, metavar="FILE", help="the File definition (default: the current one)")
    parser.add_argument("--record", type=Path, metavar="FILE", help="the Record definition (default: the current one)")


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    given: dict[str, str] = STANDARD._asdict() if options["standard"] else {}
    given |= {text: read_text(options[text]) for text in TABS if options[text]}
    name, type_code = options["name"], options["type"]
    try:
        with transaction.atomic():
            if _is_new(options["company"]):  # Refuse before saying that it was created.
                check_new(name, type_code, Texts(*(given.get(text, "") for text in TABS)))
            company = command.company(options["company"])
            versions = DefinitionVersion.objects.filter(definition__company=company)
            earlier = set(versions.values_list("pk", flat=True))
            version = define(company, name, type_code, given["schema"], given.get("file"), given.get("record"), actor())
    except Mistaken as error:
        sources = {text: str(options[text] or f"The current {tab} definition") for text, tab in TABS.items()}
        raise Refused(f"{error.listed(sources)}\nNothing was checked in.") from error
    label = f"{version.definition} ({version.definition.type})"
    if version.pk in earlier:
        command.say(f"Version {version.number} of {label} has the same content, so no new version was made.")
    else:
        command.say(f"Checked in version {version.number} of {label}.")


def _is_new(company: str | None) -> bool:
    return not (Company.objects.filter(name__iexact=company.strip()) if company else Company.objects).exists()
