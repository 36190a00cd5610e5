"""How `check` and `load` print what they found. The totals may be complete only once the faults have been read."""

import json
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

from claims.rules.reports import error_json, in_words
from claims.rules.whole_file import Faults, Totals
from engine.commands import SluiceCommand
from formats.money import dollars

IN_MEMORY = 1 << 20


def print_words(command: SluiceCommand, faults: Faults, totals: Totals, name: str) -> None:
    for fault, claim in faults:
        command.stdout.write(f"{name}, {in_words(fault, claim)}")
    command.stdout.write(
        f"{name}: claims {totals.claims:,}, accepted {totals.accepted:,}, rejected {totals.rejected:,}; "
        f"service lines {totals.service_lines:,}, charged {dollars(totals.charged)}."
    )


def print_json(command: SluiceCommand, faults: Faults, totals: Totals, **first: object) -> None:
    with SpooledTemporaryFile(IN_MEMORY, "w+") as errors, SpooledTemporaryFile(IN_MEMORY, "w+") as warnings:
        for fault, claim in faults:
            (warnings if fault["warning"] else errors).write(json.dumps(error_json(fault, claim)) + "\n")
        command.print_json(
            {
                **first,
                "claims": totals.claims,
                "accepted": totals.accepted,
                "rejected": totals.rejected,
                "charged": dollars(totals.charged),
                "service_lines": totals.service_lines,
                "errors": _items(errors),
                "warnings": _items(warnings),
            }
        )


def _items(spool: IO[str]) -> Iterator[object]:
    spool.seek(0)
    return map(json.loads, spool)
