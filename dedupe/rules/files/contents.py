"""A received file's items, by the names of a namespace's fields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from dedupe.rules.digests import digest_of
from dedupe.rules.files.tables import AMOUNT, read_items
from dedupe.rules.key_types import KeyType
from dedupe.rules.keys import Rules
from formats.blocks import Tick
from formats.errors import FormatError
from formats.payments.detection import format_of
from formats.payments.items import Payment, PaymentFormat

NEW_AT_EACH_SENDING = ("MESSAGE_ID", "END_TO_END_ID")


@dataclass
class Contents:
    format: str
    items: Iterator[Payment]  # Read lazily, so iterating can raise FormatError.
    ignored: list[str]  # The headings of a table's columns that are no field.
    # Of the payments read so far, with their dates, in any order. A table need state no date, so its digest is 0.
    digest: int = 0


def read_contents(open_file: Callable[[], BinaryIO], rules: Rules, date_order: str, tick: Tick) -> Contents:
    stream = open_file()
    if (found := format_of(stream)) is None:
        return Contents("Table", *read_items(open_file, rules, date_order, tick))
    names = _field_names(found, rules)
    stream.seek(0)
    lasting = [name for name in found.fields if name not in NEW_AT_EACH_SENDING]

    def payments() -> Iterator[Payment]:
        for payment in found.read(stream, tick):
            contents.digest += digest_of(list(map(payment.fields.get, lasting)))
            yield payment

    contents = Contents(found.name, _renamed(payments(), names, rules), [])
    return contents


def _field_names(found: PaymentFormat, rules: Rules) -> dict[str, str]:
    """For each field of the namespace that the format has, the format's name for it. Refuses a misfit."""
    offered = {name.casefold(): name for name in found.fields}
    names = {name: offered[name.casefold()] for name in rules.fields if name.casefold() in offered}
    lacking = [name for name, field in rules.fields.items() if field.primary and name not in names]
    amounts = [rules.fields[ours] for ours, theirs in names.items() if theirs == AMOUNT]
    if lacking:
        misfit = f"which has no {', '.join(lacking)} for {rules.name} to compare"
    elif any(field.type not in (KeyType.MONEY, KeyType.DECIMAL) for field in amounts):
        misfit = f"whose amounts have cents, but {AMOUNT} in {rules.name} is not of the type Money"
    elif rules.item_id not in names and rules.fields[rules.item_id].type != KeyType.TEXT:
        misfit = f"whose items are named by their places, but {rules.item_id} in {rules.name} is not of the type Text"
    else:
        return names
    raise FormatError(
        f"This file is in the format {found.name}, {misfit}. Choose a namespace made from the preset {found.preset}."
    )


def _renamed(items: Iterator[Payment], names: dict[str, str], rules: Rules) -> Iterator[Payment]:
    lacking = dict.fromkeys(rules.fields.keys() - names.keys(), "")
    pairs, by_place = list(names.items()), rules.item_id in lacking
    for place, line, fields, passed in items:
        ours = lacking | {name: fields.get(theirs, "") for name, theirs in pairs}
        if by_place:
            ours[rules.item_id] = place
        yield Payment(place, line, ours, passed)
