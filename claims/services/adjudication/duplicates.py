"""The paid claims that a new claim may repeat: their priced lines, and their stays.

The built-in namespace DUP_CLAIM finds the claims that have a like line. Those claims' own lines then decide.
"""

from collections import defaultdict
from collections.abc import Sequence

from claims.rules.adjudication.comparing import (
    ServiceKey,
    billing_provider,
    may_be_one_provider,
    modifiers_of,
    service_of,
    stays_overlap,
)
from claims.rules.adjudication.records import ClaimRecord
from claims.rules.adjudication.screening.review import PricedLine
from claims.services.adjudication import reading
from dedupe.rules.values import Prepared
from dedupe.services import built_in
from engine import bulk

# A provider with no NPI goes by its tax id, which may be an SSN.
NAMESPACE = """<Namespace name="DUP_CLAIM" itemId="CLAIM" review="No">
  <Fields>
    <Field name="MEMBER" key="primary"/>
    <Field name="PROVIDER" key="primary" sensitive="Yes"/>
    <Field name="DATE" key="primary"/>
    <Field name="CODE" key="primary"/>
    <Field name="MODIFIERS" key="primary"/>
    <Field name="UNITS"/>
    <Field name="CENTS"/>
    <Field name="CLAIM"/>
  </Fields>
</Namespace>
"""

_Parties = tuple[int | None, str]  # A member and a billing provider.
_Services = dict[ServiceKey, list[tuple[PricedLine, int | None]]]  # Each priced line, and the claim that it duplicates.


def ensure_namespace(company_id: int) -> None:
    built_in.ensure(company_id, NAMESPACE)


class PaidClaims:
    """The paid claims that a batch's claims may duplicate, kept up to date as the batch pays and reverses claims."""

    def __init__(self, company_id: int, to_decide: Sequence[ClaimRecord]) -> None:
        self._history = built_in.BuiltIn(company_id, NAMESPACE)
        self._items = {claim: self._items_of(claim, claim.member_id) for claim in to_decide if claim.member_id}
        self._added: dict[ClaimRecord, list[Prepared]] = {}
        self._removed: list[Prepared] = []
        self._lines = defaultdict[_Parties, _Services](dict)
        # Paid claims wait here until their member and provider are asked about, which most never are.
        self._unsorted = defaultdict[_Parties, list[ClaimRecord]](list)
        self._stays = defaultdict[int, list[ClaimRecord]](list)
        names = self._history.names_like([item for items in self._items.values() for item in items])
        earlier = reading.numbered(company_id, set(map(int, names))) + _hospital_claims(to_decide)
        for _, claim in sorted({claim.number: claim for claim in earlier}.items()):
            self.remember(claim)

    def _items_of(self, claim: ClaimRecord, member_id: int) -> list[Prepared]:
        member, provider, number = str(member_id), billing_provider(claim.bill), str(claim.number)
        return [
            self._history.prepare(
                {
                    "MEMBER": member,
                    "PROVIDER": provider,
                    "CLAIM": number,
                    "DATE": line.first_day,
                    "CODE": line.service,
                    "MODIFIERS": modifiers_of(line),
                    "UNITS": line.units,
                    "CENTS": str(line.charged),
                }
            )
            for line in claim.bill.lines
        ]

    def remember(self, claim: ClaimRecord) -> None:
        if not (claim.decision and claim.decision.member_id and claim.status == "paid"):
            return
        member_id = claim.decision.member_id
        self._unsorted[member_id, billing_provider(claim.bill)].append(claim)
        if claim.bill.is_stay:
            self._stays[member_id].append(claim)

    def _services(self, parties: _Parties) -> _Services:
        for claim in self._unsorted.pop(parties, ()):
            assert claim.decision, "A claim is forgotten before its decision is taken back."
            for line, decided in zip(claim.bill.lines, claim.decision.lines, strict=True):
                if "pricing" in decided:
                    priced = PricedLine(claim.number, line.units, line.charged, line.rendering)
                    self._lines[parties].setdefault(service_of(line), []).append((priced, decided.get("duplicate_of")))
        return self._lines.get(parties, {})

    def forget(self, claim: ClaimRecord) -> None:
        """Leave a claim's decision out of what other claims are compared with. Nothing stored changes."""
        if not (claim.decision and (member_id := claim.decision.member_id)):
            return
        for lines in self._services((member_id, billing_provider(claim.bill))).values():
            lines[:] = [each for each in lines if each[0].claim != claim.number]
        self._stays[member_id] = [each for each in self._stays[member_id] if each.number != claim.number]

    def same_service(self, claim: ClaimRecord, own_numbers: Sequence[int]) -> list[list[PricedLine]]:
        """For each line, the other claims' priced lines for its service.

        `own_numbers` are those of the claim and of the claim that it replaces. If an examiner overrode another line
        as a duplicate of one of those, that line is a further service, and does not count.
        """
        if not (paid := self._services((claim.member_id, billing_provider(claim.bill)))):
            return [[]] * len(claim.bill.lines)
        return [
            [
                other
                for other, beside in paid.get(service_of(line), ())
                if beside not in own_numbers
                and other.claim not in own_numbers
                and may_be_one_provider(other.rendering, line.rendering)
            ]
            for line in claim.bill.lines
        ]

    def overlapping_stays(self, claim: ClaimRecord, own_numbers: Sequence[int]) -> list[int]:
        if not (claim.member_id and claim.bill.is_stay):
            return []
        return [
            each.number
            for each in self._stays[claim.member_id]
            if each.number not in own_numbers and stays_overlap(each.bill, claim.bill)
        ]

    def add(self, claim: ClaimRecord) -> None:
        self._added[claim] = _priced(claim, self._items[claim])
        self.remember(claim)

    def remove(self, claim: ClaimRecord) -> None:
        """Delete the keys of a claim that has been forgotten, when the batch is stored."""
        assert claim.decision
        if self._added.pop(claim, None) is None and claim.decision.member_id:
            self._removed += _priced(claim, self._items_of(claim, claim.decision.member_id))

    def move(self, claim: ClaimRecord, member_id: int) -> None:
        """Keep a paid claim's lines under another member, who is the same person."""
        assert claim.decision and claim.decision.member_id
        self._removed += _priced(claim, self._items_of(claim, claim.decision.member_id))
        self._added[claim] = _priced(claim, self._items_of(claim, member_id))

    def store(self, name: str) -> None:
        self._history.remove(self._removed)
        self._history.add(name, [item for items in self._added.values() for item in items])


def _priced(claim: ClaimRecord, items: list[Prepared]) -> list[Prepared]:
    assert claim.decision
    return [item for item, line in zip(items, claim.decision.lines, strict=True) if "pricing" in line]


def _hospital_claims(to_decide: Sequence[ClaimRecord]) -> list[ClaimRecord]:
    """The paid institutional claims of the members whose stays are to be decided."""
    members = {claim.member_id for claim in to_decide if claim.member_id and claim.bill.is_stay}
    if not members:
        return []
    in_list, ids = bulk.one_of(members)
    return reading.read_claims(f"member_id {in_list} AND type = 'institutional' AND status = 'paid'", ids)
