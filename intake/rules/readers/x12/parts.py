"""What Sluice does with each part of an 834. A part that this table lacks stops its record or, in the header, its file.

A segment that is harmless as a whole has one entry. Any other has an entry for each element, and where the codes of an
element differ in what they mean to Sluice, for each code. Harmless means that it cannot change who is covered, by which
plan, or when. A field may still take a harmless part: see `named_parts`.
"""

from collections import defaultdict
from collections.abc import Mapping
from enum import Enum, StrEnum
from functools import lru_cache

from formats.quoting import quoted, shortened
from formats.x12.reader import Segment


class Use(Enum):
    USED = "used"
    HARMLESS = "harmless"
    STOPS = "stops"


class Loop(StrEnum):
    HEADER = "the header"  # With the envelopes, and 1000A to 1100C.
    MEMBER = "the member's own loop (2000)"
    NAME = "the loop of the member's name (2100A)"
    INCORRECT_NAME = "the loop of the incorrect name (2100B)"
    OTHER_PARTY = "the loop of another name or address (2100C to 2100H)"
    DISABILITY = "the disability loop (2200)"
    COVERAGE = "the coverage loop (2300)"
    PROVIDER = "the provider loop (2310)"
    OTHER_INSURANCE = "the loop of other insurance (2320)"
    REPORTING = "the reporting categories (2700)"


USED, HARMLESS, STOPS = Use
Entry = Use | Mapping[str, Use]


def _uses(used: str = "", harmless: str = "") -> dict[str, Use]:
    return dict.fromkeys(used.split(), USED) | dict.fromkeys(harmless.split(), HARMLESS)


OTHER_PARTIES = _uses(harmless="31 36 M8 S3 6Y 9K E1 EI EXS GB GD J6 LR QD S1 TZ X4 45")

PARTS: dict[Loop, dict[str, Entry]] = {
    Loop.HEADER: {
        # `formats.x12.envelopes` proves the envelopes whole. Who sent the file matters less than whose members it has.
        **_uses("GS ST SE GE IEA ISA11 ISA13 ISA16", "TA1 ACT"),
        **_uses(harmless="ISA01 ISA02 ISA03 ISA04 ISA05 ISA06 ISA07 ISA08 ISA09 ISA10 ISA12 ISA14"),
        "ISA15": _uses("P T"),
        "BGN01": _uses("00 15 22"),
        **_uses("BGN03 BGN04", "BGN02 BGN05 BGN06"),
        "BGN08": _uses("2 4 RX"),
        "REF01": _uses("38"),
        "DTP01": _uses("007", "090 091 303 382 388"),
        "QTY01": _uses("TO", "DT ET"),
        "N101": _uses("P5", "IN BO TV"),
        **_uses("REF02 DTP03 QTY02 N102 N104", "DTP02 N103"),
    },
    Loop.MEMBER: {
        **_uses("INS01 INS03 INS12", "INS04 INS06 INS07 INS08 INS09 INS10 INS11 INS13 INS17"),
        "INS02": _uses("01 03 04 05 06 07 08 09 10 11 12 13 14 15 16 17 18 19 23 24 25 26 31 38 53 60 D2 G8 G9"),
        "INS05": _uses("C S", "A T"),
        "REF01": _uses("0F", "1L 17 23 3H 4A 6O ABB D3 DX F6 P5 Q4 QQ ZZ"),
        # Dates of employment, education, Medicare and Medicaid neither start nor end coverage here.
        "DTP01": _uses("303 340 341 356 357", "050 286 296 297 300 301 336 337 338 339 350 351 383 385 386 393 394")
        | _uses(harmless="473 474"),
        **_uses("REF02 DTP03", "DTP02"),
    },
    Loop.NAME: {
        **_uses("NM101 NM103 NM104 NM105 NM109", "NM102 NM106 NM107"),
        "NM108": _uses("34 ZZ"),
        **_uses("N301 N302 N401 N402 N403", "N404 N405 N406 N407"),
        **_uses("DMG02 DMG03", "DMG01 DMG04 DMG05 DMG06 DMG10 DMG11"),
        **_uses(harmless="PER EC ICM AMT HLH LUI"),
    },
    Loop.INCORRECT_NAME: {  # Used to find the member whose id, name or birth date the record corrects.
        **_uses("NM101 NM104 NM109", "NM102 NM103 NM105 NM106 NM107 NM108"),
        **_uses("DMG02", "DMG01 DMG03 DMG04 DMG05 DMG06 DMG10 DMG11"),
    },
    Loop.OTHER_PARTY: {
        "NM101": OTHER_PARTIES,
        **_uses(harmless="NM102 NM103 NM104 NM105 NM106 NM107 NM108 NM109 PER N3 N4"),
    },
    Loop.DISABILITY: {"DTP01": _uses(harmless="360 361"), **_uses(harmless="DSB DTP02 DTP03")},
    Loop.COVERAGE: {
        **_uses("HD01 HD03 HD04 HD05", "HD02 HD09"),
        "DTP01": _uses("303 348 349", "300 343 543 695"),
        **_uses("DTP03", "DTP02 AMT REF IDC"),
    },
    Loop.PROVIDER: {
        "NM101": _uses(harmless="1X 3D 80 FA OD P3 QA QN Y2"),
        **_uses(harmless="LX NM102 NM103 NM104 NM105 NM106 NM107 NM108 NM109 NM110 N3 N4 PER PLA"),
    },
    Loop.OTHER_INSURANCE: {  # A claim says for itself what another payer has paid.
        "DTP01": _uses(harmless="344 345"),
        "NM101": _uses(harmless="36 GW IN"),
        **_uses(harmless="COB REF DTP02 DTP03 NM102 NM103 NM108 NM109 N3 N4 PER"),
    },
    Loop.REPORTING: {  # REF02 may mark an ending as a cancellation.
        "DTP01": _uses(harmless="007"),
        **_uses("REF02", "LS LE LX N1 REF01 DTP02 DTP03"),
    },
}

_OPENERS = {"INS": Loop.MEMBER, "DSB": Loop.DISABILITY, "HD": Loop.COVERAGE, "COB": Loop.OTHER_INSURANCE}
_NAMES = {"IL": Loop.NAME, "74": Loop.NAME, "70": Loop.INCORRECT_NAME}


def loop_opened(segment: Segment, within: Loop) -> Loop | None:
    """The loop that a segment opens, or None if the segment belongs to the one that it stands in."""
    if segment.tag == "NM1":
        is_inner = within in (Loop.PROVIDER, Loop.OTHER_INSURANCE)
        return _NAMES.get(segment.value(1)) or (None if is_inner else Loop.OTHER_PARTY)
    if segment.tag == "LX":
        return None if within is Loop.REPORTING else Loop.PROVIDER
    return Loop.REPORTING if segment.tag == "LS" else _OPENERS.get(segment.tag)


@lru_cache(maxsize=256)
def use_of(loop: Loop, tag: str, number: int, code: str) -> Use:
    entry = PARTS[loop].get(tag) or PARTS[loop].get(f"{tag}{number:02}", STOPS)
    return entry if isinstance(entry, Use) else entry.get(code, STOPS)


def _free_elements() -> dict[tuple[Loop, str], set[int]]:
    """For each segment that is listed by element, the elements that may hold anything."""
    free: dict[tuple[Loop, str], set[int]] = defaultdict(lambda: {0})
    for loop, parts in PARTS.items():
        for name, entry in parts.items():
            if len(name) > 3:
                free[loop, name[:-2]] |= {int(name[-2:])} if entry in (USED, HARMLESS) else set()
    return dict(free)


_FREE = _free_elements()


def why_it_stops(loop: Loop, segment: Segment) -> str:
    """Why a segment stops its record or file, or "". Only short codes are quoted, since a value may be sensitive."""
    tag = segment.tag
    free = _FREE.get((loop, tag))
    if free is None:
        return "" if PARTS[loop].get(tag, STOPS) is not STOPS else f"{shortened(tag[:3])} has no meaning in {loop}."
    for number, element in enumerate(segment.elements):
        # The first element is a qualifier, which must not be empty.
        if (
            number not in free
            and ((code := element.strip()) or number == 1)
            and use_of(loop, tag, number, code) is STOPS
        ):
            what = quoted(code) if len(code) <= 3 else "a value"
            return f"{tag}{number:02} holds {what}, which has no meaning in {loop}."
    return ""
