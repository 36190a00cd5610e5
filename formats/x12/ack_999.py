"""The 999: which sets of a group keep to the syntax, and where the others do not."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple, Protocol

from formats.x12 import writer as x12
from formats.x12.received import TAG, Fault, GroupEnvelope, InterchangeEnvelope, SetEnvelope
from formats.x12.replies import UNKNOWN, Stamp, element, one_of, reply_envelope
from formats.x12.writer import composite, identifier, segment

VERSION = "005010X231A1"

_GROUP_KINDS = {"BE", "HB", "HC", "HI", "HN", "HP", "HR", "HS", "RA"}
_SET_KINDS = {"270", "271", "276", "277", "278", "820", "834", "835", "837"}
_SEGMENT_CODES = {*map(str, range(1, 9)), "I4", "I6", "I7", "I8", "I9"}
_ELEMENT_CODES = {*map(str, range(1, 14)), "I6", "I9", "I10", "I11", "I12", "I13"}
_SET_CODES = {*map(str, [*range(1, 14), *range(15, 20), *range(23, 28)]), "I5", "I6"}
_GROUP_CODES = {*map(str, [*range(1, 7), *range(10, 20), *range(23, 27)])}
_ENVELOPES = {"interchange", "group", "set"}
_ELEMENT = re.compile(r"([0-9]{2})(?:-([0-9]{1,2}))?\Z")
_LAST_POSITION = 999_999  # IK302 has six digits in pyx12.


class Answered(Protocol):
    """A transaction set that is to be acknowledged."""

    @property
    def envelope(self) -> SetEnvelope: ...

    @property
    def loose(self) -> list[Fault]:
        """The faults that belong to no record, such as a claim."""

    @property
    def flawed(self) -> Callable[[], Iterable[list[Fault]]]:
        """Gives the faults of each record that has any, in file order."""


class _Error(NamedTuple):
    position: int
    tag: str
    loop: str
    element: str
    code: str
    in_header: bool


def write_999(
    stamp: Stamp, interchange: InterchangeEnvelope, group: GroupEnvelope, sets: Iterable[Answered]
) -> Iterator[str]:
    """Write a whole interchange. The group's trailer is looked at only after its last set, so `sets` may fill it in."""
    envelope = reply_envelope(stamp, interchange, group["header"])
    reply = x12.transaction_set("999", stamp.control, VERSION, _body(interchange, group, sets))
    return x12.interchange(envelope, x12.functional_group(envelope, "FA", VERSION, [reply]))


def _body(interchange: InterchangeEnvelope, group: GroupEnvelope, sets: Iterable[Answered]) -> Iterator[str]:
    gs = group["header"]
    kind = one_of(element(gs, 1), _GROUP_KINDS, "HC")
    yield segment("AK1", kind, _number(element(gs, 6), 9) or "0", identifier(element(gs, 8), 12) or UNKNOWN)
    envelope_rejected = bool(_syntax(interchange["faults"] + group["faults"]))
    verdicts: Counter[str] = Counter()
    for each in sets:
        verdict = yield from _set_response(each, "834" if kind == "BE" else "837", envelope_rejected)
        verdicts[verdict] += 1
    yield _group_verdict(group, verdicts)


def _group_verdict(group: GroupEnvelope, verdicts: Counter[str]) -> str:
    received, accepted = str(verdicts.total()), verdicts["A"] + verdicts["E"]
    verdict = "R" if not accepted else "P" if verdicts["R"] else "E" if verdicts["E"] else "A"
    stated = _number(group["stated_sets"].strip(), 6) or received
    return segment("AK9", verdict, stated, received, str(accepted), *_codes(group["faults"], _GROUP_CODES)[:5])


def _set_response(answered: Answered, usual_kind: str, envelope_rejected: bool) -> Generator[str, None, str]:
    """Yield a set's AK2 loop, and return its IK501 code."""
    envelope = answered.envelope
    kind = one_of(envelope["identifier"], _SET_KINDS, usual_kind)
    yield segment("AK2", kind, identifier(envelope["control"], 9).rjust(4, "0"), identifier(envelope["version"], 35))
    rejected, flawed = envelope_rejected or bool(_syntax(envelope["faults"])), False
    merged = heapq.merge(sorted(_errors(answered.loose)), _each_once(answered.flawed()))
    for (position, tag, loop), found in groupby(merged, key=lambda error: error[:3]):
        errors = list(found)
        flawed = True
        rejected = rejected or any(error.in_header for error in errors)
        yield from _segment_notes(tag, position - envelope["position"] + 1, loop, errors)
    verdict = "R" if rejected else "E" if flawed else "A"
    codes = _codes(envelope["faults"], _SET_CODES)
    if flawed and "5" not in codes:
        codes.append("5")  # One or more segments in error.
    yield segment("IK5", verdict, *codes[:5])
    return verdict


def _each_once(claims: Iterable[list[Fault]]) -> Iterator[_Error]:
    """Yield each error once. Claims that inherit an error are consecutive, so only the previous claim is compared."""
    previous: set[_Error] = set()
    for faults in claims:
        errors = _errors(faults)
        yield from sorted(errors - previous)
        previous = errors


def _errors(faults: list[Fault]) -> set[_Error]:
    return {
        _Error(each["position"], each["tag"], each["loop"], each["element"], each["code"], each["level"] == "header")
        for each in _syntax(faults)
        if each["level"] not in _ENVELOPES
    }


def _segment_notes(tag: str, position: int, loop: str, errors: list[_Error]) -> Iterator[str]:
    if not 0 < position <= _LAST_POSITION:
        return
    # What stands where a tag should be may be anything, such as the end of a name.
    shown = tag if TAG.fullmatch(tag) else "???"
    where = (shown, str(position), _number(loop[:4], 4))
    codes, notes = [], []
    for error in errors:
        if place := _ELEMENT.search(error.element):
            numbers = composite(*(str(int(number)) for number in place.groups() if number))
            notes.append(segment("IK4", numbers, "", one_of(error.code, _ELEMENT_CODES, "I12")))
        else:
            codes.append("8" if error.element else one_of(error.code, _SEGMENT_CODES, "8"))
    for code in dict.fromkeys(codes):
        if not (code == "8" and notes):
            yield segment("IK3", *where, code)
    if notes:
        yield segment("IK3", *where, "8")  # The segment has element errors.
        yield from dict.fromkeys(notes)


def _syntax(faults: list[Fault]) -> list[Fault]:
    return [fault for fault in faults if fault["code"] and not fault["warning"]]


def _codes(faults: list[Fault], allowed: set[str]) -> list[str]:
    return list(dict.fromkeys(fault["code"] for fault in _syntax(faults) if fault["code"] in allowed))


def _number(value: str, longest: int) -> str:
    return value if value.isascii() and value.isdigit() and len(value) <= longest else ""
