"""Reads the checks and returns of an X9 file. docs/dedupe/checks-and-invoices.md describes their fields."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import BinaryIO

from formats.blocks import Tick
from formats.money import dollars
from formats.payments.items import Payment, PaymentFormat
from formats.payments.x9.framing import fault, framing_of, records
from formats.payments.x9.micr import account_and_serial, legible
from formats.payments.x9.record_types import CHECK, CREDITS, RECORD_TYPES, RETURN, Handling, RecordType
from formats.payments.x9.totals import LEVELS, Totals, figure

FIELDS = ("ROUTING_TRANSIT", "ACCOUNT", "SERIAL", "AMOUNT", "PRESENTMENT", "MODE", "BUSINESS_DATE", "DEPOSIT_BANK")
MOST_ADDENDA = 99  # An item's count of them has two digits.

_HEADERS = {level.header: depth for depth, level in enumerate(LEVELS)}
_CONTROLS = {level.control: depth + 1 for depth, level in enumerate(LEVELS)}
# How many of file, cash letter and bundle must be open where a record stands.
_DEPTHS = _HEADERS | _CONTROLS | {CHECK: 3, RETURN: 3}
_MODES = {"P": "production", "T": "test"}
# The collection types of a bundle that presents nothing for payment.
_NOT_PRESENTED = {"00": "advance notice"} | dict.fromkeys(("03", "04", "05", "06"), "return")
_LACK_OF_FUNDS = ("A", "B")  # The return reasons, insufficient and uncollected funds, that allow another try.
_INTERNAL_ROUTING = re.compile("5[0-9]{8}")  # No bank has such a number. Banks print them on deposit tickets.


def read(stream: BinaryIO, tick: Tick) -> Iterator[Payment]:
    opened: list[Totals] = []
    item: list[str] = []  # The record of the latest check, return or credit, and then the addenda that are used.
    item_number = 0
    for number, text in records(stream, tick):
        code = text[:2]
        kind = _record_type(number, code)
        if kind.follows:
            if not item or item[0][:2] not in kind.follows:
                raise fault(number, f"({kind.name}) does not follow an item that it can belong to.")
            for totals in opened:
                totals.attachments += 1
            if kind.handling is Handling.USED:
                item.append(text)
            if len(item) > 1 + MOST_ADDENDA:
                raise fault(item_number, f"has more than {MOST_ADDENDA} addenda, which is the limit.")
        elif kind.handling is Handling.USED:
            if item and not item[0].startswith(CREDITS):
                yield _payment(item_number, item, opened[0].header, opened[-1].header)
            _enter(opened, number, text)
            item, item_number = [text] if code in (CHECK, RETURN, *CREDITS) else [], number


def _record_type(number: int, code: str) -> RecordType:
    kind = RECORD_TYPES.get(code)
    if kind is None and code.isdecimal():
        raise fault(number, f"is of type {code}, which is not one of X9.37 or X9.100-187.")
    if kind is None:
        raise fault(number, "does not begin with a record type, so the file is damaged.")
    if kind.handling is Handling.STOPS:
        raise fault(number, f"({kind.name}) gives a total in place of its checks, which therefore cannot be compared.")
    return kind


def _enter(opened: list[Totals], number: int, text: str) -> None:
    """Open or close a file, cash letter or bundle, or add an item or credit to those that are open."""
    code = text[:2]
    name, depth = RECORD_TYPES[code].name, _DEPTHS.get(code, len(opened))
    if len(opened) > depth:
        level = opened[-1].level
        raise fault(number, f"({name}) comes before the {level.name} control record (type {level.control}).")
    if len(opened) < depth:
        level = LEVELS[len(opened)]
        raise fault(number, f"({name}) has no {level.name} header (type {level.header}) before it.")
    if code in _HEADERS:
        if opened:
            opened[-1].parts += 1
        elif text[4].upper() not in _MODES:
            raise fault(number, "(file header) has neither P nor T as its test file indicator.")
        opened.append(Totals(LEVELS[depth], text))
    elif code in _CONTROLS:
        opened.pop().check(number, text)
    elif code in CREDITS:
        for totals in opened:
            totals.add_credit(number, text)
    else:
        cents = _cents(number, text)
        for totals in opened:
            totals.items += 1
            totals.cents += cents


def _cents(number: int, text: str) -> int:
    return figure(number, text, "amount", slice(47, 57) if text.startswith(CHECK) else slice(31, 41))


def _payment(number: int, item: list[str], file_header: str, bundle_header: str) -> Payment:
    text, *addenda = item
    if text.startswith(CHECK):
        auxiliary, routing, on_us, sequence = text[2:17], text[18:27], text[27:47], text[57:72]
        passed = _NOT_PRESENTED.get(bundle_header[2:4], "")
    else:
        auxiliary = next((each[20:35] for each in addenda if each.startswith("33")), "")
        routing, on_us, sequence, passed = text[2:11], text[11:31], text[53:68], "return"
    account, serial = account_and_serial(on_us, auxiliary)
    if not passed and _INTERNAL_ROUTING.fullmatch(routing):
        passed = "deposit ticket"
    if not passed and not legible(routing, account, serial):
        passed = "unreadable MICR line"
    fields = {
        "ROUTING_TRANSIT": routing,
        "ACCOUNT": account,
        "SERIAL": serial,
        "AMOUNT": dollars(_cents(number, text)),
        "PRESENTMENT": str(_presentment(addenda)),
        "MODE": _MODES[file_header[4].upper()],
        "BUSINESS_DATE": _date(bundle_header[22:30]),
        "DEPOSIT_BANK": next((each[3:12] for each in addenda if each.startswith(("26", "32"))), ""),
    }
    place = f"record {number}, sequence {sequence}" if (sequence := _shown(sequence)) else f"record {number}"
    return Payment(place, number, {name: _shown(value) for name, value in fields.items()}, passed)


def _presentment(addenda: list[str]) -> int:
    """Which try at collecting the check this is. Each bank on the way back endorses a return with its reason."""
    returned = (each[39].upper() in _LACK_OF_FUNDS for each in addenda if each.startswith("28"))
    return 1 + sum(is_return for is_return, _ in groupby(returned))


def _date(text: str) -> str:
    """The date is only shown, so one that cannot be read is left out."""
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        return ""


def _shown(text: str) -> str:
    """A field without its filler. A control character becomes X9's own mark for what cannot be read."""
    text = text.strip(" \0")
    return text if text.isprintable() else "".join(each if each.isprintable() else "*" for each in text)


X9 = PaymentFormat("X9", "check", FIELDS, lambda head: framing_of(head) is not None, read)
