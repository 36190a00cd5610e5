"""One regular expression that proves a whole segment valid.

It never matches a wrong segment. It may fail a right but rare one, which `elements.flaws` then passes.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from claims.rules.x12.guides.elements import FORMS, Element, flaws
from formats.x12.chunks import COMPONENT, ELEMENT

_NEVER = "(?!)"
_TEXT = "[^\0-\x1f]"
_MOST_CODES = 100  # Longer lists cost more to compile than they save.


class Syntax(NamedTuple):
    """A rule on which elements go together: Paired, Required, Exclusive, Conditional or List conditional."""

    type: str
    numbers: tuple[int, ...]


def segment_pattern(tag: str, elements: Sequence[Element], rules: Sequence[Syntax]) -> str:
    ruled = {number for rule in rules for number in rule.numbers}
    values = [_value(element, elements[number - 1]) for number, element in enumerate(elements)]
    values = [f"(?P<e{number}>{value})" if number in ruled else value for number, value in enumerate(values, 1)]
    used = {number for number, element in enumerate(elements, 1) if element.usage != "N"}
    body = _sequence(elements, values, ELEMENT)
    return f"{tag}{ELEMENT}{body}(?<!{ELEMENT})" + "".join(_rule(rule, used) for rule in rules)


def _sequence(elements: Sequence[Element], values: list[str], separator: str) -> str:
    """Values between separators, which may stop once nothing more is required."""
    rest, needed = "", False
    for number, (element, value) in reversed(list(enumerate(zip(elements, values, strict=True)))):
        if element.usage == "N" and not rest:
            continue
        needed = needed or element.usage == "R"
        rest = {"R": value, "S": f"(?:{value})?", "N": ""}[element.usage] + rest
        if number:
            rest = separator + rest if needed else f"(?:{separator}{rest})?"
    return rest


def _value(element: Element, before: Element) -> str:
    if element.usage == "N":
        return ""
    if element.parts:
        return f"(?={_TEXT})" + _sequence(element.parts, [_value(part, part) for part in element.parts], COMPONENT)
    if not element.type:
        return f"[^{ELEMENT}]+"
    if element.codes:
        return _codes(element)
    if element.dated:
        return _any_of([f"(?<={ELEMENT}{code}{ELEMENT}){FORMS[code].pattern}" for code in before.codes & FORMS.keys()])
    if element.type in ("N0", "R"):
        return _number(element)
    digits = "(?=[0-9]{9})" if element.nine_digits else ""
    text = f"{digits}{_TEXT}{{{element.least},{element.most}}}+(?<! )"
    return f"(?={text}(?!{_TEXT})){FORMS[element.type].pattern}" if element.type in FORMS else text


def _number(element: Element) -> str:
    """A pattern for the usual numbers only: not negative, with at most two decimals."""
    if element.type == "N0" or element.most < element.least + 2:
        return f"[0-9]{{{element.least},{element.most}}}+"
    return rf"[0-9]{{{element.least},{min(element.most - 2, 10)}}}+(?:\.[0-9][0-9]?)?"


def _codes(element: Element) -> str:
    if len(element.codes) > _MOST_CODES:
        return _NEVER
    return _any_of([re.escape(code) for code in element.codes if not any(flaws(element, code))])


def _any_of(choices: list[str]) -> str:
    return f"(?:{'|'.join(sorted(choices))})" if choices else _NEVER


def _rule(rule: Syntax, used: set[int]) -> str:
    def given(number: int, then: str, otherwise: str) -> str:
        return f"(?(e{number})(?:{then})|(?:{otherwise}))" if number in used else otherwise

    def every(numbers: Sequence[int]) -> str:
        return "".join(given(number, "", _NEVER) for number in numbers)

    def none(numbers: Sequence[int]) -> str:
        return "".join(given(number, _NEVER, "") for number in numbers)

    def some(numbers: Sequence[int]) -> str:
        return given(numbers[0], "", some(numbers[1:])) if numbers else _NEVER

    first, *others = rule.numbers
    match rule.type:
        case "P":
            return given(first, every(others), none(others))
        case "R":
            return some(rule.numbers)
        case "C":
            return given(first, every(others), "")
        case "L":
            return given(first, some(others), "")
    return "".join(given(number, none(rule.numbers[after:]), "") for after, number in enumerate(rule.numbers, 1))
