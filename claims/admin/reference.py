"""Plans, benefits and fees, edited in dollars and checked as a load checks them."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse

from claims.models import Benefit, Fee, Plan
from claims.rules.reference import tables as rules
from claims.rules.reference.tables import Mistake, Values
from claims.services.reference.tables import lock_reference
from engine.admin.access.scoping import CompanyScoped, only_company
from engine.models import Company
from formats.money import dollars
from formats.values import Invalid

DATE_HELP = "Such as 2026-01-01."
ALWAYS_HELP = f"{DATE_HELP} Empty if it has always been effective."


class Cell(forms.CharField):
    """A form field whose text is parsed like the same column of a reference table."""

    def __init__(self, column: str, **options: Any) -> None:
        super().__init__(**options)
        self.parse = rules.PARSERS[column]

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return self.parse(text) if text else text
        except Invalid as invalid:
            raise forms.ValidationError(f"The value {invalid}") from None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(str(self.prepare_value("" if initial is None else initial)), data)


class Dollars(Cell):
    def __init__(self, label: str, help_text: str = "In dollars.", **options: Any) -> None:
        super().__init__("amount", label=label, help_text=help_text, **options)

    def prepare_value(self, value: Any) -> Any:
        return dollars(value) if isinstance(value, int) else value


class RowForm(forms.ModelForm[Any]):
    table: str
    code_field: str  # The model's name for the first column of the table's key.

    def checked(self, values: Values, company: Company) -> Values:
        raise NotImplementedError

    def others(self, company: Company) -> QuerySet[Any]:
        rows: QuerySet[Any] = type(self.instance).objects.filter(company=company)
        return rows.exclude(pk=self.instance.pk)

    def clean(self) -> Values:
        values = self.cleaned_data
        if self.errors:
            return values
        company = values.get("company") or self.instance.company
        lock_reference([company.pk])  # The admin checks and saves in one transaction.
        if self.instance.pk and not type(self.instance).objects.filter(pk=self.instance.pk).exists():
            raise forms.ValidationError("A load has just replaced this row. Open it again from the list.")
        try:
            values = self.checked(values, company)
        except Mistake as mistake:
            field = mistake.column if mistake.column in self.fields else self.code_field
            raise forms.ValidationError({field: f"The value {mistake.complaint}"}) from None
        self._refuse_twin(values, company)
        return values

    def _refuse_twin(self, values: Values, company: Company) -> None:
        first, *rest = rules.KEYS[self.table]
        others = self.others(company).filter(**{self.code_field: values[self.code_field]}).values(*rest)
        keys = {rules.key_of(self.table, {**other, first: ""}) for other in others}
        if rules.key_of(self.table, {**values, first: ""}) in keys:
            same = ", ".join(rules.KEYS[self.table]).replace("_", " ")
            raise forms.ValidationError(f"Another row has the same {same}. Change that one instead.")


class DatedForm(RowForm):
    group = Cell("group", required=False, help_text="A group customer's number. Empty for all.")
    effective = Cell("effective", required=False, empty_value=None, help_text=ALWAYS_HELP)


class PlanForm(DatedForm):
    table, code_field = "plans", "code"
    code = Cell("plan", label="Plan", help_text="Its code, as in enrollment files.")
    name = Cell("name", required=False)
    deductible = Dollars("Deductible")
    family_deductible = Dollars("Family deductible")
    out_of_pocket_max = Dollars(
        "Out-of-pocket maximum", "In dollars. Empty for none.", required=False, empty_value=None
    )
    filing_days = Cell("filing_days", help_text="A claim received more days than this after the service is denied.")

    def checked(self, values: Values, company: Company) -> Values:
        rules.checked_plan({"plan": values["code"]}, set(self.others(company).values_list("code", flat=True)))
        if self.instance.pk and values["code"] != self.instance.code and _left_without_plan([self.instance]):
            raise Mistake("plan", f"cannot change while benefits name {self.instance.code}. Add a new plan instead.")
        return values


class BenefitForm(DatedForm):
    table, code_field = "benefits", "plan"
    plan = Cell("plan")
    position = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=10**9,
        help_text="Of ranges that overlap, with neither inside the other, the first counts. Empty puts it last.",
    )
    code_from = Cell("code_from")
    code_to = Cell("code_to", help_text="Both ends count. Codes are compared as text.")
    copay = Dollars("Copay", "In dollars, once for each service date of a claim.")
    coinsurance_percent = Cell("coinsurance_percent", label="Coinsurance", help_text="The member's share, such as 20%.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["coinsurance_percent"] = f"{self.instance.coinsurance_percent}%"

    def checked(self, values: Values, company: Company) -> Values:
        if values["position"] is None:
            values["position"] = self.others(company).aggregate(last=Max("position", default=0))["last"] + 1
        return rules.checked_benefit(values, set(Plan.objects.filter(company=company).values_list("code", flat=True)))


class FeeForm(RowForm):
    table, code_field = "fees", "code"
    code = Cell("code", help_text="A procedure, or a revenue code of four digits.")
    effective = Cell("effective", help_text=DATE_HELP)
    amount = Dollars("Amount", "In dollars, for one unit.")

    def checked(self, values: Values, company: Company) -> Values:
        ranges = Benefit.objects.filter(company=company).values_list("code_from", "code_to")
        return rules.checked_fee(values, set(ranges))


def _left_without_plan(plans: list[Plan]) -> list[str]:
    """The plan codes whose benefits would have no plan if these rows were deleted."""
    staying = Plan.objects.exclude(pk__in=[plan.pk for plan in plans])
    return sorted(
        code
        for company_id, code in {(plan.company_id, plan.code) for plan in plans}
        if Benefit.objects.filter(company=company_id, plan=code).exists()
        and not staying.filter(company=company_id, code=code).exists()
    )


def _in_dollars(field: str, label: str) -> Callable[[Any], str]:
    @admin.display(description=label, ordering=field)
    def amount(row: Any) -> str:
        cents = getattr(row, field)
        return "No limit" if cents is None else f"${dollars(cents)}"

    return amount


class ReferenceAdmin(CompanyScoped[Any]):
    company_path = "company"
    list_filter = ["company"]
    list_select_related = ["company"]
    amounts: dict[str, str]  # The fields that are in cents, with their labels.

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for field, label in self.amounts.items():
            setattr(self, f"{field}_in_dollars", _in_dollars(field, label))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["company"] if obj else []

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Show amounts in dollars to read-only users too, for whom Django would show the stored cents."""
        fields = super().get_fields(request, obj)
        if obj is None or self.has_change_permission(request, obj):
            return fields
        return [f"{name}_in_dollars" if name in self.amounts else name for name in fields]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return forms.modelform_factory(self.model, fields=[])
        return super().get_form(request, obj, change, **kwargs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"company": only_company(request)} | {**super().get_changeform_initial_data(request)}

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if request.method != "POST":
            return super().changelist_view(request, extra_context)
        with transaction.atomic():
            return super().changelist_view(request, extra_context)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, Any, Any, Any]:
        """Protect a plan that has benefits. Django calls this before any deletion, in the same transaction."""
        if request.POST.get("post"):
            lock_reference({row.company_id for row in objs})
        if self.model is Plan and (codes := _left_without_plan(list(objs))):
            return [], {}, set(), [f"The benefits of {code}" for code in codes]
        return super().get_deleted_objects(objs, request)


@admin.register(Plan)
class PlanAdmin(ReferenceAdmin):
    form = PlanForm
    amounts = {
        "deductible": "Deductible",
        "family_deductible": "Family deductible",
        "out_of_pocket_max": "Out-of-pocket maximum",
    }
    fields = ["company", "code", "name", "group", "effective", *amounts, "filing_days"]
    list_display = [
        *("code", "name", "group", "effective"),
        *(f"{name}_in_dollars" for name in amounts),
        *("filing_days", "company"),
    ]
    ordering = ["code", "group", "effective"]
    search_fields = ["code", "name", "group"]


@admin.register(Benefit)
class BenefitAdmin(ReferenceAdmin):
    form = BenefitForm
    amounts = {"copay": "Copay"}
    fields = [
        *("company", "plan", "group", "effective", "position"),
        *("code_from", "code_to", "copay", "coinsurance_percent", "deductible_applies"),
    ]
    list_display = [
        *("plan", "group", "effective", "position", "code_from", "code_to"),
        *("copay_in_dollars", "coinsurance", "deductible_applies", "company"),
    ]
    ordering = ["plan", "group", "effective", "position", "pk"]
    search_fields = ["plan", "group", "code_from", "code_to"]

    def coinsurance(self, benefit: Benefit) -> str:
        return f"{benefit.coinsurance_percent}%"


@admin.register(Fee)
class FeeAdmin(ReferenceAdmin):
    form = FeeForm
    amounts = {"amount": "Amount"}
    fields = ["company", "code", "effective", "amount"]
    list_display = ["code", "effective", "amount_in_dollars", "company"]
    ordering = ["code", "effective"]
    search_fields = ["^code"]
    show_full_result_count = False
