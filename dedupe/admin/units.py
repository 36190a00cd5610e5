"""The admin's pages for units of work: the list, the review queue, and one unit."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html

from dedupe.admin.items import ItemTable
from dedupe.admin.review_page import TEMPLATES, ReviewPage
from dedupe.admin.unit_filter import UnitFilter, UnitList, reviewed_by
from dedupe.models import Namespace, Unit
from dedupe.rules.values import USR
from dedupe.services import review
from engine.admin.access.revealing import MaskedPages
from engine.admin.access.scoping import choices_for
from engine.admin.pages import badge, link, render_page, url_of
from engine.models import AccessEvent

ROWS_PER_PAGE = 50
MESSAGES_PER_PAGE = 10


def _element(unit: Unit, name: str) -> object:
    value = getattr(unit, USR[name])
    return str(value).lower() if isinstance(value, bool) else value


def _state(unit: Unit) -> str:
    return badge(unit.status, unit.get_status_display())


def _two_lines(upper: object, lower: object) -> str:
    return format_html('{}<br><span class="lower">{}</span>', upper or "-", lower or "-")


def _column(upper: str, lower: str) -> Callable[[Unit], str]:
    """A list column that shows two usr elements, so that all thirteen fit in a window."""

    def column(unit: Unit) -> str:
        return _two_lines(_element(unit, upper), _element(unit, lower))

    column.__name__ = USR[upper]
    return admin.display(column, description=_two_lines(upper, lower))


@admin.register(Unit)
class UnitAdmin(MaskedPages[Unit]):
    change_list_template = f"{TEMPLATES}/list.html"
    company_path = "namespace__company"
    list_display = [
        "unit",
        "state",
        _column("Namespace", "ClientId"),
        _column("BusinessDay", "PresReceiptTime"),
        _column("PresGrpId", "PresId"),
        _column("DebitAmount", "CreditAmount"),
        _column("PartnerId", "ProductName"),
        "size",
    ]
    list_display_links = None
    list_select_related = ["namespace"]

    @admin.display(description=_two_lines("UowName", "GroupId"))
    def unit(self, unit: Unit) -> str:
        return _two_lines(format_html('<a href="{}">{}</a>', url_of(unit), unit.name), unit.group_id)

    @admin.display(description=_two_lines("Status", "BatchMode"))
    def state(self, unit: Unit) -> str:
        return _two_lines(_state(unit), _element(unit, "BatchMode"))

    @admin.display(description=_two_lines("Items", "Hits"))
    def size(self, unit: Unit) -> str:
        return _two_lines(f"{unit.total:,}", f"{unit.hit_count:,}")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[UnitList]:
        return UnitList

    def get_queryset(self, request: HttpRequest) -> QuerySet[Unit]:
        """The units that the user may view or review. They are found by namespace id, which has an index."""
        if request.user.is_superuser:
            return super().get_queryset(request)
        namespaces = set(reviewed_by(request))
        if request.user.has_perm("dedupe.view_unit"):
            namespaces.update(choices_for(request, Namespace))
        return Unit.objects.filter(namespace__in=namespaces).order_by(*self.ordering)

    def held(self, request: HttpRequest) -> QuerySet[Unit]:
        return Unit.objects.filter(namespace__in=reviewed_by(request))

    def has_view_permission(self, request: HttpRequest, obj: Unit | None = None) -> bool:
        """A reviewer sees the queue even before the first unit comes."""
        return super().has_view_permission(request, obj) or (obj is None and reviewed_by(request).exists())

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def describe(self, unit: Unit) -> str:
        return f"{unit} (GroupId {unit.group_id}) of {unit.namespace}"

    def get_urls(self) -> list[URLPattern]:
        return [
            path("queue/", self.admin_site.admin_view(self.queue_view), name="dedupe_unit_queue"),
            self.object_url("review", self.review_view),
            *super().get_urls(),
        ]

    def queue_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        form = UnitFilter(request)
        waiting = form.narrow(self.get_queryset(request).filter(status=Unit.Status.IN_REVIEW))
        in_order = waiting.select_related("namespace").order_by("business_day", "id")
        page = Paginator(in_order, ROWS_PER_PAGE).get_page(request.GET.get("page"))
        left = review.left_to_decide(list(page))
        rows = [{"unit": unit, "left": left.get(unit.pk, 0)} for unit in page]
        return render_page(
            request, f"{TEMPLATES}/queue.html", Unit, title="Review queue", form=form, page=page, rows=rows
        )

    def review_view(self, request: HttpRequest, unit: Unit) -> HttpResponse:
        page, revealed = ReviewPage(request, unit), "reveal" in request.POST
        if revealed:
            self.admit(request, unit, AccessEvent.Action.REVEAL)
        elif request.method == "POST":
            return page.act()
        return page.show(revealed, badge=_state(unit), may_reveal=self.may_reveal(request, unit))

    def page(self, request: HttpRequest, unit: Unit, /, revealed: bool = False) -> HttpResponse:
        def paged(rows: QuerySet[Any], parameter: str, size: int) -> Any:
            return Paginator(rows, size).get_page(request.GET.get(parameter))

        items = paged(unit.items.select_related("hit").order_by("number"), "page", ROWS_PER_PAGE)
        parts = paged(unit.parts.select_related("run").order_by("pk"), "parts", MESSAGES_PER_PAGE)
        replies = paged(unit.replies.order_by("pk"), "replies", MESSAGES_PER_PAGE)
        table = ItemTable(unit.namespace, items, revealed)
        return self.render(
            request,
            unit,
            revealed,
            badge=_state(unit),
            tally=review.tally(unit),
            elements={name: _element(unit, name) for name in USR} | {"Namespace": link(request, unit.namespace)},
            replaced_by=Unit.objects.filter(replaces=unit).first(),
            table=table,
            items=items,
            item_rows=[(item, table.name(item.name), table.cells(item)) for item in items],
            parts=parts,
            part_rows=[(part, link(request, part.run, f"Run {part.run_id}"), badge(part.run.status)) for part in parts],
            replies=replies,
            reply_rows=[(reply, link(request, reply, reply.title.partition(" ")[0])) for reply in replies],
        )
