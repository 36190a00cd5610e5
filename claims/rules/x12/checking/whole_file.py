"""A whole file's faults and totals: as `sluice claims check` finds them in one process, and as commands print them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from claims.rules.x12.checking.checker import check
from claims.rules.x12.splitting.splitter import split
from claims.rules.x12.values import Fault, Interchange, TransactionSet, is_rejected
from formats.blocks import no_tick
from formats.money import dollars
from formats.quoting import printable

CLAIMS_PER_RANGE = 500

Faults = Iterator[tuple[Fault, str | None]]  # Each with the CLM01 of the claim that it affects, if any.


@dataclass
class Totals:
    claims: int = 0
    rejected: int = 0
    charged: int = 0
    service_lines: int = 0
    errors: bool = False

    @property
    def accepted(self) -> int:
        return self.claims - self.rejected


def faults_of(stream: BinaryIO, totals: Totals) -> Faults:
    """A file's faults. An unreadable file is refused at once. `totals` is complete once all have been read."""
    return _noting_errors(_in_file(stream, split(stream, CLAIMS_PER_RANGE, no_tick), totals), totals)


def _noting_errors(faults: Faults, totals: Totals) -> Faults:
    for fault, claim in faults:
        totals.errors = totals.errors or not fault["warning"]
        yield fault, claim


def _in_file(stream: BinaryIO, interchanges: list[Interchange], totals: Totals) -> Faults:
    for interchange, groups in interchanges:
        yield from _unless_claimed(interchange["faults"], [each for group in groups for each in group.sets])
        for group, sets in groups:
            yield from _unless_claimed(group["faults"], sets)
            for each in sets:
                yield from _unless_claimed(each.envelope["faults"], [each])
                yield from _in_set(stream, each, interchange["faults"] + group["faults"], totals)


def _unless_claimed(faults: list[Fault], sets: list[TransactionSet]) -> Faults:
    if not any(claim_range.claims for each in sets for claim_range in each.claim_ranges):
        yield from ((fault, None) for fault in faults)


def _in_set(stream: BinaryIO, transaction_set: TransactionSet, outer: list[Fault], totals: Totals) -> Faults:
    for claim_range in transaction_set.claim_ranges:
        claims, loose = check(stream, claim_range.place, outer + transaction_set.envelope["faults"])
        totals.claims += len(claims)
        for claim in claims:
            totals.charged += claim.charged
            totals.service_lines += claim.service_lines
            if claim.faults:
                totals.rejected += is_rejected(claim.faults)
                yield from ((fault, claim.control) for fault in claim.faults)
        yield from ((fault, None) for fault in loose)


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
