"""Reads a NACHA (ACH) file's entries, and holds them against its control records."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import BinaryIO

from formats.blocks import Tick, blocks, no_tick
from formats.errors import FormatError
from formats.money import dollars
from formats.payments import nacha_codes as codes
from formats.payments.items import LONGEST_REMITTANCE, NEW_FILE, Payment, PaymentFormat, disagreement
from formats.quoting import printable, quoted
from formats.text import codec_of

WIDTH = 94
PADDING = "9" * WIDTH
SHORTEST_CONTROL = 55  # A file control without its blanks. Less than this after a record is no second record.
MOST_ADDENDA = 9999

# The record types that may follow each one. Several files may be joined into one.
_NEXT = {"": "1", "1": "59", "5": "68", "6": "678", "7": "678", "8": "59", "9": "1"}
_FILE_HEADER = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*1[0-9 ]{2}[^,;\t\r\n]{31}094")
_INVOICE = re.compile(r"RMR\*[^*]{0,3}\*([^*\\~]+)")


def _lines(stream: BinaryIO, tick: Tick) -> Iterator[str]:
    """The file's lines. One that outlasts a block, in a file with no line ends, comes in pieces of whole records."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec_of(stream))("replace"), translate=True)
    rest = ""
    for block in blocks(stream, 0, tick):
        *lines, rest = (rest + decoder.decode(block)).split("\n")
        yield from lines
        if (whole := (len(rest) // WIDTH - 2) * WIDTH) > 0:
            yield rest[:whole]
            rest = rest[whole:]
    yield from (rest + decoder.decode(b"", final=True)).split("\n")


def _records(stream: BinaryIO, tick: Tick) -> Iterator[tuple[int, str]]:
    """Each record at its full width, with its line. Without line ends, each record counts as a line."""
    number = 0
    for line in _lines(stream, tick):
        if not line.isascii() and len(encoded := line.encode()) == WIDTH:  # The sender counted bytes, not letters.
            line = encoded.decode("ascii", "replace")
        line = line.rstrip(" \0\x1a")  # Ctrl-Z ends a file from DOS.
        if len(line) <= WIDTH:
            number += 1
            if line:
                yield number, line.ljust(WIDTH)
            continue
        if len(line) < WIDTH + SHORTEST_CONTROL:
            raise FormatError(f"The record has {len(line)} characters, not {WIDTH}. {NEW_FILE}", number + 1)
        for start in range(0, len(line), WIDTH):
            number += 1
            yield number, line[start : start + WIDTH].ljust(WIDTH)


def _number(text: str, field: str, line: int) -> int:
    digits = text.lstrip(" ")
    if not (digits.isascii() and digits.isdigit()):
        raise FormatError(f"The {field} is not a number. {NEW_FILE}", line)
    return int(digits)


def _day(text: str) -> str:
    """A date written as YYMMDD, or "" if it is none."""
    try:
        return date.fromisoformat(f"20{text[:2]}-{text[2:4]}-{text[4:]}").isoformat()
    except ValueError:
        return ""


def _unknown(what: str, code: str, line: int) -> FormatError:
    return FormatError(f"NACHA has no {what} {quoted(code)}. {NEW_FILE}", line)


@dataclass(slots=True)
class _Totals:
    """What a batch control or a file control must say."""

    records: int = 0
    entry_hash: int = 0
    debits: int = 0
    credits: int = 0
    batches: int = 0
    total_digits: int = 12

    def add(self, batch: "_Totals") -> None:
        self.records += batch.records
        self.entry_hash += batch.entry_hash
        self.debits += batch.debits
        self.credits += batch.credits
        self.batches += 1
        self.total_digits = batch.total_digits

    def check(self, record: str, line: int) -> None:
        """Refuse a control record that disagrees. The block count is harmless, since it counts no items."""
        control = f"The {codes.RECORD_TYPES[record[0]]}"
        end = 21 if record[0] == "9" else 10  # Of the entry and addenda count. The same fields follow it in both.
        debits, credits = end + 10, end + 10 + self.total_digits
        figures: list[tuple[str, str, int, Callable[[int], str]]] = [
            ("entry and addenda count", record[13 if record[0] == "9" else 4 : end], self.records, str),
            ("total of debits", record[debits:credits], self.debits, dollars),
            ("total of credits", record[credits : credits + self.total_digits], self.credits, dollars),
            ("entry hash", record[end:debits], self.entry_hash % 10**10, str),
        ]
        if record[0] == "9":
            figures.insert(0, ("batch count", record[1:7], self.batches, str))
        for field, text, found, show in figures:
            if (stated := _number(text, field, line)) != found:
                raise disagreement(control, field, show(stated), show(found), line)


class _Batch:
    """A batch's header, its totals so far, and the entry whose addenda may still follow."""

    def __init__(self, header: str, line: int, created: str) -> None:
        self.sec = header[50:53].upper()
        if self.sec not in codes.ENTRY_CLASSES:
            raise _unknown("standard entry class", self.sec, line)
        corrects_iat = self.sec == "COR" and header[4:20].strip() == "IATCOR"
        self.layout = codes.IAT_CORRECTION if corrects_iat else codes.ENTRY_CLASSES[self.sec]
        self.totals = _Totals(total_digits=self.layout.total_digits)
        self._addenda: list[str] = []
        # An ACH operator settles a batch with a blank or impossible date as soon as it can.
        self.day = _day(header[69:75]) or created
        if not self.day and not self.layout.passed:
            raise FormatError(f"Neither the effective entry date nor the file's date is a date. {NEW_FILE}", line)
        description = header[53:63].strip()
        self.reversal = description.upper() == "REVERSAL"
        self.fields = {
            "SEC": self.sec,
            "COMPANY_ID": header[40:50].strip(),
            "COMPANY_NAME": "" if self.sec == "IAT" else header[4:20].strip(),
            "DESCRIPTION": description,
            "EFFECTIVE_DATE": self.day,
            "REMITTANCE": "",
        }

    def begin_entry(self, record: str, line: int) -> None:
        layout, totals, code = self.layout, self.totals, record[1:3]
        if (transaction := codes.TRANSACTIONS.get(code)) is None:
            raise _unknown("transaction code", code, line)
        debit, returned, passed = transaction
        if (passed == codes.ADVICE) != (self.sec == "ADV"):
            raise FormatError(f"Transaction code {code} does not belong in a batch of {self.sec}. {NEW_FILE}", line)
        cents = _number(record[layout.amount], "amount", line)
        passed = layout.passed or passed
        if cents and passed and passed != codes.ADVICE:
            raise FormatError(f"This {passed} has an amount of {dollars(cents)}, and may have none. {NEW_FILE}", line)
        totals.records += 1
        totals.entry_hash += _number(record[3:11], "routing number", line)
        if debit:
            totals.debits += cents
        else:
            totals.credits += cents
        kind = "debit" if debit else "credit"
        fields = {
            **self.fields,
            "KIND": f"returned {kind}" if returned else f"reversing {kind}" if self.reversal else kind,
            "ROUTING_TRANSIT": record[3:12].strip(),
            "ACCOUNT": record[layout.account].strip(),
            "AMOUNT": dollars(cents),
            "DEBIT_DATE": self.day if debit else "",
            "IDENTIFICATION": record[layout.identification].strip(),
            "NAME": record[layout.name].strip(),
        }
        trace = record[79:].strip()
        place = f"line {line}, trace {trace if trace.isprintable() else printable(trace)}" if trace else f"line {line}"
        self._entry = Payment(place, line, fields, passed or ("" if cents else codes.ZERO_DOLLAR))

    def add_addenda(self, record: str, line: int) -> None:
        if record[1:3] not in codes.ADDENDA:
            raise _unknown("addenda type", record[1:3], line)
        if len(self._addenda) == MOST_ADDENDA:
            raise FormatError(f"An entry has more than {MOST_ADDENDA:,} addenda records. {NEW_FILE}", line)
        self._addenda.append(record)
        self.totals.records += 1

    def end_entry(self) -> Payment:
        if self._addenda:
            self._entry.fields.update(_addenda_fields(self._addenda))
            self._addenda = []
        return self._entry


def _addenda_fields(addenda: list[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for record in addenda:
        if used := codes.ADDENDA[record[1:3]]:
            field, position = used
            texts[field] = texts.get(field, "") + record[position]
    if len(addenda) > 1 and (remittance := texts.get("REMITTANCE", "")).startswith("ISA"):
        # The X12 envelope in a CTX has new dates and control numbers at each sending. The invoices that it pays do not.
        texts["REMITTANCE"] = " ".join(_INVOICE.findall(remittance.replace(remittance[3], "*")))
    return {field: " ".join(text.split())[:LONGEST_REMITTANCE] for field, text in texts.items()}


def read(stream: BinaryIO, tick: Tick = no_tick) -> Iterator[Payment]:
    last = created = ""
    line = 0
    file = _Totals()
    for line, record in _records(stream, tick):
        kind = record[0]
        if kind not in _NEXT[last] or record == PADDING:
            if last == "9" and not record.rstrip().strip("9"):
                continue
            raise _out_of_order(record, last, line)
        if kind == "5":
            batch = _Batch(record, line, created)
        elif kind == "6":
            if last != "5":
                yield batch.end_entry()
            batch.begin_entry(record, line)
        elif kind == "7":
            batch.add_addenda(record, line)
        elif kind == "8":
            if last != "5":
                yield batch.end_entry()
            batch.totals.check(record, line)
            file.add(batch.totals)
        elif kind == "1":
            file, created = _Totals(), _day(record[23:29])
        else:
            file.check(record, line)
        last = kind
    if last != "9":
        raise FormatError(f"The file ends with no file control, so it may have been cut short. {NEW_FILE}", line or 1)


def _out_of_order(record: str, last: str, line: int) -> FormatError:
    if record[0] not in codes.RECORD_TYPES:
        return _unknown("record type", record[0], line)
    found = "padding" if record == PADDING else f"the {codes.RECORD_TYPES[record[0]]}"
    expected = " or ".join(codes.RECORD_TYPES[kind] for kind in _NEXT[last])
    return FormatError(f"Found {found} where the next {expected} must be. {NEW_FILE}", line)


def _begins(head: bytes) -> bool:
    return bool(_FILE_HEADER.match(head.replace(b"\0", b"")))  # Without its zero bytes, UTF-16 looks like ASCII.


NACHA = PaymentFormat(
    name="NACHA",
    preset="ach",
    fields=(
        *("KIND", "AMOUNT", "EFFECTIVE_DATE", "DEBIT_DATE", "NAME", "ROUTING_TRANSIT", "ACCOUNT", "IDENTIFICATION"),
        *("REMITTANCE", "COMPANY_NAME", "COMPANY_ID", "DESCRIPTION", "SEC"),
    ),
    begins=_begins,
    read=read,
)
