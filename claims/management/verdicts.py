"""How `check` and `load` print what they found. The totals may be complete only once the faults have been read."""

import json
import sys
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

from claims.rules.x12.checking.reports import error_json, in_words
from claims.rules.x12.checking.whole_file import Faults, Totals
from engine.terminal import json_texts
from formats.money import dollars

IN_MEMORY = 1 << 20


def print_words(faults: Faults, totals: Totals, name: str) -> None:
    for fault, claim in faults:
        print(f"{name}, {in_words(fault, claim)}")
    print(
        f"{name}: claims {totals.claims:,}, accepted {totals.accepted:,}, rejected {totals.rejected:,}; "
        f"service lines {totals.service_lines:,}, charged {dollars(totals.charged)}."
    )


def print_json(faults: Faults, totals: Totals, **first: object) -> None:
    with SpooledTemporaryFile(IN_MEMORY, "w+") as errors, SpooledTemporaryFile(IN_MEMORY, "w+") as warnings:
        for fault, claim in faults:
            (warnings if fault["warning"] else errors).write(json.dumps(error_json(fault, claim)) + "\n")
        document = {
            **first,
            "claims": totals.claims,
            "accepted": totals.accepted,
            "rejected": totals.rejected,
            "charged": dollars(totals.charged),
            "service_lines": totals.service_lines,
            "errors": _items(errors),
            "warnings": _items(warnings),
        }
        sys.stdout.writelines(json_texts(document))
        print()


def _items(spool: IO[str]) -> Iterator[object]:
    spool.seek(0)
    return map(json.loads, spool)
