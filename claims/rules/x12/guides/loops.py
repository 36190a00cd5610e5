"""The three implementation guides, as a loop for each level of a set."""

import re
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from claims.rules.x12.guides.elements import Element
from claims.rules.x12.guides.maps import Loop, read_loop
from claims.rules.x12.guides.segments import Layout, SegmentRule
from claims.rules.x12.values import ClaimType, Level

PROFESSIONAL_MAP = "837.5010.X222.A1.xml"
INSTITUTIONAL_MAP = "837Q3.I.5010.X223.A1.xml"
LOOP_IDS: dict[Level, str] = {
    "header": "HEADER",
    "provider": "2000A",
    "subscriber": "2000B",
    "patient": "2000C",
    "claim": "2300",
}

_TYPES: dict[str, ClaimType] = {"222": "professional", "223": "institutional", "224": "dental"}
_DENTAL_LINE_TAGS = ("TOO", "CN1", "AMT", "K3", "HCP", "NM1", "PRV", "N3", "N4", "SVD", "CAS", "PWK", "NTE")
_DENTAL_CLAIM_TAGS = ("DN1", "DN2", "HI", "SBR", "OI", "MOA", "PER", *_DENTAL_LINE_TAGS)


class Service(NamedTuple):
    """The segment that makes a service line, and the numbers of its elements."""

    tag: str
    procedure: int
    charge: int
    units: int
    most_lines: int
    strictly_numbered: bool  # Otherwise a wrong LX01 is a warning, since pyx12 does not reject it.


SERVICES: dict[ClaimType, Service] = {
    "professional": Service("SV1", 1, 2, 4, 50, True),
    "institutional": Service("SV2", 2, 3, 5, 999, False),
    "dental": Service("SV3", 1, 2, 6, 50, False),
}


def claim_type_of(version: str) -> ClaimType | None:
    match = re.fullmatch("005010X(22[234])(?:[A-Z][0-9]){0,2}", version)
    return _TYPES[match[1]] if match else None


@cache
def loops_of(claim_type: ClaimType) -> dict[Level, Loop]:
    if claim_type == "dental":
        professional = loops_of("professional")
        return {**professional, "claim": _dental_claim(professional["claim"])}
    name = PROFESSIONAL_MAP if claim_type == "professional" else INSTITUTIONAL_MAP
    loops = {level: read_loop(name, loop_id) for level, loop_id in LOOP_IDS.items()}
    loops["header"].children.insert(0, _unchecked("ST", "", 0))  # It is checked with the envelopes.
    _line_of(loops["claim"]).most = None  # Counting lines would multiply the walker's states.
    return loops


def _line_of(claim: Loop) -> Loop:
    return next(child for child in claim.children if isinstance(child, Loop) and child.id == "2400")


def _rule(loop: Loop, tag: str, qualifier: str = "") -> SegmentRule:
    rules = (child for child in loop.children if isinstance(child, SegmentRule) and child.tag == tag)
    return next(rule for rule in rules if not qualifier or rule.takes(qualifier))


def _unchecked(tag: str, loop: str, place: int, other_than: str = "") -> SegmentRule:
    return SegmentRule(tag, loop, "segment", False, place, None, lambda: ((), ()), other_than)


def _dental_claim(claim: Loop) -> Loop:
    """pyx12 has no dental map. This checks what Sluice uses, by the professional rules, and passes the rest."""
    line = _line_of(claim)
    date = replace(_rule(line, "DTP", "472"), required=False, place=2)
    line_rules: list[Loop | SegmentRule] = [
        replace(line.first, place=0),
        SegmentRule("SV3", "2400", "Dental Service", True, 1, 1, lambda: _dental_service(_rule(line, "SV1"))),
        date,
        replace(_rule(line, "REF", "6R"), place=2),
        _unchecked("DTP", "2400", 2, other_than="472"),
        _unchecked("REF", "2400", 2, other_than="6R"),
        *(_unchecked(tag, "2400", 2) for tag in _DENTAL_LINE_TAGS),
    ]
    rules: list[Loop | SegmentRule] = [
        replace(claim.first, place=0, read_layout=lambda: _dental_claim_layout(claim.first)),
        replace(date, loop="2300"),
        replace(_rule(claim, "REF", "F8"), place=2, most=None),  # Other payers' loops have one too.
        _unchecked("DTP", "2300", 2, other_than="472"),
        _unchecked("REF", "2300", 2, other_than="F8"),
        *(_unchecked(tag, "2300", 2) for tag in _DENTAL_CLAIM_TAGS),
        replace(line, place=3, children=line_rules),
    ]
    return replace(claim, children=rules)


def _dental_claim_layout(professional: SegmentRule) -> Layout:
    elements = list(professional.layout[0][:5])
    elements[4] = elements[4]._replace(parts=tuple(part._replace(codes=frozenset()) for part in elements[4].parts))
    return (*elements, *_anything("CLM", 6, 20)), ()


def _dental_service(professional: SegmentRule) -> Layout:
    procedure, charge, _, units, *_ = professional.layout[0]
    parts = [part._replace(ref=part.ref.replace("SV1", "SV3")) for part in procedure.parts]
    parts[0] = parts[0]._replace(codes=frozenset({"AD"}))
    elements = (
        procedure._replace(ref="SV301", parts=tuple(parts)),
        charge._replace(ref="SV302"),
        *_anything("SV3", 3, 5),
        units._replace(ref="SV306", usage="S"),
        *_anything("SV3", 7, 11),
    )
    return elements, ()


def _anything(tag: str, first: int, last: int) -> list[Element]:
    return [Element(f"{tag}{number:02}", "", "S") for number in range(first, last + 1)]
