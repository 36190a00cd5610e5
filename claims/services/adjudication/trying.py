"""Try a claim: adjudicates typed services as a new professional claim, and stores nothing."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max

from claims.models import Claim
from claims.rules.adjudication.pends import no_ruling
from claims.rules.adjudication.records import NEW_CLAIM, ClaimRecord
from claims.rules.x12.fields import read_fields
from claims.rules.x12.values import Block, ClaimFields
from claims.services.adjudication.batch import NEW, AdjudicationBatch
from claims.services.adjudication.duplicates import ensure_namespace
from claims.services.reference.reading import payer_as_set
from engine.models import Company
from formats.money import dollars
from intake.services.covered import Covered

ELEMENT, COMPONENT = "\x1d", "\x1f"  # No typed or enrolled text holds a control character.


class TypedLine(NamedTuple):
    code: str
    modifiers: list[str]
    date: str
    units: str
    in_minutes: bool
    charged: int


@transaction.atomic
def try_claim(
    company: Company, member: Covered, npi: str, tax_id: str, received: date, lines: Sequence[TypedLine]
) -> ClaimRecord:
    """The claim as it would be decided or pended, if it were the next to be received."""
    ensure_namespace(company.pk)
    claim = ClaimRecord(
        row_id=0,
        number=Claim.objects.filter(company=company).aggregate(last=Max("number", default=0))["last"] + 1,
        payee=npi,
        names_claim=None,
        unpayable="",
        status=NEW,
        received=received,
        member_id=member.id,
        household=member.household,
        original_id=None,
        sequence=0,
        paid=0,
        pend_reason="",
        pend_detail="",
        awaits_approval=False,
        ruling=no_ruling(),
        held=False,
        arrived=received,
        bill=_bill(payer_as_set(company.pk).id, member, npi, tax_id, lines),
    )
    AdjudicationBatch(company.pk, [claim], lambda guards: None).decide(claim)
    transaction.set_rollback(True)  # A company with no claims yet has just been given their namespace.
    return claim


def _bill(payer_id: str, member: Covered, npi: str, tax_id: str, lines: Sequence[TypedLine]) -> ClaimFields:
    """Write the claim as an 837 would have it, so that the one reader of claims fills every field."""
    provider = [_name("85", "", "", npi), ["REF", "EI", tax_id]]
    subscriber = [
        ["SBR", "P", "18", member.group],
        _name("IL", member.last_name, member.first_name, member.number),
        ["DMG", "D8", member.birth_date.replace("-", "")],
        _name("PR", "", "", payer_id),
    ]
    total = dollars(sum(line.charged for line in lines))
    claim = [["CLM", "", total, "", "", COMPONENT.join(["11", "B", NEW_CLAIM]), "Y", "A", "Y", "Y"]]
    for number, line in enumerate(lines, 1):
        procedure = COMPONENT.join(["HC", line.code, *line.modifiers])
        claim += [
            ["LX", str(number)],
            ["SV1", procedure, dollars(line.charged), "MJ" if line.in_minutes else "UN", line.units],
            ["DTP", "472", "D8", line.date.replace("-", "")],
        ]
    blocks = [
        Block("provider", 0, _text(provider)),
        Block("subscriber", 0, _text(subscriber)),
        Block("claim", 0, _text(claim)),
    ]
    return read_fields("professional", blocks, [ELEMENT, "", COMPONENT, "\n"], "CH")


def _name(role: str, last: str, first: str, identifier: str) -> list[str]:
    is_person, qualifier = role == "IL", {"85": "XX", "IL": "MI", "PR": "PI"}[role]
    return ["NM1", role, "1" if is_person else "2", last, first, "", "", "", qualifier, identifier]


def _text(segments: list[list[str]]) -> str:
    return "\n".join(map(ELEMENT.join, segments))
