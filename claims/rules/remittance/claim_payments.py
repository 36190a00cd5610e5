"""Writes one decision for an 835: its CLP segment, and what the guide's situational rules add to it."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from claims.rules.acknowledgments.echoes import nm1
from claims.rules.adjudication.decisions import AFTER_COVERAGE, NOT_A_MEMBER, LineDecision, owed_by_patient
from claims.rules.adjudication.membership import last_covered, plain_name
from claims.rules.reference.plan_types import FILING_CODES, USUAL
from claims.rules.remittance.service_payments import dates, quantity, references, service_payment
from claims.rules.x12.values import ClaimFields, Party
from formats.x12.replies import known_id
from formats.x12.writer import amount, identifier, segment, text

_PRIMARY, _SECONDARY, _TERTIARY, _NOT_RECOGNISED, _REVERSAL, _PREDETERMINATION = "1", "2", "3", "4", "22", "25"
_PROCESSED_AS = {"S": _SECONDARY, **dict.fromkeys("TABCDEFGH", _TERTIARY)}  # By SBR01. A to H come after the third.
_NO_PLAN = "ZZ"


class ClaimToRemit(NamedTuple):
    """A decision or reversal to remit, with its claim as billed. A reversal repeats what the reversed decision has."""

    outcome: str
    paid: int
    lines: list[LineDecision]
    coverage: list[list[str]]
    group_number: str | None  # Of the member's group customer. None if the patient is no member.
    enrolled_name: tuple[str, str]  # The member's last and first name, or empty.
    number: int
    corrects: int | None  # The number of the claim whose payment this one replaces.
    patient_control: str
    unpayable: str
    arrived: date
    fields: ClaimFields


def claim_payment(claim: ClaimToRemit) -> str:
    return "".join(_segments(claim))


def _segments(claim: ClaimToRemit) -> Iterator[str]:
    status, fields = _status(claim), claim.fields
    sign = -1 if status == _REVERSAL else 1
    _check_balance(claim, sign)
    owed = owed_by_patient(claim.lines)
    place = fields.lines[0].place if fields.lines else ""
    yield segment(
        *("CLP", identifier(claim.patient_control, 38) or "0", status),
        *(amount(sign * sum(line["charged"] for line in claim.lines)), amount(claim.paid)),
        amount(owed) if owed and status != _REVERSAL else "",
        *(_filing_code(claim), str(claim.number), text(place or fields.facility, 2), text(fields.frequency, 1)),
    )
    yield _people(fields) + _corrected_name(claim)
    billing, rendering = fields.provider.id, _rendering_npi(fields)
    if rendering != billing:
        yield _rendering_provider(fields.rendering, rendering)
    contracts = (line["pricing"].get("contract") for line in claim.lines if "pricing" in line)
    yield references(
        ("1L", claim.group_number or ""), ("CE", next(filter(None, contracts), "")), ("F8", str(claim.corrects or ""))
    )
    yield dates(
        *(("232", fields.statement_from), ("233", fields.statement_to)),
        *(("036", _coverage_ended(claim)), ("050", claim.arrived.isoformat())),
    )
    yield from _covered(claim, sign)
    for billed, line in zip(fields.lines, claim.lines, strict=True):
        npi = billed.rendering or billing
        yield from service_payment(fields, billed, line, sign, "" if npi == rendering else npi)


def _has_member(claim: ClaimToRemit) -> bool:
    return claim.group_number is not None or bool(claim.coverage)


def _is_recognised(claim: ClaimToRemit) -> bool:
    """An examiner may find that the patient is not the member whom the claim's id led to."""
    return _has_member(claim) and not any(NOT_A_MEMBER in line["adjustments"] for line in claim.lines)


def _status(claim: ClaimToRemit) -> str:
    """CLP02. A member's claim is "processed" even if every line is denied (X12's RFIs 1423 and 1885)."""
    if claim.outcome == "reversed":
        return _REVERSAL
    if claim.unpayable == "question":
        return _PREDETERMINATION
    if not _is_recognised(claim):
        return _NOT_RECOGNISED
    paid_second = any("as_primary" in line for line in claim.lines)
    return _PROCESSED_AS.get(claim.fields.responsibility, _SECONDARY if paid_second else _PRIMARY)


def _filing_code(claim: ClaimToRemit) -> str:
    """CLP06: the plan's type, or else the type that the provider billed."""
    if plan_type := next((line["plan_type"] for line in claim.lines if "plan_type" in line), ""):
        return FILING_CODES[plan_type]
    if claim.fields.filing_code in FILING_CODES.values():
        return claim.fields.filing_code
    return FILING_CODES[USUAL] if _has_member(claim) else _NO_PLAN


def _check_balance(claim: ClaimToRemit, sign: int) -> None:
    """A payment cannot be called back, so one that does not add up is not made."""
    lines_add_up = all(line["charged"] == line["paid"] + sum(line["adjustments"].values()) for line in claim.lines)
    if not lines_add_up or claim.paid != sign * sum(line["paid"] for line in claim.lines):
        raise ValueError(f"The decision on claim {claim.number} does not balance.")


def _people(fields: ClaimFields) -> str:
    patient, insured = fields.patient, fields.subscriber
    names = _nm1("QC", patient, known_id(patient.id, insured.id))
    return names if patient == insured else names + _nm1("IL", insured, known_id(insured.id))


def _nm1(role: str, party: Party, member: str) -> str:
    kind = "1" if party.is_person or role == "QC" else "2"
    return nm1(role, kind, text(party.last, 60), text(party.first, 35), "MI", member)


def _corrected_name(claim: ClaimToRemit) -> str:
    """NM1*74, with the parts of the insured patient's name that are enrolled otherwise. An id may be an SSN."""
    patient = claim.fields.patient
    if patient != claim.fields.subscriber or claim.outcome != "paid":
        return ""
    last, first = (
        "" if plain_name(enrolled) == plain_name(billed) else text(enrolled, longest)
        for enrolled, billed, longest in zip(claim.enrolled_name, (patient.last, patient.first), (60, 35), strict=True)
    )
    return segment("NM1", "74", "1", last, first) if last or first else ""


def _rendering_npi(fields: ClaimFields) -> str:
    """The NPI of whoever rendered every line, or else of the claim's rendering provider, or else the payee's."""
    npis = {line.rendering for line in fields.lines}
    npi = npis.pop() if len(npis) == 1 else fields.rendering.id if fields.rendering else ""
    return npi or fields.provider.id


def _rendering_provider(named: Party | None, npi: str) -> str:
    """NM1*82. It has a name if the claim as a whole names this provider."""
    if named and named.id == npi:
        kind, last, first = "1" if named.is_person else "2", text(named.last, 60), text(named.first, 35)
        return nm1("82", kind, last, first, "XX", known_id(npi))
    return segment("NM1", "82", "1", *[""] * 5, "XX", known_id(npi))


def _coverage_ended(claim: ClaimToRemit) -> str:
    """The last covered day, if a line is denied for coming after it. An examiner's denial does not record the day."""
    for billed, line in zip(claim.fields.lines, claim.lines, strict=True):
        if AFTER_COVERAGE in line["adjustments"]:
            return line.get("coverage_ended") or last_covered(claim.coverage, billed.first_day)
    return ""


def _covered(claim: ClaimToRemit, sign: int) -> Iterator[str]:
    """The charges of the lines that were not denied, before any fee or share, and the days of a stay among them."""
    priced = [billed for billed, line in zip(claim.fields.lines, claim.lines, strict=True) if "pricing" in line]
    if charged := sum(billed.charged for billed in priced):
        yield segment("AMT", "AU", amount(sign * charged))
    if claim.fields.is_stay:
        days = sum(Decimal(billed.units or 0) for billed in priced if billed.in_days)
        if days and (count := quantity(f"{days:f}", sign)):
            yield segment("QTY", "CA", count)
