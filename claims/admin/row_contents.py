"""A row's claim laid out for a page: as fields, and as segments with the faults on them."""

import re
from itertools import groupby
from typing import Any

from claims.admin.wording import PLACES, amount, described
from claims.models import N837
from claims.rules.x12.masking import Segment, masked_fields, segments_of
from claims.rules.x12.values import ClaimFields, Fault, Party

_ELEMENT_NUMBER = re.compile(r"(\d\d)(?:-\d+)?$")


def contents(row: N837, revealed: bool) -> dict[str, Any]:
    faults: list[Fault] = row.faults or []
    delimiters = row.set.group.interchange.envelope["delimiters"]
    segments = segments_of(row.blocks, delimiters[0], faults)
    fields = row.fields if revealed else masked_fields(row.fields, segments)
    positions = {segment.position for segment in segments}
    marked = [fault for fault in faults if fault["position"] in positions]
    # Control characters would be invisible, so the usual delimiters stand in for them.
    visible = {ord(own): usual for own, usual in zip(delimiters, "*^:~", strict=True) if not own.isprintable()}
    return {
        "faults": [described(fault) | {"is_marked": fault in marked} for fault in faults],
        "claim_facts": _claim_facts(row, fields),
        "parties": _parties(fields),
        "lines": [{**line, "charged": amount(line["charged"])} for line in fields["lines"]],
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
        "Facility code": fields["facility"],
        "Frequency code": fields["frequency"],
        "Original claim": fields["original_claim"],
        "Statement": " to ".join(filter(None, [fields["statement_from"], fields["statement_to"]])),
        "Diagnoses": ", ".join(fields["diagnoses"]),
    }


def _parties(fields: ClaimFields) -> dict[str, dict[str, str]]:
    insurance = {"Group": fields["group"], "Responsibility": fields["responsibility"]}
    patient = _party(fields["patient"], "Member id") | {"Relationship code": fields["relationship"]}
    is_subscriber = fields["patient"] == fields["subscriber"] and fields["relationship"] == "18"
    return {
        "Billing provider": _party(fields["provider"], "NPI"),
        "Subscriber": _party(fields["subscriber"], "Member id") | insurance,
        "Patient": {"Name": patient["Name"], "Relationship": "Self"} if is_subscriber else patient,
    }


def _party(party: Party, id_label: str) -> dict[str, str]:
    region = f"{party['state']} {party['postal_code']}".strip()
    return {
        "Name": f"{party['first']} {party['last']}".strip(),
        id_label: party["id"],
        "Tax id": party["tax_id"],
        "Birth date": party["birth_date"],
        "Gender": party["gender"],
        "Address": ", ".join(filter(None, [party["street"], party["city"], region])),
    }
