"""Finds the member whom each claim is for."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from claims import models
from claims.rules.adjudication import membership
from claims.rules.adjudication.pends import Pend
from intake.services.covered import deactivated_named, families_named


class Patient(Struct, gc=False):
    """How a claim identifies its patient. The fields are those of `models.Claim`."""

    row_id: int
    insured: str
    birth_date: str
    first_name: str
    group_number: str


class Match(Struct, gc=False):
    member_id: int | None
    household: int | None
    pend_reason: str
    pend_detail: str


def find_members(company_id: int, patients: Sequence[Patient]) -> list[Match]:
    families, candidates = families_named(company_id, {patient.insured for patient in patients}), []
    for each in patients:
        days = partial(_service_dates, each.row_id)
        candidates.append(
            membership.candidates(families[each.insured], each.birth_date, each.first_name, each.group_number, days)
        )
    unmatched = {each.insured for each, found in zip(patients, candidates, strict=True) if not found}
    deactivated, matches = deactivated_named(company_id, unmatched) if unmatched else {}, []
    for each, found in zip(patients, candidates, strict=True):
        if len(found) == 1:
            matches.append(Match(found[0].id, found[0].household, "", ""))
        elif found:
            matches.append(Match(None, None, Pend.SEVERAL_MEMBERS.value, membership.why_several(found)))
        else:
            why = membership.why_none(
                families[each.insured], deactivated[each.insured], each.birth_date, each.first_name
            )
            matches.append(Match(None, None, Pend.NO_MEMBER.value, why))
    return matches


def _service_dates(claim_id: int) -> list[str]:
    return [str(day) for day in models.ServiceLine.objects.filter(claim=claim_id).values_list("date", flat=True) if day]
