"""Priced lines, kept in the built-in namespace DUP_CLAIM."""

from collections.abc import Iterable

from claims.rules.adjudication import Line
from claims.services.adjudicating.cases import Case
from dedupe.rules.values import Prepared
from dedupe.services import built_in
from engine.models import Company

# A provider with no NPI goes by its tax id, which may be an SSN.
NAMESPACE = """<Namespace name="DUP_CLAIM" itemId="CLAIM" review="No">
  <Fields>
    <Field name="MEMBER" key="primary"/>
    <Field name="PROVIDER" key="primary" sensitive="Yes"/>
    <Field name="DATE" key="primary"/>
    <Field name="CODE" key="primary"/>
    <Field name="MODIFIERS" key="primary"/>
    <Field name="UNITS" key="primary"/>
    <Field name="CENTS" key="primary"/>
    <Field name="CLAIM"/>
  </Fields>
</Namespace>
"""


def ensure_namespace(company: Company) -> None:
    built_in.ensure(company, NAMESPACE)


class PricedLines:
    """The history of some claims' lines, and what a docket adds to it and takes from it."""

    def __init__(self, company_id: int, cases: Iterable[Case]) -> None:
        self._history = built_in.BuiltIn(company_id, NAMESPACE)
        self._items = {case: self._items_of(case, case.member_id) for case in cases if case.member_id}
        self._claims = self._history.names_by_key([item for items in self._items.values() for item in items])
        self._added: dict[Case, list[Prepared]] = {}
        self._removed: list[Prepared] = []

    def _items_of(self, case: Case, member_id: int) -> list[Prepared]:
        return [self._history.prepare(_record(case, member_id, line)) for line in case.lines]

    def duplicates(self, case: Case) -> list[int | None]:
        """For each line, the first other claim that has it priced."""
        return [int(names[0]) if (names := self._claims.get(item.key)) else None for item in self._items[case]]

    def add(self, case: Case) -> None:
        self._added[case] = self._priced(case, self._items[case])
        for item in self._added[case]:
            self._claims.setdefault(item.key, []).append(item.name)

    def remove(self, case: Case) -> None:
        assert case.standing
        if (items := self._added.pop(case, None)) is None:
            member_id = case.standing.member_id
            items = self._priced(case, self._items_of(case, member_id)) if member_id else []
            self._removed += items
        for item in items:
            self._claims[item.key] = [name for name in self._claims.get(item.key, ()) if name != item.name]

    def _priced(self, case: Case, items: list[Prepared]) -> list[Prepared]:
        assert case.standing
        return [item for item, line in zip(items, case.standing.lines, strict=True) if "pricing" in line]

    def store(self, name: str) -> None:
        self._history.remove(self._removed)
        self._history.add(name, [item for items in self._added.values() for item in items])


def _record(case: Case, member_id: int, line: Line) -> dict[str, str]:
    return {
        "MEMBER": str(member_id),
        "PROVIDER": case.payee,
        "DATE": line.date,
        "CODE": line.code,
        "MODIFIERS": line.modifiers and " ".join(sorted(line.modifiers.upper().split())),
        "UNITS": line.units,
        "CENTS": str(line.charged),
        "CLAIM": str(case.number),
    }
