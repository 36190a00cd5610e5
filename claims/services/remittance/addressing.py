"""Where an 835 goes: to the submitter of its claims, with the name and address of a row of the providers."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from claims.models import FunctionalGroup, Provider
from claims.rules.remittance.payments import Address
from engine import bulk


class AddressBook:
    """The providers and submitters of some of a company's decisions."""

    def __init__(self, company_id: int) -> None:
        self._company_id = company_id
        self._npis: set[str] = set()
        self._rows = defaultdict[tuple[str, str], list[tuple[date, Address]]](list)
        self._submitters: dict[int, str] = {}

    def read(self, npis: Iterable[str]) -> None:
        """Read these providers' rows, for `address` to choose among."""
        in_list, unread = bulk.one_of(new := set(npis) - self._npis)
        self._npis |= new
        clauses = f"WHERE company_id = %s AND npi {in_list} ORDER BY effective NULLS FIRST"
        for row in bulk.objects(Provider, clauses, self._company_id, unread):
            address = Address(row.name, row.street, row.city, row.state, row.postal_code)
            self._rows[row.npi, row.tax_id].append((row.effective or date.min, address))

    def address(self, npi: str, tax_id: str, last_service: date | None) -> Address | None:
        """That of the row effective on the claim's last service date, or else of the earliest. None if unlisted."""
        rows = self._rows.get((npi, tax_id.replace("-", "")))
        if not rows:
            return None
        day = last_service or date.min
        return next((address for effective, address in reversed(rows) if effective <= day), rows[0][1])

    def submitter(self, functional_group_id: int) -> str:
        """ISA05, ISA06 and GS02, which the claims of one 835 share."""
        if functional_group_id not in self._submitters:
            envelopes = FunctionalGroup.objects.values_list("interchange__envelope", "envelope")
            isa, gs = (envelope["header"] for envelope in envelopes.get(pk=functional_group_id))
            self._submitters[functional_group_id] = "\n".join([*isa[5:7], *gs[2:3]]).upper()
        return self._submitters[functional_group_id]
