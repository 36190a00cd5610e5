"""What the readers of payment files have in common."""

from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from formats.blocks import Tick
from formats.errors import FormatError

LONGEST_REMITTANCE = 500  # Characters that are kept of what a payment says that it is for.
NEW_FILE = "Ask the sender for a new file."


class Payment(NamedTuple):
    """One item of a payment file."""

    place: str  # Leads an operator to the item, such as "line 3, trace 011000010000001". Unique in its file.
    line: int  # The line, or the record's number in a file without lines.
    fields: dict[str, str]  # Each of the format's fields, trimmed. An amount is like 1457.09, a date like 2026-09-04.
    passed: str = ""  # Why the item is no payment to compare, such as "prenote". It is empty for a payment.


class PaymentFormat(NamedTuple):
    """A format and its reader, which streams a file's items from its start and raises FormatError at a fault.

    Counts and totals follow the items that they are of, so no item is to be trusted until the reader has ended.
    """

    name: str  # As people write it, such as "NACHA".
    preset: str  # The preset that has its fields, such as "ach".
    fields: tuple[str, ...]
    begins: Callable[[bytes], bool]  # Whether a file with these first bytes is in this format.
    read: Callable[[BinaryIO, Tick], Iterator[Payment]]


def disagreement(control: str, field: str, stated: object, found: object, line: int | None = None) -> FormatError:
    """The refusal of a file whose own count or total, in the record `control`, is not that of its items."""
    return FormatError(f"{control} gives {stated} as its {field}, but the items make {found}. {NEW_FILE}", line)
