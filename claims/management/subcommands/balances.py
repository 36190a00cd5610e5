"""Loads opening balances: what members had used of their deductibles and maximums before their group joined."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from claims.services.accumulators import opening
from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.models import Company
from engine.terminal import actor, add_json, open_input
from formats.tables.reader import MOST_BYTES


def add_arguments(parser: ArgumentParser) -> None:
    columns = "member, plan, date, deductible and out_of_pocket, and perhaps group and paid"
    parser.add_argument("file", type=Path, metavar="FILE", help=f"a CSV or Excel table of {columns}")
    parser.add_argument("--company", metavar="NAME", help="needed if there are several")
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    if not Company.objects.exists():
        raise Refused("There are no members yet. Load the enrollment and the plans first.")
    company = command.company(options["company"], may_be_new=False)
    with open_input(options["file"]) as stream:
        table = opening.read_balances(company, options["file"].name, stream.read(MOST_BYTES + 1))
    loaded = opening.load_balances(company, table.file, list(table.balances.values()), actor())
    for note in table.notes:
        command.say(note)
    command.say(f"Loaded the opening balances of {company}. {loaded.summary}")
    if loaded.warning:
        command.say(loaded.warning)
    if options["json"]:
        command.print_json(loaded.counts | {"claims_that_would_change": loaded.claims, "notes": table.notes})
