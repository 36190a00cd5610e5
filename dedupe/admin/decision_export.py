"""The page that exports a namespace's decisions."""

from datetime import datetime

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils import timezone

from dedupe.admin.items import ItemTable
from dedupe.models import Hit, Namespace, Unit
from engine.access import rights
from engine.admin.days import DayField
from engine.admin.files.downloads import file_type_field, send_table
from engine.admin.pages import render_page
from engine.errors import Refused
from engine.files.exports import Table
from formats.tables.writer import Cell, Column

BEFORE_FIELDS = ("unit", "group_id", "business_day", "item_number", "item_id")
AFTER_FIELDS = (
    "repeats", "decision", "decided_by", "decided_at", "note", "removed", "unit_status", "finished_by", "finished_at",
)  # fmt: skip


class ExportForm(forms.Form):
    first = DayField(label="Decided from", required=False)
    last = DayField(label="To", required=False)
    type = file_type_field()

    def __init__(self, request: HttpRequest, namespaces: QuerySet[Namespace]) -> None:
        super().__init__(request.POST or None)
        self.fields["namespace"] = forms.ModelChoiceField(namespaces.filter(built_in=False), empty_label=None)
        self.order_fields(["namespace"])

    def hits(self) -> QuerySet[Hit]:
        namespace, first, last = (self.cleaned_data[name] for name in ("namespace", "first", "last"))
        if first and last and last < first:
            raise Refused("The last day is before the first.")
        hits = Hit.objects.filter(unit__namespace=namespace).exclude(decision="")
        days = {"decided_at__date__gte": first, "decided_at__date__lte": last}
        return hits.filter(**{lookup: day for lookup, day in days.items() if day})


def export_page(request: HttpRequest, namespaces: QuerySet[Namespace]) -> HttpResponseBase:
    form = ExportForm(request, namespaces)
    if form.is_valid():
        try:
            return _download(request, form)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return render_page(request, "admin/dedupe/unit/export.html", Unit, title="Export decisions", form=form)


def _download(request: HttpRequest, form: ExportForm) -> HttpResponseBase:
    namespace, first, last = (form.cleaned_data[name] for name in ("namespace", "first", "last"))
    revealed = rights.holds(request.user, rights.REVEAL, namespace.company)
    items = ItemTable(namespace, [], revealed)
    fields = [Column(name, 2 if name in items.amounts else None) for name, _ in items.columns]
    hits = form.hits().select_related("item", "unit").order_by("unit", "number")
    days = f"from {first or 'the first'} to {last or 'the last'}"
    title = f"Decisions of {namespace} {days}, {'unmasked' if revealed else 'masked'}"
    rows = (_row(hit, items) for hit in hits.iterator())
    table = Table(title, namespace.company, [*BEFORE_FIELDS, *fields, *AFTER_FIELDS], rows)
    name = "-".join(str(part) for part in ("decisions", namespace, first, last) if part)
    return send_table(request, table, name, form.cleaned_data["type"])


def _row(hit: Hit, items: ItemTable) -> list[Cell]:
    unit = hit.unit
    return [
        *(unit.name, unit.group_id, unit.business_day, hit.number, items.name(hit.item.name)),
        *items.exported(hit.item),
        "; ".join(f"{items.name(match['item'])} in {match['uow']}" for match in hit.matches),
        *(hit.get_decision_display(), hit.decided_by, _moment(hit.decided_at), hit.note),
        "Yes" if hit.item.removed else "No",
        *(unit.get_status_display(), unit.finished_by, _moment(unit.finished_at)),
    ]


def _moment(at: datetime | None) -> str:
    return timezone.localtime(at).isoformat(" ", "seconds") if at else ""
