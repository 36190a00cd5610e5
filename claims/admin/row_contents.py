"""A row's claim laid out for a page: as fields, and as segments with the faults on them."""

import re
from collections.abc import Collection
from itertools import groupby
from typing import Any

from msgspec.structs import asdict

from claims.admin.wording import PLACES, described, period
from claims.models import N837
from claims.rules.x12 import meanings
from claims.rules.x12.fields import read_fields
from claims.rules.x12.masking import Segment, masked_fields, segments_of
from claims.rules.x12.meanings import with_meaning
from claims.rules.x12.values import ClaimFields, Fault, LineFields, Party
from formats.money import amount

_ELEMENT_NUMBER = re.compile(r"(\d\d)(?:-\d+)?$")


def contents(row: N837, revealed: bool) -> dict[str, Any]:
    faults: list[Fault] = row.faults or []
    delimiters = row.set.group.interchange.envelope["delimiters"]
    segments = segments_of(row.blocks, delimiters[0], faults)
    fields = read_fields(row.set.envelope["claim_type"], row.blocks, delimiters)
    fields = fields if revealed else masked_fields(fields, segments)
    positions = {segment.position for segment in segments}
    marked = [fault for fault in faults if fault["position"] in positions]
    # Control characters would be invisible, so the usual delimiters stand in for them.
    visible = {ord(own): usual for own, usual in zip(delimiters, "*^:~", strict=True) if not own.isprintable()}
    return {
        "faults": [described(fault) | {"is_marked": fault in marked} for fault in faults],
        "claim_facts": _claim_facts(row, fields),
        "parties": _parties(fields),
        "lines": lines_in_words(fields),
        "separator": delimiters[0].translate(visible),
        "blocks": [
            {
                "title": PLACES[level],
                "inherited": level != "claim",
                "segments": [_marked(segment, marked, visible, revealed) for segment in block],
            }
            for level, block in groupby(segments, lambda segment: segment.level)
        ],
    }


def masked_bills(row_ids: Collection[int]) -> dict[int, ClaimFields]:
    """Some rows' claims as they were billed, masked, in one query."""
    columns = ("pk", "blocks", "faults", "set__envelope", "set__group__interchange__envelope")
    return {
        pk: masked_fields(
            read_fields(envelope["claim_type"], blocks, interchange["delimiters"]),
            segments_of(blocks, interchange["delimiters"][0], faults or []),
        )
        for pk, blocks, faults, envelope, interchange in N837.objects.filter(pk__in=row_ids).values_list(*columns)
    }


def lines_in_words(fields: ClaimFields) -> list[dict[str, Any]]:
    return [
        {
            **asdict(line),
            "dates": period(line.first_day, line.last_day),
            "modifiers": [with_meaning(modifier, meanings.MODIFIERS) for modifier in line.modifiers],
            "revenue_code": line.revenue_code
            and with_meaning(line.revenue_code.zfill(4), meanings.REVENUE_CODES, digits=3),
            "units": _units(line),
            "charged": amount(line.charged),
        }
        for line in fields.lines
    ]


def _units(line: LineFields) -> str:
    unit = "minute" if line.in_minutes else "day" if line.in_days else "unit"
    return line.units and f"{line.units} {unit}{'' if line.units == '1' else 's'}"


def _marked(segment: Segment, faults: list[Fault], visible: dict[int, str], revealed: bool) -> dict[str, Any]:
    own = [fault for fault in faults if fault["position"] == segment.position]
    tones = {
        _element_number(fault): _tone(fault)
        for fault in sorted(own, key=lambda fault: not fault["warning"])  # An error's mark replaces a warning's.
        if fault["tag"] == segment.elements[0].strip()
    }
    values = segment.elements if revealed else segment.masked()
    values = values + [""] * (max(tones, default=0) + 1 - len(values))  # So that what is left off can be marked.
    return {
        "position": segment.position,
        "elements": [(value.translate(visible), tones.get(number, "")) for number, value in enumerate(values)],
        "faults": [described(fault) for fault in own],
        "tone": min(map(_tone, own), default=""),
    }


def _tone(fault: Fault) -> str:
    return "caution" if fault["warning"] else "bad"


def _element_number(fault: Fault) -> int:
    """The number of a fault's element, or 0 (the tag) for a fault of the whole segment."""
    found = _ELEMENT_NUMBER.search(fault["element"])
    return int(found[1]) if found else 0


def _claim_facts(row: N837, fields: ClaimFields) -> dict[str, object]:
    return {
        "Patient control": row.patient_control,
        "Charged": amount(row.charged),
        **bill_facts(row.set.envelope["claim_type"], fields),
        "Original claim": fields.original_claim,
    }


def bill_facts(claim_type: str, fields: ClaimFields) -> dict[str, str]:
    if claim_type == "institutional":
        place = {"Type of bill": with_meaning(fields.facility + fields.frequency, meanings.TYPES_OF_BILL, 2)}
    else:
        place = {"Place of service": with_meaning(fields.facility, meanings.PLACES_OF_SERVICE)}
    return {
        "Statement": period(fields.statement_from, fields.statement_to),
        "Diagnoses": ", ".join(fields.diagnoses),
        **place,
        "Frequency": with_meaning(fields.frequency, meanings.FREQUENCIES),
    }


def _parties(fields: ClaimFields) -> dict[str, dict[str, str]]:
    responsibility = with_meaning(fields.responsibility, meanings.RESPONSIBILITIES)
    insurance = {"Group": fields.group, "Responsibility": responsibility}
    relationship = with_meaning(fields.relationship, meanings.RELATIONSHIPS)
    patient = party_facts(fields.patient, "Member id") | {"Relationship": relationship}
    is_subscriber = fields.patient == fields.subscriber and fields.relationship == "18"
    return {
        "Billing provider": party_facts(fields.provider, "NPI"),
        "Subscriber": party_facts(fields.subscriber, "Member id") | insurance,
        "Patient": {"Name": patient["Name"], "Relationship": "Self"} if is_subscriber else patient,
    }


def name_of(party: Party) -> str:
    return f"{party.first} {party.last}".strip()


def party_facts(party: Party, id_label: str) -> dict[str, str]:
    region = f"{party.state} {party.postal_code}".strip()
    return {
        "Name": name_of(party),
        id_label: party.id,
        "Tax id": party.tax_id,
        "Birth date": party.birth_date,
        "Gender": party.gender,
        "Address": ", ".join(filter(None, [party.street, party.city, region])),
    }
