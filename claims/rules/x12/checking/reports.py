"""Faults as the commands print them."""

from typing import Any

from claims.rules.x12.values import Fault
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
