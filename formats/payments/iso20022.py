"""Reads the transactions of pain.001, pain.008 and pacs.008 messages, and holds them against the counts and sums.

Elements go by their local names, since versions and national variants differ in namespace. Whatever surrounds a
message, such as a business header or a bank's envelope, is harmless unless it holds a message of another kind.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import BinaryIO
from xml.parsers import expat

from formats.blocks import Tick, blocks, no_tick
from formats.errors import FormatError
from formats.payments.iso20022_parts import DIRECT_DEBIT, HARMLESS, INTERBANK, MESSAGE, MESSAGES, Part
from formats.payments.items import LONGEST_REMITTANCE, NEW_FILE, Payment, PaymentFormat, disagreement
from formats.quoting import shortened
from formats.xml.parsing import DTD_REFUSAL, MAX_DEPTH

LONGEST_VALUE = 2048
LONGEST_MARKUP = 1 << 20
AT_ONCE = "1999-01-01"  # The execution date by which German banks' customers say "as soon as possible".
ONLY = "Only pain.001, pain.008 and pacs.008 are read."

_AMOUNT = re.compile(r"\+?([0-9]{1,18}(\.[0-9]{0,18})?|\.[0-9]{1,18})")
_CURRENCY = re.compile("[A-Z]{3}")
_OTHER_MESSAGE = re.compile(r"\b(?!pain\.00[18]|pacs\.008)(pain|pacs|camt)\.[0-9]{3}")
_XML = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<")
_SIGNS = re.compile(rb"iso:20022|(?:pain|pacs|camt)\.[0-9]{3}\.|[<:]GrpHdr\b")
_OUTSIDE = Part({})


@dataclass(slots=True)
class _Level:
    """A message, a payment information block or a transaction: its own values, and what its transactions add up to."""

    line: int
    values: dict[str, str] = field(default_factory=dict)
    count: int = 0
    total: Decimal = Decimal(0)

    def amount(self, name: str) -> Decimal:
        if not _AMOUNT.fullmatch(self.values.get(name, "")):
            raise FormatError(f"The {name} is missing, or is not a number such as 1200.50. {NEW_FILE}", self.line)
        return Decimal(self.values[name])

    def check(self, control: str) -> None:
        for name, found in ("NbOfTxs", self.count), ("CtrlSum", self.total), ("TtlIntrBkSttlmAmt", self.total):
            if name in self.values and (stated := self.amount(name)) != found:
                raise disagreement(control, name, f"{stated:f}", f"{Decimal(found):f}", self.line)


def _day(values: dict[str, str], line: int) -> str:
    text = values.get("date", AT_ONCE)
    if text.startswith(AT_ONCE):
        text = values.get("CreDtTm", "")
    try:
        return date.fromisoformat(text[:10]).isoformat()
    except ValueError:
        raise FormatError(f"The transaction's date is not a date such as 2026-09-04. {NEW_FILE}", line) from None


def _party(values: dict[str, str], role: str) -> tuple[str, str, str]:
    """A party's name, its account, and its bank unless an IBAN says that. A check's payee has a name for an account."""
    name = values.get(f"{role} name", "")
    if iban := values.get(f"{role} IBAN"):
        return name, iban.upper(), ""
    account = values.get(f"{role} account") or values.get(f"{role} proxy") or name
    return name, account, values.get(f"{role} bank code") or values.get(f"{role} BIC", "")[:8]


def _fields(kind: str, values: dict[str, str], amount: Decimal, currency: str, line: int) -> dict[str, str]:
    day, remittance, reference = _day(values, line), values.get("remittance", ""), values.get("EndToEndId", "")
    # Many senders make new end-to-end ids at each sending. So one tells payments apart only where nothing else does,
    # and never if it is made from the id of its message or block.
    made = any(len(name := values.get(each, "")) > 3 and name in reference for each in ("MsgId", "PmtInfId"))
    whole, _, decimals = f"{amount:f}".partition(".")
    fields = {
        "KIND": kind,
        "AMOUNT": f"{whole}.{decimals.rstrip('0'):0<2}",
        "CURRENCY": currency,
        "DATE": day,
        "DEBIT_DATE": day if kind == DIRECT_DEBIT else "",
        "REMITTANCE": remittance,
        "END_TO_END_ID": reference,
        "REFERENCE": "" if remittance or made or reference.upper() == "NOTPROVIDED" else reference,
        "MANDATE": values.get("mandate", ""),
        "MESSAGE_ID": values.get("MsgId", ""),
    }
    fields["DEBTOR"], fields["DEBTOR_ACCOUNT"], fields["DEBTOR_BANK"] = _party(values, "debtor")
    fields["CREDITOR"], fields["CREDITOR_ACCOUNT"], fields["CREDITOR_BANK"] = _party(values, "creditor")
    return fields


class _Reader:
    """Follows expat's events down the table of parts. It keeps no tree, so memory does not grow with the file."""

    def __init__(self, lines_before: int = 0) -> None:
        self._lines_before = lines_before
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.buffer_text = True
        self._parser.StartDoctypeDeclHandler = self._refuse_dtd
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._found: list[Payment] = []
        self._messages = self._transactions = 0
        self._parts = [_OUTSIDE]
        self._levels: list[_Level] = []
        self._kind = self._text = self._currency = ""

    @property
    def _line(self) -> int:
        return self._lines_before + self._parser.CurrentLineNumber

    def _fault(self, message: str) -> FormatError:
        return FormatError(message, self._line)

    def _refuse_dtd(self, *_: object) -> None:
        raise self._fault(DTD_REFUSAL)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        namespace, _, name = tag.rpartition(" ")
        parent = self._parts[-1]
        if len(self._parts) > MAX_DEPTH:
            raise self._fault(f"Elements are nested deeper than the limit of {MAX_DEPTH}.")
        part = self._outer_part(namespace, name) if parent is _OUTSIDE else parent.children.get(name)
        if part is None:
            if parent.level or parent.value:
                raise self._fault(f"The element {shortened(name)} has no known meaning where it stands. {NEW_FILE}")
            part = HARMLESS
        self._parts.append(part)
        if part.value:
            self._text, self._currency = "", attributes.get("Ccy", "")
            self._parser.CharacterDataHandler = self._add_text
        elif part.level == "header":
            self._levels[-1].line = self._line
        elif part.level:
            self._levels.append(_Level(self._line))

    def _outer_part(self, namespace: str, name: str) -> Part:
        if name in MESSAGES:
            self._kind = MESSAGES[name]
            return MESSAGE
        if other := _OTHER_MESSAGE.search(namespace):
            raise self._fault(f"This is a {other[0]} message. {ONLY}")
        if name in ("GrpHdr", "PmtInf", "CdtTrfTxInf", "DrctDbtTxInf"):
            raise self._fault(f"This {name} belongs to a message of another kind. {ONLY}")
        return _OUTSIDE

    def _add_text(self, text: str) -> None:
        self._text += text
        if len(self._text) > LONGEST_VALUE:
            raise self._fault(f"A value is longer than the limit of {LONGEST_VALUE:,} characters. {NEW_FILE}")

    def _end(self, tag: str) -> None:
        part = self._parts.pop()
        if part.value:
            self._parser.CharacterDataHandler = None
            if text := " ".join(self._text.split()):
                self._keep(part.value, text)
            self._text = ""
        elif part.level == "transaction":
            self._end_transaction(self._levels.pop())
        elif part.level == "block":
            self._levels.pop().check("The PmtInf")
        elif part.level == "message":
            message = self._levels.pop()
            if "NbOfTxs" not in message.values:
                raise FormatError(f"The message has no NbOfTxs in a GrpHdr. {NEW_FILE}", message.line)
            message.check("The GrpHdr")
            self._messages += 1

    def _keep(self, name: str, text: str) -> None:
        level = self._levels[-1]
        if level.count:
            raise self._fault(f"The {name} comes after the transactions that it is for. {NEW_FILE}")
        if name == "remittance":
            text = f"{level.values.get(name, '')} {text}".lstrip()[:LONGEST_REMITTANCE]
        elif name in level.values:
            raise self._fault(f"The {name} is given twice. {NEW_FILE}")
        level.values[name] = text
        if self._currency:
            level.values[f"{name} currency"] = self._currency

    def _end_transaction(self, transaction: _Level) -> None:
        line, name = transaction.line, "IntrBkSttlmAmt" if self._kind == INTERBANK else "amount"
        amount, currency = transaction.amount(name), transaction.values.get(f"{name} currency", "").upper()
        if not _CURRENCY.fullmatch(currency):
            raise FormatError(f'The {name} has no currency, such as Ccy="EUR". {NEW_FILE}', line)
        values: dict[str, str] = {}
        for level in self._levels:
            level.count += 1
            level.total += amount
            values |= level.values
        values |= transaction.values
        if (stated := values.get("TtlIntrBkSttlmAmt currency", currency).upper()) != currency:
            raise disagreement("The GrpHdr", "currency", shortened(stated), currency, line)
        self._transactions += 1
        fields = _fields(self._kind, values, amount, currency, line)
        place = f"transaction {self._transactions}, line {line}"
        self._found.append(Payment(place, line, fields, "" if amount else "zero amount"))

    def read(self, stream: BinaryIO, tick: Tick, start: int = 0) -> Iterator[Payment]:
        fed = 0
        try:
            for block in chain(blocks(stream, start, tick), [b""]):
                self._feed(block)
                yield from self._found
                self._found.clear()
                fed += len(block)
                if block and fed - self._parser.CurrentByteIndex > LONGEST_MARKUP:
                    raise self._fault("A tag or comment is longer than the limit of 1 MiB.")
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            if cause != expat.errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT or start or self._messages:
                raise self._fault(f"This is not well-formed XML: {cause}. {NEW_FILE}") from None
            # A business header with no envelope is an XML document of its own, and its message is the next.
            yield from _Reader(self._line - 1).read(stream, tick, self._parser.ErrorByteIndex)
        else:
            if not self._messages:
                raise FormatError(f"The file has no payment message. {ONLY}")

    def _feed(self, block: bytes) -> None:
        try:
            self._parser.Parse(block, not block)
        except (LookupError, ValueError):
            raise FormatError("The XML declares an encoding that cannot be read. Save it as UTF-8.", 1) from None


def read(stream: BinaryIO, tick: Tick = no_tick) -> Iterator[Payment]:
    return _Reader().read(stream, tick)


def _begins(head: bytes) -> bool:
    head = head.replace(b"\0", b"")  # Without its zero bytes, UTF-16 looks like ASCII.
    return bool(_XML.match(head) and _SIGNS.search(head))


ISO_20022 = PaymentFormat(
    name="ISO 20022",
    preset="iso20022",
    fields=(
        *("KIND", "AMOUNT", "CURRENCY", "DATE", "DEBIT_DATE", "CREDITOR", "CREDITOR_ACCOUNT", "CREDITOR_BANK"),
        *("DEBTOR", "DEBTOR_ACCOUNT", "DEBTOR_BANK", "REMITTANCE", "REFERENCE", "MANDATE", "END_TO_END_ID"),
        "MESSAGE_ID",
    ),
    begins=_begins,
    read=read,
)
