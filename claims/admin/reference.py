"""Plans, benefits, fees and modifiers, edited in dollars and checked as a load checks them."""

from calendar import month_name
from collections.abc import Callable, Collection
from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from claims.admin.fields import Cell, Dollars
from claims.admin.reference_files import tables_view
from claims.models import Benefit, Fee, Modifier, Plan
from claims.rules.reference import checks
from claims.rules.reference import tables as rules
from claims.rules.reference.benefits import OUT
from claims.rules.reference.loading import stored_mistake
from claims.rules.reference.plan_types import FILING_CODES
from claims.rules.reference.tables import Mistake, Values
from claims.services.reference import hand_edits
from claims.services.reference.stored import field_of, rows_of, values_of
from claims.services.reference.tables import groups_of, lock_reference
from engine.admin.access.scoping import CompanyScoped, only_company
from engine.models import Company
from formats.money import amount

MOST_LISTED = 10
DATE_HELP = "Such as 2026-01-01."
ALWAYS_HELP = f"{DATE_HELP} Empty if it has always been effective."


class Limit(Dollars):
    def __init__(self, label: str, help_text: str = "") -> None:
        super().__init__(label, f"In dollars{help_text}. Empty for none.", required=False, empty_value=None)


class Percentage(Cell):
    """Shown with its sign, without which a small percentage could be a factor."""

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        if stored := form.initial.get(field_name):
            form.initial = {**form.initial, field_name: f"{stored.removesuffix('%')}%"}
        return super().get_bound_field(form, field_name)


class RowForm(forms.ModelForm[Any]):
    table: str
    code_field: str  # The model's name for the first column of the table's key.

    def checked(self, values: Values, company: Company) -> Values:
        return values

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
    """A plan's or a benefit's row, which is checked against the other rows of both tables."""

    group = Cell("group", required=False, help_text="A group customer's number. Empty for all.")
    effective = Cell("effective", required=False, empty_value=None, help_text=ALWAYS_HELP)

    def checked_row(self, row: Values, plans: Collection[str]) -> Values:
        """Check the row by itself. `plans` has the codes of the other plan rows."""
        raise NotImplementedError

    def checked(self, values: Values, company: Company) -> Values:
        fields = {column: field_of(self.table, column) for column in rules.columns_of(self.table)}
        row = checks.checked_group({column: values[field] for column, field in fields.items()}, groups_of(company.pk))
        plans = self.others(company) if self.table == "plans" else Plan.objects.filter(company=company)
        row = self.checked_row(row, set(plans.values_list("code", flat=True)))
        found = _conflicts_after(company.pk, self.table, [self.instance.pk], [row])
        if own := [conflict.mistake for conflict in found if conflict.row is row]:
            raise own[0]
        if found:
            raise forms.ValidationError([stored_mistake(*conflict) for conflict in found[:MOST_LISTED]])
        return values | {fields[column]: value for column, value in checks.to_store(self.table, row).items()}


class PlanForm(DatedForm):
    table, code_field = "plans", "code"
    code = Cell("plan", label="Plan", help_text="Its code, as in enrollment files.")
    name = Cell("name", required=False)
    plan_type = forms.ChoiceField(
        choices=[("", "Not set"), *((name, name) for name in FILING_CODES)],
        required=False,
        help_text="Providers post payments by it. Without one, an 835 gives the type that was billed, or else PPO.",
    )
    deductible = Dollars("Deductible")
    family_deductible = Dollars("Family deductible")
    out_of_pocket_max = Limit("Out-of-pocket maximum")
    family_out_of_pocket_max = Limit("Family out-of-pocket maximum")
    annual_max = Limit("Annual maximum", ": the most that the plan pays for a member in a plan year")
    year_start_month = forms.TypedChoiceField(
        label="Plan year starts in", choices=list(enumerate(month_name))[1:], coerce=int
    )
    filing_days = Cell(
        "filing_days",
        required=False,
        empty_value=None,
        help_text="A claim received more days than this after the service is denied. Only an in-network row has it.",
    )

    def checked_row(self, row: Values, plans: Collection[str]) -> Values:
        return checks.checked_plan(row, plans)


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
    coinsurance_percent = Percentage(
        "coinsurance_percent", label="Coinsurance", help_text="The member's share, such as 20%."
    )
    modifier = Cell("modifier", required=False, help_text="Only for lines with this modifier. Empty for any line.")
    visits_per_year = Cell(
        "visits_per_year", required=False, empty_value=None, help_text="Dates of service. Empty for no limit."
    )

    class Meta:
        help_texts = {"covered": "Clear this to exclude the codes from a wider range."}

    def checked_row(self, row: Values, plans: Collection[str]) -> Values:
        return checks.checked_benefit(row, plans)

    def checked(self, values: Values, company: Company) -> Values:
        if values["position"] is None:
            values["position"] = self.others(company).aggregate(last=Max("position", default=0))["last"] + 1
        return super().checked(values, company)


class FeeForm(RowForm):
    table, code_field = "fees", "code"
    code = Cell("code", help_text="A procedure, or a revenue code of four digits.")
    contract = Cell(
        "contract", required=False, help_text="Only for this contract's providers. Empty for a general fee."
    )
    modifier = Cell("modifier", required=False, help_text="Only for lines with this modifier. Empty for any line.")
    effective = Cell("effective", help_text=DATE_HELP)
    amount = Dollars("Amount", "In dollars, for one unit.")
    base_units = Cell(
        "base_units",
        required=False,
        empty_value=None,
        help_text="Only for anesthesia, whose units are these and one for each 15 minutes begun.",
    )
    max_units = Cell(
        "max_units",
        label="Max units",
        required=False,
        empty_value=None,
        help_text="More units pend a line. Empty means 10 for a code of five digits, and otherwise no limit.",
    )

    def checked(self, values: Values, company: Company) -> Values:
        ranges = Benefit.objects.filter(company=company).values_list("code_from", "code_to")
        return checks.checked_fee(values, set(ranges))


class ModifierForm(RowForm):
    table, code_field = "modifiers", "modifier"
    modifier = Cell("modifier", help_text="Two letters or digits, such as 50.")
    percent = Percentage("percent", help_text="It multiplies the price: 150% is half as much again.")


def _conflicts_after(company_id: int, table: str, removed: list[int], added: list[Values]) -> list[checks.Conflict]:
    """The conflicts that an edit of plans or benefits would bring about. Older ones do not stop it."""
    tables = {name: values_of(name, rows_of(name, company_id)) for name in ("plans", "benefits")}
    before = {name: list(rows.values()) for name, rows in tables.items()}
    after = before | {table: [*(row for pk, row in tables[table].items() if pk not in removed), *added]}
    known = {id(conflict.row) for conflict in checks.conflicts(**before)}
    return [conflict for conflict in checks.conflicts(**after) if id(conflict.row) not in known]


def _in_dollars(field: str, label: str) -> Callable[[Any], str]:
    @admin.display(description=label, ordering=field)
    def column(row: Any) -> str:
        cents = getattr(row, field)
        if field in checks.OF_BOTH_NETWORKS["plans"] and row.network == OUT:
            return "As in network"
        return "No limit" if cents is None else amount(cents)

    return column


@admin.display(description="Applies")
def _applies_to(row: Plan | Benefit) -> str:
    parts = [row.get_network_display(), row.group and f"group {row.group}", row.effective and f"from {row.effective}"]
    return ", ".join(part for part in parts if part)


class ReferenceAdmin(CompanyScoped[Any]):
    company_path = "company"
    change_list_template = "admin/claims/reference/list.html"
    list_filter = ["company"]
    list_select_related = ["company"]
    form: type[RowForm]
    amounts: dict[str, str] = {}  # The fields that are in cents, with their labels.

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

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        return hand_edits.log_deletions(self.form.table, request.user.pk or 0, queryset)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, Any, Any, Any]:
        """Protect a row that others need. Django calls this before any deletion, in the same transaction."""
        if request.POST.get("post"):
            lock_reference({row.company_id for row in objs})
        if issubclass(self.form, DatedForm) and (
            left := [
                f"The row of {conflict.table} for {rules.described(conflict.table, conflict.row)}"
                for company_id in {row.company_id for row in objs}
                for conflict in _conflicts_after(company_id, self.form.table, [row.pk for row in objs], [])
            ]
        ):
            return [], {}, set(), left
        return super().get_deleted_objects(objs, request)


@admin.register(Plan)
class PlanAdmin(ReferenceAdmin):
    form = PlanForm
    amounts = {
        "deductible": "Deductible",
        "family_deductible": "Family deductible",
        "out_of_pocket_max": "Out-of-pocket maximum",
        "family_out_of_pocket_max": "Family out-of-pocket maximum",
        "annual_max": "Annual maximum",
    }
    fields = ["company", "code", "name", "plan_type", "network", "group", "effective", *amounts]
    fields += ["year_start_month", "filing_days"]
    list_display = [
        *("code", "name", _applies_to),
        *(f"{name}_in_dollars" for name in amounts),
        "company",
    ]
    ordering = ["code", "network", "group", "effective"]
    search_fields = ["code", "name", "group"]

    def get_urls(self) -> list[URLPattern]:
        return [self.page_url("tables", tables_view), *super().get_urls()]


@admin.register(Benefit)
class BenefitAdmin(ReferenceAdmin):
    form = BenefitForm
    amounts = {"copay": "Copay"}
    fields = [
        *("company", "plan", "network", "group", "effective", "position", "code_from", "code_to", "modifier"),
        *("covered", "copay", "coinsurance_percent", "deductible_applies", "visits_per_year"),
    ]
    list_display = [
        *("plan", _applies_to, "codes", "covered"),
        *("copay_in_dollars", "coinsurance", "deductible_applies", "visits_per_year", "company"),
    ]
    ordering = ["plan", "network", "group", "effective", "position", "pk"]
    search_fields = ["plan", "group", "code_from", "code_to"]

    @admin.display(ordering="code_from")
    def codes(self, benefit: Benefit) -> str:
        return f"{benefit.code_from}\xa0to\xa0{benefit.code_to}" + (
            f", with\xa0{benefit.modifier}" if benefit.modifier else ""
        )

    def coinsurance(self, benefit: Benefit) -> str:
        return f"{benefit.coinsurance_percent}%"


@admin.register(Fee)
class FeeAdmin(ReferenceAdmin):
    form = FeeForm
    amounts = {"amount": "Amount"}
    fields = ["company", "code", "contract", "modifier", "effective", "amount", "base_units", "max_units"]
    list_display = [
        "code",
        "contract",
        "modifier",
        "effective",
        "amount_in_dollars",
        "base_units",
        "max_units",
        "company",
    ]
    ordering = ["code", "effective"]
    search_fields = ["^code", "=contract"]
    show_full_result_count = False


@admin.register(Modifier)
class ModifierAdmin(ReferenceAdmin):
    form = ModifierForm
    fields = ["company", "modifier", "percent"]
    list_display = ["modifier", "percent_of_price", "company"]
    ordering = ["modifier"]
    search_fields = ["modifier"]

    def percent_of_price(self, modifier: Modifier) -> str:
        return f"{modifier.percent}%"
