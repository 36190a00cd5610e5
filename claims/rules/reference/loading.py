"""Reads the reference tables of a load, and lists their mistakes by file, row and column."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from claims.rules.reference import checks
from claims.rules.reference.headings import unknown_headings
from claims.rules.reference.tables import (
    AMOUNTS,
    COLUMNS,
    EMPTY,
    KEYS,
    MAY_BE_EMPTY,
    PARSERS,
    PERCENTS,
    TOTAL,
    Mistake,
    Values,
    columns_of,
    described,
    key_of,
)
from formats.date_order import date_parser
from formats.quoting import quoted
from formats.tables.reader import Row, Table
from formats.tables.workbooks import ErrorCell
from formats.values import Invalid

Parsers = Mapping[str, Callable[[str], Any]]

DAY_NUMBER = re.compile(r"[0-9]{5}(\.0)?")
MAY_HAVE_NO_ROWS = ["modifiers", "payer"]


@dataclass
class ReferenceTables:
    """A load's tables as read so far. Add them in the order of `COLUMNS`, and then call `finish`."""

    groups: Collection[str]  # The numbers of the company's group customers.
    stored: Callable[[str], list[Values]]  # Gives a table's rows as they are before the load.
    rows: dict[str, list[Values]] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # What words a mistake in a plan's or benefit's row, by the `id` of the row's values.
    _places: dict[int, Callable[[Mistake], str]] = field(default_factory=dict)

    def add(self, name: str, file: str, table: Table) -> None:
        if _ends_in_total(name, table):
            self.notes.append(f"{file}: ignored the total in row {table.rows.pop().number}.")
        self.mistakes += [
            f"{file}: the column {quoted(heading)} is unknown, and might be meant to change what is paid. "
            f"Rename it to one of {', '.join(columns_of(name))}; head it as a note; or remove it."
            for heading in unknown_headings(table, columns_of(name))
        ]
        if table.rows or name in MAY_HAVE_NO_ROWS:
            self._read(name, file, table)
        elif self.stored(name):
            self.mistakes.append(f"{file} has no rows under its headings. Add the {name}.")
        else:
            self.rows[name] = []
            self.notes.append(f"{file} has no rows under its headings, so there are still no {name}.")

    def finish(self) -> None:
        """Check the tables against each other, once all their rows are sound: a faulty row would seem to be missing."""
        if self.mistakes:
            return
        if loaded := self.rows.keys() & {"plans", "benefits"}:
            for name, row, mistake in checks.conflicts(self._after("plans"), self._after("benefits")):
                self.mistakes.append(self._places.get(id(row), partial(stored_mistake, name, row))(mistake))
            self.rows |= {name: [checks.to_store(name, row) for row in self.rows[name]] for name in loaded}
        if self.rows.keys() & {"fees", "providers"}:
            self.notes += _unmatched_contracts(self._after("fees"), self._after("providers"))

    def _after(self, name: str) -> list[Values]:
        """A table's rows as they will be after the load."""
        return self.rows[name] if name in self.rows else self.stored(name)

    def _read(self, name: str, file: str, table: Table) -> None:
        parse, check = _row_parser(name, self._parsers(file, table)), self._check(name, table)
        kept: dict[tuple[str, ...], tuple[Row, Values]] = {}
        for row in table.rows:
            if row.overflows:
                self.mistakes.append(overflowing(file, row))
                continue
            values, mistakes = parse(row)
            try:
                if not mistakes:
                    _keep(name, row, check(checks.checked_group(values, self.groups)), kept)
            except Mistake as mistake:
                mistakes.append(mistake)
            self.mistakes += [located(file, table, row, mistake) for mistake in mistakes]
        self.rows[name] = [values for _, values in kept.values()]
        if name in checks.OF_BOTH_NETWORKS:
            self._places |= {id(values): partial(located, file, table, row) for row, values in kept.values()}
        self._note_restored(file, table, kept.values())

    def _parsers(self, file: str, table: Table) -> Parsers:
        """The parsers, suited to how this file writes dates and percentages. A large table repeats most values."""
        parsers: dict[str, Callable[[str], Any]] = {column: cache(parse) for column, parse in PARSERS.items()}
        parsers["effective"] = cache(date_parser(row.cells.get("effective", "") for row in table.rows))
        for column in PERCENTS.keys() & table.headings.keys():
            parsers[column] = percent = PERCENTS[column].suited_to(row.cells[column] for row in table.rows)
            if percent.are_factors:
                heading = quoted(table.headings[column])
                self.notes.append(f"{file}: read {heading} as percent cells, in which 0.2 is 20%.")
        return parsers

    def _check(self, name: str, table: Table) -> Callable[[Values], Values]:
        if name == "payer":
            return checks.checked_setting
        if name == "fees":
            ranges = {(row["code_from"], row["code_to"]) for row in self._after("benefits")}
            return partial(checks.checked_fee, ranges=ranges)
        if name == "plans":
            parsed = (values.get("plan", "") for values, _ in map(_row_parser(name, PARSERS), table.rows))
            return partial(checks.checked_plan, plans=list(dict.fromkeys(parsed)))
        if name == "benefits":
            return partial(checks.checked_benefit, plans={row["plan"] for row in self._after("plans")})
        if name == "providers":
            without_npi = {row["tax_id"] for row in self.stored(name) if not row["npi"]}
            return partial(checks.checked_provider, without_npi=without_npi)
        return lambda values: values

    def _note_restored(self, file: str, table: Table, kept: Collection[tuple[Row, Values]]) -> None:
        columns = [column for column in ("code", "code_from", "code_to") if column in table.headings]
        restored = [
            f"{row.cells[column]} as {values[column]} in row {row.number}"
            for row, values in kept
            for column in columns
            if len(values[column]) > len(row.cells[column])
        ]
        if restored:
            self.notes.append(f"{file}: restored the leading zeros of {len(restored):,} of its codes, {restored[0]}.")


def stored_mistake(name: str, row: Values, mistake: Mistake) -> str:
    """The sentence for a stored row that a change to another row would leave wrong."""
    column = mistake.column.replace("_", " ")
    return f"The stored {name} have a row for {described(name, row)}. Its {column} then {mistake.complaint}"


def _keep(name: str, row: Row, values: Values, kept: dict[tuple[str, ...], tuple[Row, Values]]) -> None:
    earlier_row, earlier = kept.setdefault(key_of(name, values), (row, values))
    if earlier is values:
        return
    for column in values:
        if column not in KEYS[name] and values[column] != earlier[column]:
            same = ", ".join(KEYS[name])
            raise Mistake(column, f"differs from row {earlier_row.number}, which has the same {same}. Remove one row.")


def _unmatched_contracts(fees: list[Values], providers: list[Values]) -> Iterator[str]:
    """A contract may be loaded ahead of its providers or its fees, but a misspelled one looks the same."""
    priced, signed = ({row["contract"] for row in rows} - {""} for rows in (fees, providers))
    if unused := priced - signed:
        yield f"No provider has these contracts, so their fees are not used yet: {', '.join(sorted(unused))}."
    if bare := signed - priced:
        names = ", ".join(sorted(bare))
        yield f"These contracts have no fees. Check their spelling, or their providers get the general fees: {names}."


def _ends_in_total(name: str, table: Table) -> bool:
    """Whether the last row is a row of totals. Its label alone does not tell, since a plan may be called Total."""
    if len(table.rows) < 2:
        return False
    cells, first_columns = table.rows[-1].cells, (next(iter(table.headings)), columns_of(name)[0])
    if cells.get("network") or not any(TOTAL.fullmatch(cells[column]) for column in first_columns):
        return False
    if not all(cells[column] for column in COLUMNS[name].required):
        return True
    if name != "plans":
        return False
    *others, last = (values.get("filing_days") or 0 for values, _ in map(_row_parser(name, PARSERS), table.rows))
    return len(others) > 1 and last == sum(others)


def _row_parser(name: str, parsers: Parsers) -> Callable[[Row], tuple[Values, list[Mistake]]]:
    columns, needed = columns_of(name), set(COLUMNS[name].required) - MAY_BE_EMPTY

    def parse(row: Row) -> tuple[Values, list[Mistake]]:
        values, mistakes = Values(), []
        for column in columns:
            text = row.cells[column]
            try:
                if isinstance(text, ErrorCell):
                    raise Invalid("is a formula's error. Correct the formula.")
                if column == "effective" and DAY_NUMBER.fullmatch(text):
                    raise Invalid("is probably a spreadsheet's number for a day. Format the column as dates.")
                if not text and column in needed:
                    raise Invalid("is missing. Fill it in" + (", with 0 for none." if column in AMOUNTS else "."))
                values[column] = parsers[column](text) if text else EMPTY[column]
            except Invalid as invalid:
                mistakes.append(Mistake(column, str(invalid)))
        return values, mistakes

    return parse


def overflowing(file: str, row: Row) -> str:
    return (
        f"{file}, row {row.number}: it has more values than there are headings. Put quotation marks around a value "
        "that holds the separator, or give each column a heading."
    )


def located(file: str, table: Table, row: Row, mistake: Mistake) -> str:
    text = row.cells[mistake.column]
    where = f"{file}, row {row.number}, {quoted(table.headings.get(mistake.column, mistake.column))}"
    return f"{where}: {quoted(text) if text else 'the value'} {mistake.complaint}"
