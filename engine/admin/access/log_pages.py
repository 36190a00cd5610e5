"""The access log's pages: who has seen a member, and what a user saw."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.urls import URLPattern, reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from engine.access import people, questions
from engine.access.log import Mention
from engine.access.questions import Question
from engine.access.rights import companies_of
from engine.admin.access.refusals import require_to
from engine.admin.access.scoping import company_ids, has_every_company
from engine.admin.files.downloads import send_table
from engine.admin.ledgers import Ledger, LedgerList
from engine.admin.pages import url_of
from engine.admin.typed import search_text, whole_number
from engine.errors import Refused
from engine.files.exports import FILE_TYPES, Table
from engine.models import AccessEvent

ONE_COMPANY, NO_COMPANY = "company__id__exact", "company__isnull"  # The parameters of the list's filter.
NAMED_IN_A_LIST = 3
COLUMNS = ("at", "who", "action", "object", "company", "showed")
LONGEST_CELL = 30_000  # A workbook's cell holds 32,767 characters.


class QuestionForm(forms.Form):
    """A question as the list's address has it. Members go by their keys, so that no member id is in an address."""

    member = forms.RegexField(r"^[0-9]{1,18}(,[0-9]{1,18}){0,499}$", required=False, widget=forms.HiddenInput)
    user = forms.CharField(required=False, max_length=200)
    did = forms.ChoiceField(label="Action", required=False, choices=[("", "Any"), *AccessEvent.Action.choices])
    first = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    last = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def question(self) -> Question:
        member, user, action, first, last = (self.cleaned_data[name] for name in self.fields)
        return Question([int(key) for key in member.split(",") if key], user, action, first, last)


class AnswerList(LedgerList):
    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[AccessEvent]:
        events, form = super().get_queryset(request, exclude_parameters), QuestionForm(request.GET)
        return (
            questions.answer(form.question(), events, companies_of(request.user)) if form.is_valid() else events.none()
        )


@admin.register(AccessEvent)
class AccessEventAdmin(Ledger[AccessEvent]):
    company_path = "company"
    change_list_template = "admin/engine/accessevent/list.html"
    fields = ("at", "actor", "action", "subject", "company", "showed")
    form_parameters = tuple(QuestionForm.base_fields)
    list_display = ("at", "actor", "action", "subject", "showed", "company")
    list_display_links = None
    list_filter = ["company"]
    list_select_related = ["company"]
    lookups = (NO_COMPANY,)
    search_parameters = ("member_id", "member", "user")

    def get_queryset(self, request: HttpRequest) -> QuerySet[AccessEvent]:
        """Entries of no company, such as sign-ins, are for those who have access to every company."""
        events = AccessEvent.objects.order_by("-id")
        if not self.has_view_permission(request):
            return events.none()
        return events if has_every_company(request) else events.filter(company__in=company_ids(request))

    def reaches(self, request: HttpRequest, obj: AccessEvent | None) -> bool:
        return super().reaches(request, obj) or has_every_company(request)

    def has_change_permission(self, request: HttpRequest, obj: AccessEvent | None = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[AnswerList]:
        return AnswerList

    def get_urls(self) -> list[URLPattern]:
        return [self.page_url("export", self.export_view), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        require_to(request, "view", self.model)
        if request.method == "POST":
            return HttpResponseRedirect(f"{request.path}?{urlencode(_posted_query(request))}")
        form = QuestionForm(request.GET, label_suffix="")
        keys = form.question().members if form.is_valid() else ()
        without = {name: value for name, value in request.GET.items() if name not in ("member", "p")}
        context = {"question": form, "members": keys, "without_member": urlencode(without)}
        return super().changelist_view(request, context)

    def export_view(self, request: HttpRequest) -> HttpResponseBase:
        require_to(request, "view", self.model)
        form, company = QuestionForm(request.GET), whole_number(request.GET.get(ONE_COMPANY))
        try:
            if not (form.is_valid() and request.GET.get("type") in FILE_TYPES):
                raise Refused("Ask a question here, and then download its answer.")
            companies = companies_of(request.user)
            events = questions.answer(form.question(), self.get_queryset(request), companies)
            if company is not None:
                events, companies = events.filter(company=company), companies.filter(pk=company)
            elif NO_COMPANY in request.GET:
                events = events.filter(company=None)
            only = companies[0] if len(companies) == 1 else None
            table = Table("The access log", only, COLUMNS, _rows(events))
            return send_table(request, table, "access-log", request.GET["type"])
        except Refused as refusal:
            messages.error(request, str(refusal))
            return HttpResponseRedirect(reverse("admin:engine_accessevent_changelist"))

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> AccessEvent | None:
        if event := super().get_object(request, object_id, from_field):
            _describe(request, [event], most=None)
        return event

    def prepare_rows(self, request: HttpRequest, rows: list[AccessEvent]) -> None:
        _describe(request, rows, NAMED_IN_A_LIST)

    def showed(self, event: AccessEvent) -> str:
        return str(vars(event)["showed_links"] or "-")


def _posted_query(request: HttpRequest) -> dict[str, str]:
    query = {name: request.POST.get(name, "").strip()[:10_000] for name in QuestionForm.base_fields}
    query |= {name: request.GET.get(name, "") for name in (ONE_COMPANY, NO_COMPANY)}
    if typed := search_text(request.POST.get("member_id")):
        keys = people.register().members.with_id(typed, companies_of(request.user), None)
        if not keys:
            messages.warning(request, "No member has, or once had, that member id.")
        query["member"] = ",".join(map(str, keys)) or "0"
    return {name: value for name, value in query.items() if value}


def _describe(request: HttpRequest, events: list[AccessEvent], most: int | None) -> None:
    """Give each entry the links to what it showed, or to the first `most` of that."""
    shown = questions.mentions_in(events)
    names = questions.names_of(each for mentions in shown.values() for each in mentions[:most])
    links = _links(request, names)
    for event in events:
        named = [(links[each],) for each in shown[event.pk][:most]]
        if others := len(shown[event.pk]) - len(named):
            named.append((format_html('<a href="{}">and {} more</a>', url_of(event), f"{others:,}"),))
        vars(event)["showed_links"] = format_html_join(", ", "{}", named)


def _links(request: HttpRequest, names: dict[Mention, str]) -> dict[Mention, str]:
    def may_open(kind: str) -> bool:
        model: Any = questions.model_of(kind)
        return admin.site.is_registered(model) and admin.site.get_model_admin(model).has_view_permission(request)

    def link(kind: str, key: int, name: str) -> str:
        return format_html('<a href="{}">{}</a>', reverse(f"admin:{kind.replace('.', '_')}_change", args=[key]), name)

    opened = set(filter(may_open, {each.kind for each in names}))
    return {each: link(*each, name) if each.kind in opened else name for each, name in names.items()}


def _rows(events: QuerySet[AccessEvent]) -> Iterator[list[str]]:
    for event, showed in questions.entries(events):
        at, names = timezone.localtime(event.at).isoformat(timespec="seconds"), ", ".join(showed)
        names = names if len(names) <= LONGEST_CELL else f"{names[:LONGEST_CELL]}… ({len(showed):,} in all)"
        yield [at, event.actor, event.action, event.subject, str(event.company or ""), names]
