"""The pages on which staff set up drop folders, and see which of them need a person."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from engine import cron
from engine.admin.access.refusals import require_to
from engine.admin.access.scoping import CompanyScoped, choices_for, only_company
from engine.admin.files.file_filters import status_filter
from engine.admin.files.own_kinds import OwnKinds, kinds_to_add, own_kinds
from engine.admin.jobs.cron_words import with_words
from engine.admin.pages import badge, list_url, render_page, when
from engine.errors import Refused
from engine.files.drops import folders, places, polling_job
from engine.files.options import Option
from engine.models import Company, DropFolder, DroppedFile

OWN_FIELDS = ["company", "kind", "path", "outbound", "expected", "enabled"]
SENT_SHOWN = 10


def _kind(request: HttpRequest, folder: DropFolder | None) -> str:
    """A saved folder's kind, or the one that was chosen for a new folder."""
    return folder.kind if folder else request.POST.get("kind", request.GET.get("kind", ""))


def _option_fields(kind: str) -> dict[str, Option]:
    """A kind's options, by the names of their form fields."""
    options = folders.handler_of(kind).folder_options()
    return {f"{kind}_{each.name}" if each.name in OWN_FIELDS else each.name: each for each in options}


class FolderForm(forms.ModelForm[DropFolder]):
    offered: dict[str, Option]  # The options of the folder's kind, by the names of their fields.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        kept = self.instance.options
        self.initial = {
            **self.initial,
            **{name: kept[each.name] for name, each in self.offered.items() if each.name in kept},
        }

    def clean_path(self) -> str:
        return self._checked("path", self._place)

    def clean_outbound(self) -> str:
        return self._checked("outbound", self._place)

    def clean_expected(self) -> str:
        return self._checked("expected", cron.check_cron)

    def _checked(self, field: str, check: Callable[[str], str]) -> str:
        try:
            return check(text) if (text := self.cleaned_data[field]) else ""
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def _place(self, text: str) -> str:
        path, is_outbound = places.tidy(text), "outbound" in self.cleaned_data
        own = self.cleaned_data.get("path") if is_outbound else None
        places.check(path, [*places.others(self.instance.pk), *filter(None, [own])])
        return path

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        folder, chosen = self.instance, self.cleaned_data
        for field in {"company", "kind", "outbound"} & set(chosen):
            if field == "outbound" and chosen[field] and not folder.outbound:
                folder.outbound_since = timezone.now()
            setattr(folder, field, chosen[field])
        try:
            folder.options = {
                option.name: option.to_folder(value)
                for name, option in self.offered.items()
                if (value := option.clean(chosen[name], [folder.company])) not in (None, "", option.default)
            }
            folders.handler_of(folder.kind).check_folder(folder)
        except Refused as refusal:
            self.add_error(None, str(refusal))


@admin.register(DropFolder)
class DropFolderAdmin(CompanyScoped[DropFolder], OwnKinds):
    company_path = "company"
    actions = None
    change_form_template = "admin/engine/dropfolder/form.html"
    change_list_template = "admin/engine/dropfolder/list.html"
    list_display = ["path", "company", "holds", "state", "why", "outbound", "expectation"]
    list_filter = [status_filter({"trouble": Q(troubled=True)}, trouble="Needs a person"), "company"]
    list_select_related = ["company"]
    search_fields = ["path", "outbound"]
    show_facets = admin.ShowFacets.NEVER

    def in_reach(self, request: HttpRequest) -> Q:
        sees_all = any(request.user.has_perm(f"engine.{action}_dropfolder") for action in ("view", "change"))
        own = [] if sees_all else own_kinds(request)
        return super().in_reach(request) & (Q(kind__in=own) if own else Q())

    def get_queryset(self, request: HttpRequest) -> QuerySet[DropFolder]:
        troubled = folders.troubles(Company.objects.all()).filter(pk=OuterRef("pk"))
        refused = folders.refused_files().filter(folder=OuterRef("pk"))
        return super().get_queryset(request).annotate(troubled=Exists(troubled), has_refused=Exists(refused))

    def get_readonly_fields(self, request: HttpRequest, obj: DropFolder | None = None) -> list[str]:
        """A saved folder's company and kind are fixed, since the files that it has taken and sent belong to them."""
        return ["company", "expectation", "polled", "latest_sent"] if obj else []

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Ask for the kind first, since the rest of the form depends on it."""
        require_to(request, "add", self.model)
        if _kind(request, None) in kinds_to_add(request):
            return super().add_view(request, *args, **kwargs)
        kinds = [(kind, folders.handler_of(kind)) for kind in kinds_to_add(request)]
        template = "admin/engine/dropfolder/kinds.html"
        return render_page(request, template, DropFolder, title="Add drop folder", kinds=kinds, no_root=_no_root())

    def get_fieldsets(self, request: HttpRequest, obj: DropFolder | None = None) -> Any:
        kind = _kind(request, obj)
        handler = folders.handler_of(kind)
        own = [name for name in OWN_FIELDS if name != "outbound" or handler.sends_back]
        if obj:
            own.remove("kind")
        sets: list[Any] = [(handler.label, {"fields": own})]
        if (options := _option_fields(kind)) and (obj is None or self.has_change_permission(request, obj)):
            sets.append((f"Options for {handler.label[0].lower()}{handler.label[1:]}", {"fields": list(options)}))
        return [*sets, ("Activity", {"fields": ["expectation", "polled", "latest_sent"]})] if obj else sets

    def get_form(self, request: HttpRequest, obj: DropFolder | None = None, change: bool = False, **kwargs: Any) -> Any:
        options, offer = _option_fields(_kind(request, obj)), partial(choices_for, request)
        declared: dict[str, Any] = {name: each.field(offer) for name, each in options.items()} | {"offered": options}
        if obj is None:
            declared["kind"] = forms.CharField(widget=forms.HiddenInput)
        return super().get_form(request, obj, change, form=type("Form", (FolderForm,), declared), **kwargs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"company": only_company(request), **super().get_changeform_initial_data(request)}

    def save_model(self, request: HttpRequest, obj: DropFolder, form: Any, change: bool) -> None:
        if {"expected", "enabled"} & set(form.changed_data):
            obj.expected_since = timezone.now()
        if {"path", "outbound", "enabled"} & set(form.changed_data):
            obj.seen_at = obj.outbound_seen_at = timezone.now()
            obj.trouble = obj.outbound_trouble = ""
        obj.save()
        for path in filter(None, [obj.path, obj.outbound]):
            if settings.DROP_ROOT and not places.is_in_sight(path):
                messages.warning(
                    request, f"This machine has no folder {path}. Create it, unless it is on another node's machine."
                )

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return super().changelist_view(request, {"no_root": _no_root()})

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        context["no_root"] = _no_root()
        if folder := context["original"]:
            context["causes"] = _causes(folder)
            context["files_url"] = list_url(request, DroppedFile, folder__id__exact=folder.pk)
            if folder.enabled and folder.expected:
                context["missed"] = folders.late(timezone.now()).get(folder)
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description="kind")
    def holds(self, folder: DropFolder) -> str:
        return folders.handler_of(folder.kind).label

    @admin.display(description="status")
    def state(self, folder: DropFolder) -> str:
        if vars(folder)["troubled"]:
            return badge("failed", "Needs a person")
        return badge("alive", "On") if folder.enabled else badge("off")

    @admin.display(description="cause")
    def why(self, folder: DropFolder) -> str:
        late = ["An expected file has not come."] if vars(folder)["troubled"] else []
        return " ".join(cause.partition("\n")[0] for cause in _causes(folder) or late)

    @admin.display(description="file expected")
    def expectation(self, folder: DropFolder) -> str:
        return with_words(folder.expected) if folder.expected else "At no set time"

    @admin.display(description="last checked")
    def polled(self, folder: DropFolder) -> str:
        looks = folder.looks.order_by("-at")[:SENT_SHOWN]
        rows = [(when(look.at), look.host, len(look.files)) for look in looks]
        return format_html_join("", "<div>{} on {}. Files waiting: {}</div>", rows) or "Never"

    @admin.display(description="latest files sent")
    def latest_sent(self, folder: DropFolder) -> str:
        rows = [
            (file.name, format_html("waits for {}", file.host) if file.draft else when(file.written_at))
            for file in folder.sent.order_by("-pk")[:SENT_SHOWN]
        ]
        return format_html_join("", "<div><code>{}</code> {}</div>", rows) or "None"


def _no_root() -> str:
    return "" if settings.DROP_ROOT else folders.NO_ROOT


def _causes(folder: DropFolder) -> list[str]:
    causes = ["The folder has refused files that nobody has dismissed."] if vars(folder).get("has_refused") else []
    if folder.enabled:
        causes += filter(None, [folder.trouble, folder.outbound_trouble])
        for path, seen_at in [(folder.path, folder.seen_at), (folder.outbound, folder.outbound_seen_at)]:
            if path and seen_at < timezone.now() - folders.UNSEEN_FOR:
                advice = (
                    f"Check that the folder exists on a running node, and that the job “{polling_job.JOB.title}” is on."
                )
                causes.append(f"Since {when(seen_at)}, no node has seen {path}. {advice}")
    return causes
