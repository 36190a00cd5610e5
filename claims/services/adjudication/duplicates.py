"""The paid claims that a new claim may repeat: their priced lines, and their stays.

The built-in namespace DUP_CLAIM finds the claims that have a like line. Those claims' own lines then decide.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from claims.rules.adjudication.comparing import ServiceKey, billing_provider, modifiers_of, service_of, stays_overlap
from claims.rules.adjudication.screening import PricedLine
from claims.services.adjudication import records
from claims.services.adjudication.records import Case
from dedupe.rules.values import Prepared
from dedupe.services import built_in
from engine import bulk
from engine.models import Company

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


def ensure_namespace(company: Company) -> None:
    built_in.ensure(company, NAMESPACE)


class PaidClaims:
    """What stands paid that bears on some claims, and what a docket adds to that and takes from it."""

    def __init__(self, company_id: int, todo: Sequence[Case]) -> None:
        self._history = built_in.BuiltIn(company_id, NAMESPACE)
        self._items = {case: self._items_of(case, case.member_id) for case in todo if case.member_id}
        self._added: dict[Case, list[Prepared]] = {}
        self._removed: list[Prepared] = []
        self._reversed: set[int] = set()
        self._lines = defaultdict[ServiceKey, list[tuple[PricedLine, int | None]]](list)
        self._stays = defaultdict[int, list[Case]](list)
        names = self._history.names_like([item for items in self._items.values() for item in items])
        earlier = records.numbered(company_id, set(map(int, names))) + _hospital_claims(todo)
        for _, case in sorted({case.number: case for case in earlier}.items()):
            self._note(case)

    def _items_of(self, case: Case, member_id: int) -> list[Prepared]:
        shared = {"MEMBER": str(member_id), "PROVIDER": billing_provider(case.bill), "CLAIM": str(case.number)}
        return [
            self._history.prepare(
                {
                    **shared,
                    "DATE": line["first_day"],
                    "CODE": line["service"],
                    "MODIFIERS": modifiers_of(line),
                    "UNITS": line["units"],
                    "CENTS": str(line["charged"]),
                }
            )
            for line in case.bill["lines"]
        ]

    def _note(self, case: Case) -> None:
        if not (case.standing and case.standing.member_id and case.status == "paid"):
            return
        member_id, provider = case.standing.member_id, billing_provider(case.bill)
        for line, decision in zip(case.bill["lines"], case.standing.lines, strict=True):
            if "pricing" in decision:
                priced = PricedLine(case.number, line["units"], line["charged"])
                self._lines[service_of(member_id, provider, line)].append((priced, decision.get("duplicate_of")))
        if case.bill["is_stay"]:
            self._stays[member_id].append(case)

    def same_service(self, case: Case, itself: Sequence[int]) -> Iterator[list[PricedLine]]:
        """For each line, the other claims' priced lines for its service.

        `itself` has the numbers of the claim and of the one that it replaces. A line that an examiner has had priced
        beside one of theirs is a further service, and no duplicate.
        """
        assert case.member_id
        provider = billing_provider(case.bill)
        for line in case.bill["lines"]:
            found = self._lines.get(service_of(case.member_id, provider, line), ())
            yield [other for other, beside in found if beside not in itself and self._counts(other.claim, itself)]

    def overlapping_stays(self, case: Case, itself: Sequence[int]) -> list[int]:
        stays = self._stays[case.member_id] if case.member_id and case.bill["is_stay"] else []
        return [
            each.number for each in stays if self._counts(each.number, itself) and stays_overlap(each.bill, case.bill)
        ]

    def _counts(self, number: int, itself: Sequence[int]) -> bool:
        return number not in itself and number not in self._reversed

    def add(self, case: Case) -> None:
        self._added[case] = _priced(case, self._items[case])
        self._note(case)

    def remove(self, case: Case) -> None:
        assert case.standing
        self._reversed.add(case.number)
        if self._added.pop(case, None) is None and case.standing.member_id:
            self._removed += _priced(case, self._items_of(case, case.standing.member_id))

    def store(self, name: str) -> None:
        self._history.remove(self._removed)
        self._history.add(name, [item for items in self._added.values() for item in items])


def _priced(case: Case, items: list[Prepared]) -> list[Prepared]:
    assert case.standing
    return [item for item, line in zip(items, case.standing.lines, strict=True) if "pricing" in line]


def _hospital_claims(todo: Sequence[Case]) -> list[Case]:
    """The paid institutional claims of the members whose stays are to be decided."""
    members = {case.member_id for case in todo if case.member_id and case.bill["is_stay"]}
    among, ids = bulk.one_of(members)
    return (
        records.read_cases(f"member_id {among} AND type = 'institutional' AND status = 'paid'", ids) if members else []
    )
