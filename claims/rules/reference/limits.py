"""The columns of reference tables that pricing does not apply. A value that could change a price refuses the load."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from claims.rules.adjudication.screening.line_rules import MOST_UNITS, NEUTRAL_MODIFIERS
from formats.tables.reader import Row, Table, folded
from formats.values import Invalid, yes_or_no

Cells = Mapping[str, str]

_NOTE_WORDS = {"name", "names", "description", "desc", "note", "notes", "comment", "comments", "readme"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Default(NamedTuple):
    """What Sluice does in place of applying a column. A cell passes if it is empty, or `is_said_by` finds it agrees."""

    instead: str
    is_said_by: Callable[[str, Cells], object] = lambda text, row: False


def _spelled(pattern: str) -> Callable[[str, Cells], object]:
    return lambda text, row: re.fullmatch(pattern, text, re.IGNORECASE)


def _is_yes(text: str, row: Cells) -> bool:
    with suppress(Invalid):
        return yes_or_no(text)
    return False


def _is_usual_limit(text: str, row: Cells) -> object:
    return re.fullmatch(rf"{MOST_UNITS}(\.0+)?", text) and re.fullmatch(r"[0-9]{5}(\.0)?", row["code"])


def _is_full_price(text: str, row: Cells) -> object:
    modifier = row["modifier"].upper().removesuffix(".0")
    return modifier in NEUTRAL_MODIFIERS and re.fullmatch(r"100([.,]0+)? ?%?", text)


_NETWORK = Default("every claim is priced as in network", _spelled("in([-_ ]network)?"))
_CONTRACT = Default("every provider is paid by the general fees")
UNAPPLIED = {
    "plans": {
        "network": _NETWORK,
        "family_out_of_pocket_max": Default("a family has no out-of-pocket maximum"),
        "annual_max": Default("a plan has no annual maximum"),
        "year_start_month": Default("a plan year starts in January", _spelled(r"0?1(\.0)?|jan(uary)?")),
    },
    "benefits": {
        "network": _NETWORK,
        "modifier": Default("a benefit holds for any modifier"),
        "covered": Default("every benefit's range is covered", _is_yes),
        "visits_per_year": Default("visits have no limit"),
    },
    "fees": {
        "contract": _CONTRACT,
        "modifier": Default("a code has one fee for a date"),
        "base_units": Default("a fee is for one unit"),
        "max_units": Default("a fee has no limit of its own", _is_usual_limit),
    },
    "providers": {
        "contract": _CONTRACT,
        "percent_of_charges": _CONTRACT,
    },
    "modifiers": {"percent": Default("a modifier that can change a price pends its claim", _is_full_price)},
}


def is_a_note(label: str) -> bool:
    """Whether a heading or a file's name says that it is a name, a description or a note."""
    return any(word.lower() in _NOTE_WORDS for word in _WORD.findall(label))


def unknown_headings(table: Table, columns: list[str]) -> list[str]:
    """The unknown headings that may change a price. "Contract name" is one, unless the table has a contract column."""
    absent = {folded(column) for column in columns if column not in table.headings}

    def subject(heading: str) -> str:
        return "".join(word for word in map(str.lower, _WORD.findall(heading)) if word not in _NOTE_WORDS)

    return [heading for heading in table.ignored if not is_a_note(heading) or subject(heading) in absent]


def unapplied_values(name: str, table: Table) -> Iterator[tuple[str, list[Row], str]]:
    """Each column that asks for what Sluice does not do, with those rows and what Sluice does instead."""
    for column, default in UNAPPLIED.get(name, {}).items():
        filled = (row for row in table.rows if row.cells[column])
        if rows := [row for row in filled if not default.is_said_by(row.cells[column], row.cells)]:
            yield column, rows, default.instead
