"""The faults of interchanges, groups and sets themselves, with the codes that a TA1 or a 999 has for them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from claims.rules.x12.guides.loops import PROFESSIONAL_MAP, claim_type_of
from claims.rules.x12.guides.maps import read_segment
from claims.rules.x12.guides.segments import SegmentRule
from claims.rules.x12.values import ClaimType, Fault, Finding, Kind, Level, SetEnvelope
from formats.x12.chunks import ELEMENT, UNFIT
from formats.x12.envelopes import disagreements
from formats.x12.reader import UNREADABLE, Segment

MAX_SHOWN = 255

_CONTROL_MAP = "x12.control.00501.xml"
_LEVELS: dict[str, Level] = {
    **dict.fromkeys(("ISA", "IEA"), "interchange"),
    **dict.fromkeys(("GS", "GE"), "group"),
    **dict.fromkeys(("ST", "SE"), "set"),
}
# By the number of the element. The first is for the segment as a whole.
_CODES = {
    "ISA": "022 010 011 012 013 005 006 007 008 014 015 016 017 018 019 020 027".split(),  # noqa: SIM905
    "IEA": ["022", "021", "001"],
    "GS": ["1", "1", "1", "1", "1", "1", "6", "2", "2"],
    "GE": ["3", "5", "4"],
    "ST": ["6", "6", "7", "I6"],
    "SE": ["2", "4", "3"],
}
_MISSING = {"GS": "024", "ST": "6", "SE": "2", "GE": "3", "IEA": "023"}
_REPEATED = {"GS": ("GS06", "19", "interchange"), "ST": ("ST02", "23", "group")}
_PADDED = {2: 10, 4: 10, 6: 15, 8: 15}  # Editors and mailers trim the ISA's padding.
_OPEN_CODES = {"ISA11", "ISA16", "GS01", "GS08", "ST01", "ST03"}  # Delimiters, and what says which guide applies.
_UNFIT = re.compile(f"[\0-\x1f\x7f-\x9f{UNREADABLE}]")


def shown(segment: Segment, number: int) -> str:
    return segment.value(number)[:MAX_SHOWN]


def own_faults(segment: Segment) -> list[Fault]:
    """The faults of an envelope segment's elements, without comparing it with other segments."""
    values = [_UNFIT.sub(UNFIT, value) for value in segment.elements]
    if segment.tag == "ISA":
        values = [value.ljust(_PADDED.get(number, 0)) for number, value in enumerate(values)]
    rule, text = _rule(segment.tag), ELEMENT.join(values)
    findings = [] if rule.proves(text) else rule.findings(text)
    return [_fault(segment, finding.element, finding.message, finding.kind) for finding in findings]


def trailer_faults(header: Segment, trailer: Segment, inner: int) -> list[Fault]:
    wrong = disagreements(header, trailer, inner)
    return [_fault(trailer, f"{trailer.tag}{number:02}", message) for number, message in wrong] or own_faults(trailer)


def missing(tag: str, noticed: Segment) -> Fault:
    level = "interchange" if tag == "GS" else _LEVELS[tag]
    finding = Finding(tag, "", "", _MISSING[tag], "missing", f"The {tag} segment is missing before this one.")
    return finding.at(level, noticed.position, noticed.line)


def repeated(header: Segment) -> Fault:
    element, code, around = _REPEATED[header.tag]
    fault = _fault(header, element, f"The control number in {element} was used before in this {around}.")
    return {**fault, "code": code}


def group_faults(header: Segment) -> Iterator[Fault]:
    """The faults of a GS that count only if the group holds claims."""
    if header.value(1) != "HC":
        yield _fault(header, "GS01", "GS01 must be HC in a group of claims.")
    if not claim_type_of(header.value(8)):
        yield _fault(header, "GS08", "GS08 must name the guide of its claims, such as 005010X222A1.")


def set_envelope(header: Segment, group: Segment, following: list[Segment]) -> SetEnvelope:
    """Read a transaction set's envelope from its ST, its GS and the header segments `following` the ST."""

    def find(tag: str, qualifier: str = "") -> Segment:
        found = (each for each in following if each.tag == tag and qualifier in ("", each.value(1)))
        return next(found, header._replace(elements=[]))

    start, submitter, receiver = find("BHT"), find("NM1", "41"), find("NM1", "40")
    claim_type = _claim_type(header, group)
    return SetEnvelope(
        position=header.position,
        control=shown(header, 2),
        version=shown(header, 3) or shown(group, 8),
        identifier=shown(header, 1),
        claim_type=claim_type,
        reference=shown(start, 3),
        encounter=start.value(6) == "RP",
        transaction_type=shown(start, 6),
        submitter_id=shown(submitter, 9),
        submitter_name=shown(submitter, 3),
        receiver_id=shown(receiver, 9),
        receiver_name=shown(receiver, 3),
        faults=[] if claim_type else [_unreadable(header, group)],
    )


def _claim_type(header: Segment, group: Segment) -> ClaimType | Literal[""]:
    return (header.value(1) == "837" and claim_type_of(_version(header, group))) or ""


def _version(header: Segment, group: Segment) -> str:
    """ST03 overrides GS08, if it names a guide at all."""
    return header.value(3) if re.fullmatch("00[0-9]{4}X[0-9]{3}(?:[A-Z][0-9])*", header.value(3)) else group.value(8)


def _unreadable(header: Segment, group: Segment) -> Fault:
    if (identifier := header.value(1)) != "837":
        named = f"is an X12 {identifier}, and" if re.fullmatch("[0-9]{3}", identifier) else "is"
        return {**_fault(header, "ST01", f"This set {named} not an 837."), "code": "1"}
    version = _version(header, group)
    named = f"version {version}" if re.fullmatch("00[0-9A-Z]{4,10}", version) else "an unknown version"
    return _fault(header, "ST03", f"This 837 is of {named}. Sluice reads 005010X222, X223 and X224.")


def _fault(segment: Segment, element: str, message: str, kind: Kind = "invalid") -> Fault:
    codes, number = _CODES[segment.tag], int(element[-2:] or 0)
    finding = Finding(segment.tag, "", element, codes[number if number < len(codes) else 0], kind, message)
    return finding.at(_LEVELS[segment.tag], segment.position, segment.line)


@cache
def _rule(tag: str) -> SegmentRule:
    rule = read_segment(PROFESSIONAL_MAP if tag in ("ST", "SE") else _CONTROL_MAP, tag)
    elements, rules = rule.layout
    rule.layout = tuple(each._replace(type="") if each.ref in _OPEN_CODES else each for each in elements), rules
    return rule
