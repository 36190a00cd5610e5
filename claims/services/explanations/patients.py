"""To whom an explanation is addressed. The address is the enrollment's, whatever a claim says."""

import re
from collections.abc import Collection
from typing import NamedTuple

from claims.rules.x12.values import Party
from intake.models import Member
from intake.rules.readers.records import Data
from intake.rules.schema import Meaning
from intake.services.masking import ID_ENDING, Mask, masks_of

_ADDRESS = (Meaning.STREET, Meaning.STREET_2, Meaning.CITY, Meaning.STATE, Meaning.POSTAL_CODE)


class Patient(NamedTuple):
    name: str
    address: list[str]  # Empty unless it is whole.
    id_ending: str = ""
    group: str = ""


def patients(member_ids: Collection[int], revealed: bool) -> dict[int, Patient]:
    """A dependent with no address of their own is written to at the subscriber's."""
    members = list(Member.objects.filter(pk__in=member_ids).select_related("group", "family"))
    subscribers = Member.objects.filter(family__in={member.family_id for member in members}, is_subscriber=True)
    homes = dict(subscribers.values_list("family", "data"))
    masks = masks_of({member.group_id for member in members}, revealed)
    found = {}
    for member in members:
        mask, number = masks[member.group_id], member.number or member.family.number
        found[member.pk] = Patient(
            mask.name(member.data),
            _address(mask, member.data) or _address(mask, homes.get(member.family_id, {})),
            number[-ID_ENDING:] if len(number) >= 2 * ID_ENDING else "",
            member.group.number,
        )
    return found


def as_billed(patient: Party) -> Patient:
    """A patient who is not a member. Digits are left out, since a damaged claim may have an id in the name."""
    return Patient(re.sub(r"\d", "", f"{patient.first} {patient.last}").strip(), [])


def last_line(city: str, state: str, postal_code: str) -> str:
    return " ".join([city, state, re.sub(r"^(\d{5})(\d{4})$", r"\1-\2", postal_code)]).strip()


def _address(mask: Mask, data: Data) -> list[str]:
    street, unit, *place = (mask.meant(meaning, data) for meaning in _ADDRESS)
    return [line for line in (street, unit, last_line(*place)) if line] if street and all(place) else []
