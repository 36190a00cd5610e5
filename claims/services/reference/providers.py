"""Changes a company's providers by hand, and keeps the history of every change, a load's too."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Cast, Concat, Replace
from django.db.models.lookups import In
from django.utils import timezone

from claims.models import Claim, Fee, Provider, ProviderChange
from claims.models.fields import BilledTaxId
from claims.rules.adjudication.pends import Pend
from claims.rules.reference.providers import COLUMNS, Row, as_row, differences, payee_of, redirected
from claims.services.reference.reading import reference_guard
from engine.errors import Refused
from engine.models import Company
from engine.runs import guards

PAYEE_RIGHT = "claims.change_provider_payee"
NEEDS_THE_RIGHT = "Giving a known provider another tax id or address takes the right to change where it is paid."
CHANGED_MEANWHILE = "This row has been changed meanwhile, by someone else or by a load. Look at it again."
Source = ProviderChange.Source


def record_load(company: Company, rows: Iterable[Mapping[str, Any]], actor: str) -> None:
    """Add to the history what loading `rows` as the whole table changes. Call it before the rows are stored."""
    _record(company, differences(_stored(company), map(as_row, rows)), Source.LOAD, actor)


def load_redirects(company: Company, rows: Iterable[Mapping[str, Any]]) -> bool:
    """Whether loading `rows` as the whole table takes PAYEE_RIGHT."""
    ever_listed = set(ProviderChange.objects.filter(company=company).values_list("payee", flat=True).distinct())
    return bool(redirected(_stored(company), map(as_row, rows), ever_listed))


@transaction.atomic
def change(company: Company, old: Row | None, new: Row | None, actor: str, *, may_redirect: bool) -> Provider | None:
    """Add a row (with no `old`), change one or remove one (with no `new`). `old` is the row as the user saw it."""
    guards.take([reference_guard(company.pk)])
    rows = [row for row in (old, new) if row]
    before = _stored(company, npi__in=[row["npi"] for row in rows])
    if old and old not in before:
        raise Refused(CHANGED_MEANWHILE)
    others = [row for row in before if row != old]
    if new and any(_key(row) == _key(new) for row in others):
        raise Refused("This provider already has a row with that tax id and date. Change that one instead.")
    if not may_redirect:
        history = ProviderChange.objects.filter(company=company, payee=payee_of(rows[-1]))
        ever_listed = [payee_of(rows[-1])] if history.exists() else []
        if len({row["tax_id"] for row in rows}) > 1 or redirected(
            before, [*others, new] if new else others, ever_listed
        ):
            raise Refused(NEEDS_THE_RIGHT)
    if old != new:
        _record(company, [(old, new)], Source.HAND, actor)
    provider = Provider.objects.get(company=company, **_key(old)) if old else Provider(company=company)
    if new is None:
        provider.delete()
        return None
    for column, value in (new | _key(new)).items():
        setattr(provider, column, value)
    provider.save()
    return provider


def _key(row: Row) -> dict[str, str | None]:
    return {"npi": row["npi"], "tax_id": row["tax_id"], "effective": row["effective"] or None}


def _stored(company: Company, **conditions: object) -> list[Row]:
    return [as_row(row) for row in Provider.objects.filter(company=company, **conditions).values(*COLUMNS)]


def _record(company: Company, changes: Iterable[tuple[Row | None, Row | None]], source: str, actor: str) -> None:
    shared = {"company": company, "source": source, "actor": actor, "at": timezone.now()}
    entries = [
        ProviderChange(payee=payee_of(row), npi=row["npi"], name=row["name"], before=old, after=new, **shared)
        for old, new in changes
        if (row := new or old)
    ]
    ProviderChange.objects.bulk_create(entries, batch_size=500)


def contract_prices_nothing(company_ids: list[int]) -> Q:
    """The rows whose contract has no fee and no percent of charges, and so is probably misspelled."""
    key = Concat(Cast("company_id", TextField()), Value(" "), "contract", output_field=TextField())
    fees = Fee.objects.filter(company__in=company_ids).exclude(contract="")
    priced = fees.values(key=key).distinct()  # Read once, and not for each provider.
    return Q(percent_of_charges="") & ~Q(contract="") & ~Q(In(key, Subquery(priced)))


def billed_tax_id(to_claim: str = "") -> Replace:
    """A claim's tax id as the providers have it. `to_claim` leads from the queried model to the claim: "claim__"."""
    return Replace(BilledTaxId(f"{to_claim}row__fields"), Value("-"), Value(""), output_field=TextField())


def claims_of(company_id: int, npi: str, tax_id: str) -> QuerySet[Claim]:
    payee = payee_of({"npi": npi, "tax_id": tax_id})
    return Claim.objects.alias(tax_id=billed_tax_id()).filter(company=company_id, payee=payee, tax_id=tax_id)


def waiting_for(company_id: int, npi: str, tax_id: str) -> QuerySet[Claim]:
    """The claims that are pended for want of this provider, in order of receipt."""
    pended = {"status": Claim.Status.PENDED, "pend_reason": Pend.UNKNOWN_PROVIDER}
    return claims_of(company_id, npi, tax_id).filter(**pended).order_by("number")
