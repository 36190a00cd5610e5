"""The payer, as an 835 names it, and what each of its settings may hold."""

import re
from collections.abc import Callable
from typing import NamedTuple

from claims.rules.x12.guides.maps import code_lists
from formats.x12.writer import USUAL, text


class Payer(NamedTuple):
    name: str
    id: str
    tax_id: str
    street: str
    city: str
    state: str
    postal_code: str
    contact: str
    phone: str


class PayerSetting(NamedTuple):
    name: str
    expected: str
    read: Callable[[str], str]  # Gives the value as an 835 has it, or "" if it is not as expected.
    help: str


def _words(name: str, least: int, most: int, help: str) -> PayerSetting:
    def read(typed: str) -> str:
        return typed if len(typed) >= least and text(typed, most) == typed else ""

    expected = f"{least} to {most} plain letters, digits or marks, with no accent and none of {' '.join(USUAL)}"
    return PayerSetting(name, expected, read, help)


def _digits(name: str, counts: tuple[int, ...], help: str) -> PayerSetting:
    def read(typed: str) -> str:
        digits = re.sub(r"\.0$|[-'(). ]", "", typed)
        return digits if digits.isascii() and digits.isdigit() and len(digits) in counts else ""

    return PayerSetting(name, f"{' or '.join(map(str, counts))} digits, with any leading zeros", read, help)


def state_code(typed: str) -> str:
    return typed.upper() if typed.upper() in code_lists()["states"] else ""


SETTINGS = {
    "name": _words("PayerName", 1, 60, "The payer's name in an 835."),
    "id": _words("PayerId", 2, 15, "The id by which providers know the payer. It is an 835's sender."),
    "tax_id": _digits("PayerTaxId", (9,), "The payer's tax id in an 835."),
    "street": _words("PayerStreet", 1, 55, "The payer's street address in an 835."),
    "city": _words("PayerCity", 2, 30, "The payer's city in an 835."),
    "state": PayerSetting("PayerState", "a state's code, such as MA", state_code, "The payer's state in an 835."),
    "postal_code": _digits("PayerPostalCode", (5, 9), "The payer's ZIP code in an 835."),
    "contact": _words("PayerContact", 1, 60, "Whom a provider asks about an 835."),
    "phone": _digits("PayerPhone", (10,), "The telephone number of that contact."),
}
