"""Faults as the commands print them."""

from collections.abc import Iterator
from typing import Any

from claims.rules.x12.checking.whole_file import Faults, Totals
from claims.rules.x12.values import Fault
from formats.money import dollars
from formats.quoting import printable


def error_json(fault: Fault, claim: str | None) -> dict[str, Any]:
    return {
        "segment": fault["position"],
        "line": fault["line"],
        "claim": claim,
        "element": fault["element"] or fault["tag"],
        "message": fault["message"],
    }


def in_words(fault: Fault, claim: str | None) -> str:
    where = f"line {fault['line']}, segment {fault['position']}" + ("" if claim is None else f", claim {claim}")
    line = f"{where}: {'warning: ' if fault['warning'] else ''}{fault['message']}"
    return printable(line, None)  # A file must not steer a terminal.


def outcome_lines(faults: Faults, totals: Totals, name: str) -> Iterator[str]:
    """A line for each fault of the named file, then the totals, which may be complete only once the faults are read."""
    for fault, claim in faults:
        yield f"{name}, {in_words(fault, claim)}"
    yield (
        f"{name}: claims {totals.claims:,}, accepted {totals.accepted:,}, rejected {totals.rejected:,}; "
        f"service lines {totals.service_lines:,}, charged {dollars(totals.charged)}."
    )


def outcome_json(totals: Totals, errors: Iterator[object], warnings: Iterator[object]) -> dict[str, Any]:
    return {
        "claims": totals.claims,
        "accepted": totals.accepted,
        "rejected": totals.rejected,
        "charged": dollars(totals.charged),
        "service_lines": totals.service_lines,
        "errors": errors,
        "warnings": warnings,
    }
