from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.db.models import Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from engine.admin.access.refusals import require_to
from engine.admin.access.scoping import choices_for
from engine.admin.pages import badge, link, list_url
from engine.admin.typed import search_text
from engine.models import AccessEvent
from intake.admin.coverage import CoveragePages
from intake.admin.identity import IdentityPages
from intake.admin.member_coverage import coverage_panel, plans_in_words, standing_today
from intake.admin.member_data import described, sections
from intake.admin.member_records import RecordPages
from intake.models import GroupCustomer, Member, MemberChange
from intake.rules.loading.entries import REVERSAL
from intake.rules.schema import Meaning
from intake.services import former_ids, records
from intake.services.masking import Mask, mask_of, masks_of
from intake.services.member_search import named, named_and_born, with_id

# Other apps add links to a member's page here. Each gives an address, or "" if the user may not follow it.
LINKS: dict[str, Callable[[HttpRequest, Member], str]] = {
    "Who has seen this member": lambda request, member: list_url(request, AccessEvent, member=member.pk)
}


class StateFilter(admin.SimpleListFilter):
    """The active members, unless others are asked for."""

    title, parameter_name = "whether active", "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("deactivated", "Deactivated"), ("any", "All")]

    def choices(self, changelist: Any) -> Any:
        default, *others = super().choices(changelist)
        return [{**default, "display": "Active"}, *others]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset if self.value() == "any" else queryset.filter(active=self.value() != "deactivated")


@admin.register(Member)
class MemberAdmin(IdentityPages, CoveragePages, RecordPages):
    company_path = "group__company"
    list_display = ["name", "status", "plan", "born", "member_id", "relationship", "group_customer"]
    list_filter = [StateFilter, "group"]
    lookups = ("id__in",)
    ordering = ["id"]
    search_fields = ["search_name"]
    search_help_text = "A whole member id or family number, or any parts of a name, alone or with a birth date."

    def in_reach(self, request: HttpRequest) -> Q:
        """By the groups' ids: through a join, the database cannot tell a small company from a large one."""
        if request.user.is_superuser:
            return Q()
        return Q(group__in=list(choices_for(request, GroupCustomer).values_list("pk", flat=True)))

    def has_change_permission(self, request: HttpRequest, obj: Member | None = None) -> bool:
        return False

    def prepare_rows(self, request: HttpRequest, rows: list[Member]) -> None:
        prefetch_related_objects(rows, "group__company")
        masks = masks_of(member.group_id for member in rows)
        for member in rows:
            mask = masks[member.group_id]
            vars(member).update(mask=mask, standing=standing_today(member, mask))

    def name(self, member: Any) -> str:
        return str(member.mask.name(member.data) or member)

    @admin.display(description="status today")
    def status(self, member: Any) -> str:
        return badge(member.standing.status)

    def plan(self, member: Any) -> str:
        return plans_in_words(member.standing.spans, member.mask)

    def born(self, member: Any) -> str:
        return str(member.mask.birth_year(member.data))

    def member_id(self, member: Any) -> str:
        return str(member.mask.id_ending(member.number or member.former_number))

    def relationship(self, member: Any) -> str:
        return _relationship(member, member.mask)

    def group_customer(self, member: Member) -> str:
        return f"{member.group} ({member.group.company})"

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Member], search_term: str) -> Any:
        if not search_term:
            return queryset, False
        found = _by_id(request, search_term) or named_and_born(queryset, search_term)
        return queryset.filter(pk__in=found) if found else named(queryset, search_term), False

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if request.method != "POST":
            return super().changelist_view(request, extra_context)
        require_to(request, "view", self.model)
        kept = {name: value for name, value in request.GET.items() if name in ("group__id__exact", "state")}
        return HttpResponseRedirect(f"{request.path}?{urlencode(kept | self._search(request))}")

    def _search(self, request: HttpRequest) -> dict[str, str]:
        """The list's parameters for what was typed, with no id or birth date among them."""
        text = search_text(request.POST.get("q"))
        if found := _by_id(request, text) or named_and_born(self.get_queryset(request), text):
            if "state" not in request.GET and not Member.objects.filter(pk__in=found, active=True).exists():
                messages.warning(request, "Only deactivated members match. Filter by state to see them.")
            return {"id__in": ",".join(map(str, found))}
        if any(map(str.isdigit, text)):
            messages.warning(request, "No member has that member id or family number, or that name and birth date.")
            return {"id__in": "0"}
        return {"q": text}

    def page(self, request: HttpRequest, member: Member, /, revealed: bool = False) -> HttpResponse:
        mask = mask_of(member.group_id, revealed)
        applied = member.changes.filter(applied=True)
        changes = list(applied.select_related("file__run").order_by("-version"))
        in_timeline = {schema.coverage.name for schema in mask.schemas if schema.coverage}
        return self.render(
            request,
            member,
            revealed,
            has_secrets=bool(mask.sensitive),
            title=Mask(mask.schemas).name(member.data) or str(member),  # Never revealed: browsers keep titles.
            is_subpage=False,
            coverage=coverage_panel(request, member, mask, changes),
            group=link(request, member.group),
            links={label: url for label, source in LINKS.items() if (url := source(request, member))},
            sections=[section for section in sections(member.data, mask) if section.title not in in_timeline],
            former_ids=[mask.id_ending(number) for number in former_ids.of_member(member.pk)],
            family_number=mask.id(member.family.number),
            family=_family(request, member, mask),
            history=_history(request, changes, mask),
        )


def _by_id(request: HttpRequest, text: str) -> list[int]:
    return with_id(list(choices_for(request, GroupCustomer).values_list("pk", flat=True)), text)


def _relationship(member: Member, mask: Mask) -> str:
    return mask.meant(Meaning.RELATIONSHIP, member.data) or ("Subscriber" if member.is_subscriber else "Dependent")


def _family(request: HttpRequest, member: Member, mask: Mask) -> list[dict[str, str]]:
    def row(relative: Member) -> dict[str, str]:
        name, today = mask.name(relative.data) or str(relative), standing_today(relative, mask)
        return {
            "name": name if relative == member else link(request, relative, name),
            "status": badge(today.status),
            "plan": plans_in_words(today.spans, mask),
            "born": mask.birth_year(relative.data),
            "number": mask.id_ending(relative.number),
            "relationship": _relationship(relative, mask),
        }

    return [row(relative) for relative in member.family.members.filter(active=True).order_by("-is_subscriber", "id")]


def _history(request: HttpRequest, changes: list[MemberChange], mask: Mask) -> list[dict[str, Any]]:
    causes = records.with_ids({change.record_id for change in changes if change.record_id})
    return [
        described(change, mask)
        | {
            "record": (record := causes.get(change.record_id or 0))
            and link(request, record, f"record {record.number}"),
            "reversal": change.step == REVERSAL and {"by": change.file.reversed_by, "at": change.file.reversed_at},
            "file": link(request, change.file),
            "received": change.file.run.started_at,
        }
        for change in changes
    ]
