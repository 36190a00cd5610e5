"""The values that pass between dedupe's rules and its services."""

from typing import Any, NamedTuple

CHECK, REMOVE, DELETE_UNIT = "dupCheck", "dupRemove", "dupDelUOW"
RESPONSE, REVIEWED = "dupResponse", "dupReviewed"
REQUIRED = ("Namespace", "GroupId", "ClientId", "UowName")
# The elements of the usr folder, each with the name of the unit's column.
USR = {
    "Namespace": "namespace",
    "GroupId": "group_id",
    "ClientId": "client_id",
    "UowName": "name",
    "BatchMode": "batch_mode",
    "PresGrpId": "presentment_group",
    "PresId": "presentment",
    "DebitAmount": "debit_amount",
    "CreditAmount": "credit_amount",
    "BusinessDay": "business_day",
    "PresReceiptTime": "presentment_received",
    "PartnerId": "partner",
    "ProductName": "product",
}
MOST_MATCHES = 10

Values = dict[str, str]  # An item's canonical values by field name, in sorted order. Empty ones are left out.


class Envelope(NamedTuple):
    """What a message says outside its body. It is plain JSON."""

    type: str
    usr: dict[str, str]  # All that the folder has. The known names are spelled as in USR, and at most 255 long.
    form: str  # How it came, and so how it is answered: "binary", "text" or "headers".
    batch_mode: bool
    business_day: str  # ISO, or "" if there is none or it cannot be read as a date.
    body: dict[str, Any]  # Where the body is, and its encoding. Only the reader knows what it holds.


class Piece(NamedTuple):
    items: int
    place: dict[str, Any]


class Outline(NamedTuple):
    total: int  # totalItems
    rerun: bool
    pieces: list[Piece]


class Prepared(NamedTuple):
    """An item, as its namespace sees it."""

    name: str  # Its itemId field.
    values: Values
    key: int | None  # A signed 64-bit hash of its primary keys. None if they are all empty, or a value is excluded.
    removal_key: int | None  # Likewise, and never equal to a key but by chance.


class ReplyRecord(NamedTuple):
    status: str  # potential, dup or nodup
    values: Values
    matches: list[dict[str, Any]]  # Each has "uow" and "item".
