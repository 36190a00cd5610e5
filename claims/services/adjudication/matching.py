"""Finds the member whom each claim is for."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from claims import models
from claims.rules.adjudication import membership
from claims.rules.adjudication.pends import Pend
from intake.services.covered import families_named


class Patient(NamedTuple):
    """How a claim identifies its patient. The fields are those of `models.Claim`."""

    row_id: int
    insured: str
    birth_date: str
    first_name: str
    group_number: str


class Match(NamedTuple):
    member_id: int | None
    household: int | None
    pend_reason: str


def find_members(company_id: int, patients: Sequence[Patient]) -> list[Match]:
    families, matches = families_named(company_id, {patient.insured for patient in patients}), []
    for each in patients:
        days = partial(_service_dates, each.row_id)
        found = membership.candidates(families[each.insured], each.birth_date, each.first_name, each.group_number, days)
        if len(found) == 1:
            matches.append(Match(found[0].id, found[0].household, ""))
        else:
            matches.append(Match(None, None, Pend.SEVERAL_MEMBERS.value if found else Pend.NO_MEMBER.value))
    return matches


def _service_dates(claim_id: int) -> list[str]:
    return [str(day) for day in models.ServiceLine.objects.filter(claim=claim_id).values_list("date", flat=True) if day]
