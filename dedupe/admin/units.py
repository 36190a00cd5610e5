"""The admin's pages for units of work: the list, the review queue, and one unit."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path

from dedupe.admin.decision_export import export_page
from dedupe.admin.incomplete import incomplete_page
from dedupe.admin.items import ItemTable
from dedupe.admin.review_page import TEMPLATES, ReviewPage
from dedupe.admin.unit_columns import columns, element, state
from dedupe.admin.unit_filter import COLUMNS, UnitFilter, UnitList, namespaces_seen, with_id
from dedupe.models import Unit
from dedupe.rules.values import USR
from dedupe.services import overdue, review
from dedupe.services.namespaces import sensitive_fields_of
from engine.admin.access.refusals import require_to
from engine.admin.access.revealing import MaskedPages
from engine.admin.confirming import Question
from engine.admin.pages import badge, link, render_page, url_of
from engine.models import AccessEvent
from engine.runs.progress import shown_status

ROWS_PER_PAGE = 50
MESSAGES_PER_PAGE = 10


def _queue(units: QuerySet[Unit]) -> QuerySet[Unit]:
    return units.filter(status=Unit.Status.IN_REVIEW).order_by("business_day", "id")


@admin.register(Unit)
class UnitAdmin(MaskedPages[Unit]):
    change_list_template = f"{TEMPLATES}/list.html"
    company_path = "namespace__company"
    list_display_links = None
    list_select_related = ()
    search_parameters = ("item", *COLUMNS)

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return columns(bool(request.GET.get("every")), request.GET.get("item", "").strip())

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[UnitList]:
        return UnitList

    def get_queryset(self, request: HttpRequest) -> QuerySet[Unit]:
        """The units that the user may view or review. They are found by namespace id, which has an index."""
        if request.user.is_superuser:
            return super().get_queryset(request)
        return Unit.objects.filter(namespace__in=list(namespaces_seen(request))).order_by(*self.ordering)

    def prepare_rows(self, request: HttpRequest, rows: list[Unit]) -> None:
        """With a join for these, SQLite would sort all the units of the user's namespaces to find the newest."""
        prefetch_related_objects(rows, "namespace__current")

    def held(self, request: HttpRequest) -> QuerySet[Unit]:
        return Unit.objects.filter(namespace__in=review.namespaces_of(request.user))

    def is_opened_by_a_right(self, request: HttpRequest) -> bool:
        """A reviewer sees the queue even before the first unit comes."""
        return review.namespaces_of(request.user).exists()

    def get_urls(self) -> list[URLPattern]:
        return [
            path("queue/", self.admin_site.admin_view(self.queue_view), name="dedupe_unit_queue"),
            path("export/", self.admin_site.admin_view(self.export_view), name="dedupe_unit_export"),
            self.object_url("next", self.next_view),
            self.object_url("review", self.review_view),
            path("incomplete/", self.admin_site.admin_view(self.incomplete_view), name="dedupe_unit_incomplete"),
            self.button_url(
                "end", overdue.end, self.needs_to_end, "Ended {}. Its sender gets an error reply.", _before_ending
            ),
            *super().get_urls(),
        ]

    def queue_view(self, request: HttpRequest) -> HttpResponse:
        require_to(request, "view", self.model)
        form = UnitFilter(request)
        in_order = form.narrow(_queue(self.get_queryset(request))).select_related("namespace")
        page = Paginator(in_order, ROWS_PER_PAGE).get_page(request.GET.get("page"))
        left = review.left_to_decide(list(page))
        rows = [{"unit": unit, "left": left.get(unit.pk, 0)} for unit in page]
        return render_page(
            request, f"{TEMPLATES}/queue.html", Unit, title="Review queue", form=form, page=page, rows=rows
        )

    def next_view(self, request: HttpRequest, unit: Unit) -> HttpResponse:
        """Lead to the user's next unit in the queue, or after the last to the first."""
        others = _queue(self.held(request)).exclude(pk=unit.pk)
        later = Q(business_day__gt=unit.business_day) | Q(business_day=unit.business_day, pk__gt=unit.pk)
        if following := others.filter(later).first() or others.first():
            return redirect(url_of(following, "review"))
        messages.info(request, "No other unit is waiting for your review.")
        return redirect("admin:dedupe_unit_queue")

    def export_view(self, request: HttpRequest) -> HttpResponseBase:
        require_to(request, "view", self.model)
        return export_page(request, namespaces_seen(request))

    def incomplete_view(self, request: HttpRequest) -> HttpResponse:
        require_to(request, "view", self.model)
        return incomplete_page(request, self.get_queryset(request))

    def needs_to_end(self, request: HttpRequest, unit: Unit) -> list[str]:
        return [] if self.may_end(request, unit) else ["dedupe.review_unit"]

    def may_end(self, request: HttpRequest, unit: Unit) -> bool:
        return self.held(request).filter(pk=unit.pk).exists()

    def review_view(self, request: HttpRequest, unit: Unit) -> HttpResponse:
        page, revealed = ReviewPage(request, unit), "reveal" in request.POST
        if revealed:
            self.admit(request, unit, AccessEvent.Action.REVEAL)
        elif request.method == "POST":
            return page.act()
        return page.show(revealed, badge=state(unit), may_reveal=self.may_reveal(request, unit))

    def page(self, request: HttpRequest, unit: Unit, /, revealed: bool = False) -> HttpResponse:
        def paged(rows: QuerySet[Any], parameter: str, size: int) -> Any:
            return Paginator(rows, size).get_page(request.GET.get(parameter))

        wanted, found = request.GET.get("item", "").replace("\0", " ").strip(), unit.items.select_related("hit")
        if wanted:
            found = found.none() if sensitive_fields_of(unit.namespace).names else found.filter(with_id(wanted))
        items = paged(found.order_by("number"), "page", ROWS_PER_PAGE)
        parts = paged(unit.parts.select_related("run").order_by("pk"), "parts", MESSAGES_PER_PAGE)
        replies = paged(unit.replies.order_by("pk"), "replies", MESSAGES_PER_PAGE)
        table = ItemTable(unit.namespace, items, revealed)
        return self.render(
            request,
            unit,
            revealed,
            badge=state(unit),
            tally=review.tally(unit),
            elements={name: element(unit, name) for name in USR} | {"Namespace": link(request, unit.namespace)},
            replaced_by=Unit.objects.filter(replaces=unit).first(),
            may_end=unit.status == Unit.Status.RECEIVING and self.may_end(request, unit),
            table=table,
            items=items,
            wanted=wanted,
            query=f"&{urlencode({'item': wanted})}" if wanted else "",
            item_rows=[(item, table.name(item.name), table.cells(item)) for item in items],
            parts=parts,
            part_rows=[
                (part, link(request, part.run, f"Run {part.run_id}"), badge(shown_status(part.run))) for part in parts
            ],
            replies=replies,
            reply_rows=[(reply, link(request, reply, reply.title.partition(" ")[0])) for reply in replies],
        )


def _before_ending(unit: Unit) -> Question | None:
    if unit.status != Unit.Status.RECEIVING:
        return None
    sizes = {"Items that have come": unit.items.count(), "Items in the whole unit": unit.total}
    effect = "None of the items is checked, and the sender is told to send them all again. This cannot be undone."
    return Question(f"End {unit}?", effect, sizes, "End the unit")
