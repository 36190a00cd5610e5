"""The reader: it fills a claim's `ClaimFields` from the claim's segments. What cannot be read is left empty."""

import re
from datetime import date
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from claims.rules.adjudication.prior_payers import OtherPayer, Result, owed_by_line
from claims.rules.x12.checking.envelopes import MAX_SHOWN
from claims.rules.x12.guides.elements import FORMS, cents
from claims.rules.x12.guides.loops import SERVICES
from claims.rules.x12.parts import ACCIDENT, PENDS, Handling, parts_that_pend
from claims.rules.x12.values import Block, ClaimFields, ClaimType, LineFields, Party

Values = list[str]  # A segment's elements, with the tag at 0.

EDITION = 7  # Raise it with any change to the fields. Stored rows are then read again from their segments.

_PADDING = [""] * 10
_NONE = ["", *_PADDING]
_NUMBER = re.compile(FORMS["R"].pattern)
_DAY = re.compile("[0-9]{8}")
_DIAGNOSES = {"ABK", "BK", "ABF", "BF"}  # The principal one and the others, in ICD-10 and ICD-9.
# In ICD-10: hurt while working for pay, or as the rider or occupant of a motor vehicle.
_OTHERS_MAY_OWE = re.compile("Y990|V[2-7][0-9]")
# The types of bill for inpatients: hospitals, swing beds, nursing and religious facilities, residential care.
_INPATIENT = {"11", "18", "21", "28", "41", "65", "66", "86"}
_EMERGENCY_ROOM = "23"  # A place of service.
_EMERGENCY_CARE = {*map(str, range(99281, 99286)), "0450", "0451", "0452", "0459", "0981"}  # Visits, revenue codes.


def read_fields(
    claim_type: ClaimType, blocks: list[Block], delimiters: list[str], transaction_type: str = ""
) -> ClaimFields:
    """Read one claim, with the loops above it. `transaction_type` is BHT06 of the claim's set."""
    element, _, component, _ = delimiters
    texts = {level: text for level, _, text in blocks}
    own = _segments(texts.get("claim", ""), element)
    claim, other_payers, line_loops = _loops_of_claim(own)
    insured = _segments(texts.get("subscriber", ""), element)
    dependent = _segments(texts["patient"], element) if "patient" in texts else []
    subscriber, policy, payer = _party(insured, "IL"), _find(insured, "SBR"), _find(insured, "NM1", "PR")
    provider, currency, outer_parts = _provider(texts.get("provider", ""), element, component, transaction_type)
    header = _find(claim, "CLM")
    location = header[5].split(component) + _PADDING
    fields = ClaimFields(
        edition=EDITION,
        provider=provider,
        subscriber=subscriber,
        patient=_party(dependent, "QC") if dependent else subscriber,
        relationship=_find(dependent, "PAT")[1] if dependent else "18",
        group=policy[3],
        responsibility=policy[1],
        filing_code=policy[9],
        facility=location[0],
        frequency=location[2],
        original_claim=_find(claim, "REF", "F8")[2],
        payer_id=payer[9],
        payer_name=payer[3],
        currency=currency,
        assigned=header[8] == "Y",
    )
    fields.statement_from, fields.statement_to = statement = _period(_find(claim, "DTP", "434")[3])
    fields.died = _day(_find(dependent or insured, "PAT")[6])
    if rendering := _find(claim, "NM1", "82")[9]:
        fields.rendering = _party(claim, "82")
    inherited = _Inherited(_NONE, statement, rendering, provider.id, location[0] == _EMERGENCY_ROOM)
    if claim_type == "institutional":
        fields.is_stay = location[0] in _INPATIENT
        inherited.emergency = _find(claim, "CL1")[1] == "1"  # CL101 is the type of admission.
    elif claim_type == "dental":
        fields.predetermination = header[19:20] == ["PB"]
        inherited.date = _find(claim, "DTP", "472")
    for loop in line_loops:
        fields.lines.append(_line(claim_type, loop, component, inherited))
    _add_other_payers(fields, other_payers, line_loops)
    parts = dict(
        outer_parts
        + parts_that_pend("member", insured + dependent, component)
        + parts_that_pend("claim", own, component)
    )
    for code in _health_codes(claim, component):
        if code[0] in _DIAGNOSES:
            fields.diagnoses.append(code[1])
        if code[0] in ("ABF", "ABN") and _OTHERS_MAY_OWE.match(code[1]):
            parts["a cause of injury in HI"] = ACCIDENT
    for part, handling in parts.items():
        if handling == ACCIDENT:
            fields.accident_marks.append(part)
        elif handling == PENDS:
            fields.unhandled_parts.append(part)
    return fields


def _segments(text: str, separator: str) -> list[Values]:
    return [
        (line.split(separator) if len(line) <= MAX_SHOWN else [each[:MAX_SHOWN] for each in line.split(separator)])
        + _PADDING
        for line in text.split("\n")
    ]


def _loops_of_claim(segments: list[Values]) -> tuple[list[Values], list[list[Values]], list[list[Values]]]:
    """The claim's own segments, the loops of its other payers, and the loops of its lines."""
    claim: list[Values] = []
    loop, payers, lines = claim, [], []
    for values in segments:
        if values[0] == "LX":
            lines.append(loop := [values])
        elif values[0] == "SBR" and not lines:
            payers.append(loop := [values])
        else:
            loop.append(values)
    return claim, payers, lines


def _health_codes(segments: list[Values], component: str) -> list[Values]:
    return [
        each.split(component)
        for values in segments
        if values[0] == "HI"
        for each in filter(None, values[1:])
        if component in each
    ]


def _cut(segments: list[Values], tag: str) -> list[list[Values]]:
    """Cut segments into loops that start with `tag`. The first list has the segments before any such loop."""
    parts: list[list[Values]] = [[]]
    for values in segments:
        if values[0] == tag:
            parts.append([])
        parts[-1].append(values)
    return parts


def _find(segments: list[Values], tag: str, qualifier: str = "") -> Values:
    for values in segments:
        if values[0] == tag and (not qualifier or values[1] == qualifier):
            return values
    return _NONE


@lru_cache(maxsize=64)
def _provider(
    text: str, separator: str, component: str, transaction_type: str
) -> tuple[Party, str, list[tuple[str, Handling]]]:
    """What many claims share: the billing provider, its currency, and the parts there or in the header that pend."""
    segments = _segments(text, separator)
    parts = parts_that_pend("header", [["BHT", *[""] * 5, transaction_type]], component)
    parts += parts_that_pend("provider", segments, component)
    return _party(segments, "85"), _find(segments, "CUR")[2] or "USD", parts


def _name_loop(segments: list[Values], role: str) -> list[Values]:
    loop: list[Values] = []
    for values in segments:
        if values[0] == "NM1" and loop:
            break
        if loop or (values[0] == "NM1" and values[1] == role):
            loop.append(values)
    return loop


def _party(segments: list[Values], role: str) -> Party:
    loop = _name_loop(segments, role)
    first = {values[0]: values for values in reversed(loop)}.get
    name, town, person = first("NM1", _NONE), first("N4", _NONE), first("DMG", _NONE)
    return Party(
        id=name[9],
        last=name[3],
        first=name[4],
        is_person=name[2] == "1",
        tax_id=(_find(loop, "REF", "EI")[2] or _find(loop, "REF", "SY")[2]) if role == "85" else "",
        birth_date=_day(person[2]),
        gender=person[3],
        street=first("N3", _NONE)[1],
        city=town[1],
        state=town[2],
        postal_code=town[3],
    )


class _Inherited(Struct):
    """What a line takes from its claim."""

    date: Values
    statement: tuple[str, str]
    rendering: str
    billing: str
    emergency: bool


def _line(claim_type: ClaimType, segments: list[Values], component: str, claim: _Inherited) -> LineFields:
    service, line = SERVICES[claim_type], LineFields()
    values, dated, rendering, teeth = _NONE, claim.date, claim.rendering, []
    for each in reversed(segments):  # So that of two alike, the first counts.
        match each[0]:
            case service.tag:
                values = each
            case "DTP" if each[1] == "472":
                dated = each
            case "REF" if each[1] == "6R":
                line.control = each[2]
            case "NM1" if each[1] == "82":
                rendering = each[9]
            case "SVD":
                line.prior_payers_paid += cents(each[2]) or 0
            case "TOO":
                teeth.append(each[2].upper().lstrip("0"))
    line.qualifier, line.code, modifiers, line.description = _procedure(values[service.procedure], component)
    line.modifiers += modifiers
    units, revenue_code, is_marked = values[service.units], "", False
    if claim_type == "professional":
        line.place, line.in_minutes = values[5], values[3] == "MJ"
        is_marked = values[9] == "Y" or line.place == _EMERGENCY_ROOM
    elif claim_type == "institutional":
        line.revenue_code, line.in_days, line.non_covered = values[1], values[4] == "DA", cents(values[7] or "0") != 0
        revenue_code = line.revenue_code and line.revenue_code.zfill(4)
    else:
        line.place, units = values[3], units or "1"
        teeth += [f"area {area}" for area in values[4].split(component) if area]
    line.units, line.charged = _plain(units), cents(values[service.charge]) or 0
    line.service = (line.code or revenue_code).upper()
    line.date, line.date_to = period = _period(dated[3])
    line.first_day, last_day = period if line.date else claim.statement
    line.last_day = last_day or line.first_day
    line.emergency = claim.emergency or is_marked or line.code in _EMERGENCY_CARE or revenue_code in _EMERGENCY_CARE
    line.rendering = "" if rendering == claim.billing else rendering
    line.tooth = " ".join(sorted(teeth)) if teeth else ""
    return line


@lru_cache(maxsize=4096)
def _procedure(composite: str, separator: str) -> tuple[str, str, tuple[str, ...], str]:
    """A procedure's qualifier, code, modifiers and description."""
    parts = composite.split(separator) + _PADDING
    return parts[0], parts[1], tuple(filter(None, parts[2:6])), parts[6]


def _add_other_payers(fields: ClaimFields, payers: list[list[Values]], lines: list[list[Values]]) -> None:
    """Note what other payers have paid, and what they have left to the patient on each line."""
    others = []
    for loop in payers:
        others.append(_other_payer(loop, lines, len(payers) == 1))
        fields.prior_payers_paid += cents(_find(loop, "AMT", "D")[2]) or 0
    result, owed = owed_by_line(fields.responsibility, others, [line.charged for line in fields.lines])
    fields.prior_result = result.value
    for place, amount in enumerate(owed):
        fields.lines[place].owed = amount


def _other_payer(segments: list[Values], lines: list[list[Values]], is_only_one: bool) -> OtherPayer:
    """Read another payer's loop, and its results on the lines, which name the payer by its id in SVD01."""
    payer_id, by_line = _find(segments, "NM1", "PR")[9], []
    for line in lines:
        loops = [loop for loop in _cut(line, "SVD")[1:] if is_only_one or loop[0][1] == payer_id]
        adjustments = [values for loop in loops for values in loop]
        by_line.append(_result([loop[0][2] for loop in loops], adjustments) if loops else None)
    paid = [values[2] for values in segments if values[:2] == ["AMT", "D"]]
    return OtherPayer(segments[0][1], _result(paid, segments), by_line)


def _result(payments: list[str], segments: list[Values]) -> Result:
    """Add up payments and adjustments. A CAS has a group, then up to six triples of reason, amount and quantity."""
    paid = list(map(cents, payments))
    cuts = [(each[1], cents(text)) for each in segments if each[0] == "CAS" for text in each[3::3] if text]
    return Result(
        paid=sum(filter(None, paid)) if paid else None,
        adjusted=sum(amount or 0 for _, amount in cuts),
        left_to_patient=sum(amount or 0 for group, amount in cuts if group == "PR"),
        readable=None not in paid and all(amount is not None for _, amount in cuts),
    )


@lru_cache(maxsize=256)
def _plain(number: str) -> str:
    return f"{Decimal(number).normalize():f}" if _NUMBER.fullmatch(number) else ""


@lru_cache(maxsize=1024)
def _period(text: str) -> tuple[str, str]:
    """The first and last day of a DTP03. The last is "" unless the text is a range."""
    first, _, last = text.partition("-")
    return _day(first), _day(last)


@lru_cache(maxsize=1024)
def _day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat() if _DAY.fullmatch(text) else ""
    except ValueError:
        return ""
