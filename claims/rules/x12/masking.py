"""What staff may see of a claim without asking to reveal it: no member id, social security number or birth date.

A damaged claim can have these anywhere, so the segments that may hold them show only what is known to be harmless.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import msgspec

from claims.rules.x12.values import TAG, Block, ClaimFields, Fault, Level
from formats.text import MASK

_CODE = re.compile(r"[A-Z0-9]{0,3}")
_LONG_NUMBER = re.compile(r"\d[\d/ -]{4,}\d")
_BIRTH_OCCURRENCE = re.compile(r"BH.[ABCEFG]1")  # The NUBC's occurrence codes for an insured's birth date.
_LEAST_TELLING = 4  # A shorter value is too common to be looked for in the fields.

# The tags of the 837 guides within an HL, but NTE and K3, whose free text may say anything.
_PLAIN_TAGS = {
    *("AMT", "CAS", "CL1", "CLM", "CN1", "CR1", "CR2", "CR3", "CRC", "CTP", "CUR", "DN1", "DN2", "DTP", "FRM", "HCP"),
    *("HI", "HL", "LIN", "LQ", "LX", "MEA", "MIA", "MOA", "N3", "N4", "OI", "PAT", "PER", "PRV", "PS1", "PWK", "QTY"),
    *("SBR", "SV1", "SV2", "SV3", "SV5", "SVD", "TOO"),
}
# NM101 of providers, facilities and payers, and NM108 of their public numbers.
_BUSINESSES = {"45", "71", "72", "77", "82", "85", "87", "DD", "DK", "DN", "DQ", "P3", "PE", "PR", "PW", "QB", "ZZ"}
_BUSINESS_IDS = {"24", "46", "PI", "XV", "XX"}
# REF01 of the numbers of providers, payers, claims and authorisations.
_PLAIN_REFERENCES = {
    *("0B", "1G", "1J", "2U", "4N", "6R", "9A", "9B", "9C", "9D", "9F", "BT", "D9", "EI", "EW", "F4", "F5", "F8"),
    *("FY", "G1", "G2", "G3", "G4", "LU", "LX", "NF", "P4", "T4", "VY", "X4", "XZ"),
}


class Segment(NamedTuple):
    level: Level
    position: int
    elements: list[str]  # With the tag at 0.
    secret: set[int]  # The numbers of the elements to mask.

    def masked(self) -> list[str]:
        return [MASK if number in self.secret else value for number, value in enumerate(self.elements)]


def segments_of(blocks: Iterable[Block], separator: str, faults: Iterable[Fault]) -> list[Segment]:
    damaged = {(fault["position"], fault["tag"]) for fault in faults if fault["kind"] in ("missing", "invalid")}
    segments = []
    for level, first, text in blocks:
        for position, line in zip(count(first), text.split("\n")):
            elements = line.split(separator)
            secret = _secret([each.strip() for each in elements], (position, elements[0]) in damaged)
            segments.append(Segment(level, position, elements, secret))
    return segments


def masked_tag(tag: str) -> str:
    """Mask what is not a real tag: with the wrong separators, a whole segment is taken for its tag."""
    return tag if not tag or TAG.fullmatch(tag) else MASK


def masked_fields(fields: ClaimFields, segments: Iterable[Segment]) -> ClaimFields:
    """Mask the ids and birth dates, and any other field that holds a value which is masked in the segments."""
    secrets = {segment.elements[number].strip() for segment in segments for number in segment.secret}
    telling = {secret for secret in secrets if len(secret) >= _LEAST_TELLING}

    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: masked(each) for name, each in value.items()}
        if isinstance(value, list):
            return [masked(each) for each in value]
        return MASK if isinstance(value, str) and any(secret in value for secret in telling) else value

    shown = masked(msgspec.to_builtins(fields))
    for person in (shown["subscriber"], shown["patient"]):
        person |= {name: MASK for name in ("id", "tax_id", "birth_date") if person[name]}
    return msgspec.convert(shown, ClaimFields)


def _secret(values: Sequence[str], damaged: bool) -> set[int]:
    # Without its terminator, a segment runs on into the next.
    end = next((number for number in range(1, len(values)) if values[number].endswith(("NM1", "DMG", "REF"))), None)
    return {
        number
        for number, value in enumerate(values)
        if value and ((end is not None and number > end) or not _is_plain(values, number, damaged))
    }


def _is_plain(values: Sequence[str], number: int, damaged: bool) -> bool:
    tag, value = values[0], values[number]
    if number == 0:
        return masked_tag(tag) == tag
    if tag == "NM1":
        return _is_plain_in_name(values, number)
    if tag == "REF" and values[1] in _PLAIN_REFERENCES:
        return number <= 2 or not _LONG_NUMBER.search(value)
    if tag in ("REF", "DMG", "NTE"):
        return number != 2 and bool(_CODE.fullmatch(value))
    if tag not in _PLAIN_TAGS or (tag == "HI" and _BIRTH_OCCURRENCE.match(value)):
        return False
    in_its_place = (tag, number) == ("CLM", 1) or ((tag, number) == ("DTP", 3) and values[2] in ("D8", "RD8"))
    return not damaged or in_its_place or not _LONG_NUMBER.search(value)


def _is_plain_in_name(values: Sequence[str], number: int) -> bool:
    business, value = values[1] in _BUSINESSES, values[number]
    if number == 9:
        return business and values[8] in _BUSINESS_IDS
    if 3 <= number <= 7:
        return not (_LONG_NUMBER.search(value) if business else any(map(str.isdigit, value)))
    return bool(_CODE.fullmatch(value))
