"""What the reference tables may hold, whether it comes from a file or a form."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, partial
from typing import Any

from claims.rules.reference.limits import UNAPPLIED, unapplied_values, unknown_headings
from claims.rules.remittance import payer
from claims.rules.x12.guides.segments import is_npi
from formats.date_order import date_parser
from formats.quoting import quoted
from formats.tables import reader
from formats.tables.reader import Columns, Table
from formats.tables.workbooks import ErrorCell, NumberCell
from formats.values import DataType, Invalid, canonical_number, canonical_text, intact_digits, yes_or_no

Values = dict[str, Any]  # By column. Amounts are in cents, and a date is ISO or None.

MOST_DAYS = 36_500
ACCOUNTING_ZERO = re.compile(r"\$\s*-")
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
DAY_NUMBER = re.compile(r"[0-9]{5}(\.0)?")
OTHER_NAMES = {
    "plan": ["plan code", "plan id"],
    "name": ["plan name"],
    "group": ["group number", "group no", "group id", "group customer"],
    "effective": ["effective date", "effective from"],
    "deductible": ["individual deductible"],
    "out_of_pocket_max": ["out of pocket maximum", "oop max"],
    "coinsurance_percent": ["coinsurance", "coinsurance pct"],
    "code": ["procedure code"],
    "amount": ["fee"],
}
COLUMNS = {
    "plans": Columns(
        ["plan", "deductible", "family_deductible", "out_of_pocket_max", "filing_days"],
        ["name", "group", "effective"],
        OTHER_NAMES,
    ),
    "benefits": Columns(
        ["plan", "code_from", "code_to", "copay", "coinsurance_percent", "deductible_applies"],
        ["group", "effective"],
        OTHER_NAMES,
    ),
    "fees": Columns(["code", "effective", "amount"], [], OTHER_NAMES),
    "payer": Columns(["setting", "value"], [], {}),
    "providers": Columns(
        ["npi", "tax_id", "name", "street", "city", "state", "postal_code", "in_network"],
        ["effective"],
        {"effective": OTHER_NAMES["effective"], "name": ["provider name"], "postal_code": ["zip", "zip code"]},
    ),
    "modifiers": Columns(["modifier", "percent"], [], {}),
}
OPTIONAL_TABLES = ["payer", "providers", "modifiers"]
NOT_KEPT = {"modifiers": "those modifiers are always paid in full"}
LIMITS = {"out_of_pocket_max"}  # An empty cell means no limit.
KEYS = {
    "plans": ["plan", "group", "effective"],
    "benefits": ["plan", "group", "effective", "code_from", "code_to"],
    "fees": ["code", "effective"],
    "payer": ["setting"],
    "providers": ["npi", "tax_id", "effective"],
}


def columns_to_read(name: str) -> Columns:
    """A table's stored columns, and those that are read only to check that they hold their defaults."""
    kept = COLUMNS[name]
    unapplied = [column for column in UNAPPLIED.get(name, ()) if column not in kept.required]
    return kept._replace(optional=[*kept.optional, *unapplied])


class Mistake(Exception):
    """A wrong value in one column of a row. `complaint` completes "The value …"."""

    def __init__(self, column: str, complaint: str) -> None:
        self.column, self.complaint = column, complaint


def _not_negative(text: str, data_type: DataType) -> Decimal:
    number = Decimal(canonical_number(text, data_type, most_digits=9))
    if number < 0:
        raise Invalid("is negative. Write 0 or more.")
    return number


def cents(text: str) -> int:
    return 0 if ACCOUNTING_ZERO.fullmatch(text) else int(_not_negative(text, DataType.MONEY) * 100)


def days(text: str) -> int:
    if (number := _not_negative(text, DataType.INTEGER)) > MOST_DAYS:
        raise Invalid(f"is more than {MOST_DAYS:,} days, which is the limit. Write fewer.")
    return int(number)


def percent(text: str, *, fractions: bool = False) -> str:
    """`fractions` says that a workbook's numbers are percent cells, which hold 20% as 0.2."""
    number = _not_negative(text, DataType.PERCENT)
    if fractions and isinstance(text, NumberCell):
        number *= 100
    elif "%" not in text and (0 < number < 1 or (number == 1 and isinstance(text, NumberCell))):
        meanings = f"{(number * 100).normalize():f}% or {number:f}%"
        raise Invalid(f"could mean {meanings}. Write the one that you mean, as text with its % sign.")
    if number > 100:
        raise Invalid("is above 100%. Write the member's share, from 0 to 100.")
    if number != round(number, 4):
        raise Invalid("has more than four decimals as a percentage. Round it.")
    return f"{number.normalize():f}"


def code(text: str) -> str:
    text = re.sub(r"^'|(?<=[0-9])[.,]00?$", "", intact_digits(canonical_text(text, 48))).upper()
    if not (text.isascii() and text.isalnum()):
        raise Invalid("is not a code. Write one code, in letters and digits only, such as 99213 or D0120.")
    return text


def _name(text: str, longest: int) -> str:
    return canonical_text(re.sub(r"^([0-9]+)\.0$", r"\1", text), longest)


def _digits(text: str) -> str:
    return re.sub(r"^'|[.,]00?$|[- ]", "", intact_digits(canonical_text(text, 20)))


def npi(text: str) -> str:
    if not is_npi(digits := _digits(text)):
        raise Invalid("is not an NPI, which has ten digits and ends in a check digit. Look for a typing mistake.")
    return digits


def tax_id(text: str) -> str:
    """A tax id's nine digits, with up to two leading zeros restored that a spreadsheet dropped."""
    if not re.fullmatch("[0-9]{7,9}", digits := _digits(text)):
        raise Invalid("is not a tax id. Write its nine digits.")
    return digits.zfill(9)


def postal_code(text: str) -> str:
    """A ZIP code has five digits or nine, so the zeros that a spreadsheet dropped are known."""
    digits = _digits(text)
    return digits.zfill(5 if len(digits) <= 5 else 9) if digits.isdigit() else digits.upper()


PARSERS: dict[str, Callable[[str], Any]] = {
    "plan": partial(canonical_text, longest=255),
    **dict.fromkeys(["name", "street", "city", "state"], partial(canonical_text, longest=200)),
    "group": partial(_name, longest=50),
    "effective": date_parser([]),
    **dict.fromkeys(["deductible", "family_deductible", "out_of_pocket_max", "copay", "amount"], cents),
    **dict.fromkeys(["code", "code_from", "code_to"], code),
    "filing_days": days,
    "coinsurance_percent": percent,
    **dict.fromkeys(["deductible_applies", "in_network"], yes_or_no),
    "npi": npi,
    "tax_id": tax_id,
    "postal_code": postal_code,
    "setting": partial(canonical_text, longest=100),
    "value": partial(canonical_text, longest=200),
}


def _may_lack_zeros(code: str) -> bool:
    """Whether a code may have lost leading zeros. 1100 to 1999 are no revenue codes, but could be anesthesia's."""
    return code.isdigit() and (len(code) < 4 or (len(code) == 4 and "1100" <= code <= "1999"))


def _zeros_dropped(column: str, code: str) -> Mistake:
    return Mistake(
        column,
        f"has probably lost its leading zeros in a spreadsheet: it could be the revenue code {code.zfill(4)} or the "
        f"procedure {code.zfill(5)}. Format the column as text, and write the code in full.",
    )


def _range_end(column: str, code: str, other: str) -> str:
    """One end of a range of codes, with its leading zeros restored to the length of the other end."""
    if code.isdigit() and len(other) == 5 and (_may_lack_zeros(code) or 1000 <= int(code) < 1100):
        return code.zfill(5)
    if not _may_lack_zeros(code):
        return code
    if len(other) == 4 and not _may_lack_zeros(other):
        return code.zfill(4)
    raise _zeros_dropped(column, code)


def checked_benefit(values: Values, plans: Collection[str]) -> Values:
    """Check a benefit, and give it with its codes in full and its plan spelled as in `plans`."""
    first, last = values["code_from"], values["code_to"]
    first, last = _range_end("code_from", first, last), _range_end("code_to", last, first)
    if first > last:
        raise Mistake("code_from", f"comes after {last}, the end of its range, when compared as text. Swap them.")
    if (plan := _spelling(values["plan"], plans)) is None:
        raise Mistake("plan", "is not among the plans. Add the plan, or correct the code.")
    return values | {"plan": plan, "code_from": first, "code_to": last}


def checked_fee(values: Values, ranges: Collection[tuple[str, str]]) -> Values:
    """Check a fee. Its code's leading zeros are restored if the benefits' `ranges` hold it at one length only."""
    if not _may_lack_zeros(short := values["code"]):
        return values
    fitting = {
        full
        for full in (short.zfill(4), short.zfill(5))
        if any(len(full) == len(first) and first <= full <= last for first, last in ranges)
    }
    if len(fitting) != 1:
        raise _zeros_dropped("code", short)
    return values | {"code": fitting.pop()}


def checked_plan(values: Values, plans: Collection[str]) -> Values:
    """Check that a plan's code has the same letter case in every row."""
    if (spelling := _spelling(values["plan"], plans)) not in (None, values["plan"]):
        raise Mistake("plan", f"is written {spelling} in another row. Write them alike.")
    return values


def checked_setting(values: Values) -> Values:
    settings = {reader.folded(setting.name): setting for setting in payer.SETTINGS.values()}
    if not (setting := settings.get(reader.folded(values["setting"]))):
        names = ", ".join(each.name for each in settings.values())
        raise Mistake("setting", f"is not among the payer's settings, which are {names}.")
    if not (value := setting.read(values["value"])):
        raise Mistake("value", f"does not suit {setting.name}. Write {setting.expected}.")
    return {"setting": setting.name, "value": value}


def _spelling(plan: str, plans: Collection[str]) -> str | None:
    return next((each for each in plans if each.casefold() == plan.casefold()), None)


def key_of(table: str, values: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(str(values[column] or "").casefold() for column in KEYS[table])


@dataclass
class ReferenceTables:
    """A folder's tables as read so far. Add plans, then benefits, then fees: each is checked against the one before."""

    groups: Collection[str]  # The numbers of the company's group customers.
    rows: dict[str, list[Values]] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _plans: list[str] = field(default_factory=list)  # Of faulty rows too, so that one mistake is reported once.

    def add(self, name: str, file: str, table: Table) -> None:
        if _ends_in_total(name, table):
            self.notes.append(f"{file}: ignored the total in row {table.rows.pop().number}.")
        self.mistakes += _not_applied(name, file, table)
        if name in NOT_KEPT:
            self.notes.append(f"{file} was checked and not stored, since {NOT_KEPT[name]}.")
        elif table.rows:
            self._read(name, file, table)
        elif name != "payer":
            self.mistakes.append(f"{file} has no rows under its headings. Add the {name}.")

    def _read(self, name: str, file: str, table: Table) -> None:
        parsers, check = self._parsers(file, table), self._check(name, table)
        kept: dict[tuple[str, ...], tuple[int, Values]] = {}
        for row in table.rows:
            if row.overflows:
                self.mistakes.append(
                    f"{file}, row {row.number}: it has more values than there are headings. Put quotation marks "
                    "around a value that holds the separator, or give each column a heading."
                )
                continue
            values, mistakes = _parsed(row, parsers, COLUMNS[name])
            try:
                if not mistakes:
                    self._keep(name, row.number, check(values), kept)
            except Mistake as mistake:
                mistakes.append(mistake)
            self.mistakes += [_located(file, table, row, mistake) for mistake in mistakes]
        self.rows[name] = [values for _, values in kept.values()]
        if name != "plans":
            self._note_restored(file, table, dict(kept.values()))

    def _parsers(self, file: str, table: Table) -> dict[str, Callable[[str], Any]]:
        shares = [row.cells.get("coinsurance_percent") for row in table.rows]
        numbers = [Decimal(share) for share in shares if isinstance(share, NumberCell)]
        fractions = any(0 < number < 1 for number in numbers) and max(numbers) <= 1
        if fractions:
            self.notes.append(f"{file}: read the coinsurance as percent cells, in which 0.2 is 20%.")
        return PARSERS | {
            "effective": cache(date_parser(row.cells.get("effective", "") for row in table.rows)),
            "coinsurance_percent": partial(percent, fractions=fractions),
            "group": cache(self._group),
        }

    def _group(self, text: str) -> str:
        group: str = PARSERS["group"](text)
        longer = [each for each in self.groups if each.lstrip("0") == group]
        if longer and group not in self.groups:
            raise Invalid(f"has probably lost the leading zeros of the group {longer[0]}. Write it in full, as text.")
        return group

    def _check(self, name: str, table: Table) -> Callable[[Values], Values]:
        if name == "payer":
            return checked_setting
        if name == "providers":
            return dict
        if name == "fees":
            ranges = {(row["code_from"], row["code_to"]) for row in self.rows.get("benefits", ())}
            return partial(checked_fee, ranges=ranges)
        if name == "plans":
            parsed = (_parsed(row, PARSERS, Columns([], ["plan"], {}))[0] for row in table.rows)
            self._plans = list(dict.fromkeys(values.get("plan", "") for values in parsed))
            return partial(checked_plan, plans=self._plans)
        return lambda values: checked_benefit(values, self._plans or [values["plan"]])

    @staticmethod
    def _keep(name: str, number: int, values: Values, kept: dict[tuple[str, ...], tuple[int, Values]]) -> None:
        earlier_number, earlier = kept.setdefault(key_of(name, values), (number, values))
        for column in values:
            if column not in KEYS[name] and values[column] != earlier[column]:
                same = ", ".join(KEYS[name])
                raise Mistake(column, f"differs from row {earlier_number}, which has the same {same}. Remove one row.")

    def _note_restored(self, file: str, table: Table, kept: Mapping[int, Values]) -> None:
        restored = [
            f"{row.cells[column]} as {kept[row.number][column]} in row {row.number}"
            for row in table.rows
            for column in ("code", "code_from", "code_to")
            if row.number in kept and column in row.cells and len(kept[row.number][column]) > len(row.cells[column])
        ]
        if restored:
            self.notes.append(f"{file}: restored the leading zeros of {len(restored):,} of its codes, {restored[0]}.")


def _not_applied(name: str, file: str, table: Table) -> Iterator[str]:
    required, optional, *_ = columns_to_read(name)
    for heading in unknown_headings(table, [*required, *optional]):
        known = ", ".join([*required, *COLUMNS[name].optional])
        yield (
            f"{file}: the column {quoted(heading)} is unknown, and might be meant to change what is paid. "
            f"Rename it to one of {known}; head it as a note; or remove it."
        )
    for column, (first, *others), instead in unapplied_values(name, table):
        more = f" Other such rows: {len(others):,}." if others else ""
        complaint = f"cannot be applied, since {instead}. Leave out what needs it.{more}"
        yield _located(file, table, first, Mistake(column, complaint))


def _ends_in_total(name: str, table: Table) -> bool:
    """Whether the last row is a row of totals. Its label alone does not tell, since a plan may be called Total."""
    if len(table.rows) < 2 or not TOTAL.fullmatch(table.rows[-1].cells[next(iter(COLUMNS[name].required))]):
        return False
    if not all(table.rows[-1].cells[column] for column in COLUMNS[name].required):
        return True
    if name != "plans":
        return False
    *others, last = (_parsed(row, PARSERS, COLUMNS[name])[0].get("filing_days", 0) for row in table.rows)
    return len(others) > 1 and last == sum(others)


def _parsed(
    row: reader.Row, parsers: Mapping[str, Callable[[str], Any]], columns: Columns
) -> tuple[Values, list[Mistake]]:
    values, mistakes = Values(), []
    for column in (*columns.required, *columns.optional):
        text = row.cells[column]
        try:
            if isinstance(text, ErrorCell):
                raise Invalid("is a formula's error. Correct the formula.")
            if column == "effective" and DAY_NUMBER.fullmatch(text):
                raise Invalid("is probably a spreadsheet's number for a day. Format the column as dates.")
            if not text and column in columns.required and column not in LIMITS:
                raise Invalid("is missing. Fill it in" + (", with 0 for none." if parsers[column] is cents else "."))
            values[column] = parsers[column](text) if text else None if column in ("effective", *LIMITS) else ""
        except Invalid as invalid:
            mistakes.append(Mistake(column, str(invalid)))
    return values, mistakes


def _located(file: str, table: Table, row: reader.Row, mistake: Mistake) -> str:
    text = row.cells[mistake.column]
    where = f"{file}, row {row.number}, {quoted(table.headings[mistake.column])}"
    return f"{where}: {quoted(text) if text else 'the value'} {mistake.complaint}"
