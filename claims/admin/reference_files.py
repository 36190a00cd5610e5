"""The page on which reference tables are downloaded and uploaded, and the preview of an upload."""

from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from claims.models import Plan
from claims.rules.reference.changes import KINDS, Change, Comparison
from claims.rules.reference.tables import AMOUNTS, COLUMNS, EMPTY, KEYS, Values, described, written
from claims.services.reference import previews, providers
from claims.services.reference.downloads import FILE_TYPES, table_file
from claims.services.reference.hand_edits import Edit, edits_undone
from claims.services.reference.stored import MODELS, rows_of
from claims.services.reference.tables import Source, in_words
from engine.access import log, rights
from engine.access.lacking import missing
from engine.admin.access.refusals import Lacks, require
from engine.admin.access.scoping import choices_for
from engine.admin.files.downloads import saved_as
from engine.admin.pages import render_page
from engine.admin.typed import whole_number
from engine.errors import Refused
from engine.files import storage
from engine.models import AccessEvent, Company, StoredFile
from formats.money import amount
from formats.tables.reader import MOST_BYTES

MOST_SHOWN = 100  # Of each kind of change to a table. Those that undo an edit by hand are all shown.
SALT = "claims.reference"

Files = dict[str, tuple[str, int]]  # By table: the file's name, and the id of its stored contents.


def tables_view(request: HttpRequest) -> HttpResponse:
    companies = choices_for(request, Company).order_by("name")
    if not any(_may(request, table, "view") for table in COLUMNS if table != "payer"):
        raise Lacks("claims.view_plan")
    if not companies:
        if not request.user.has_perm("engine.add_company"):
            raise Lacks(rights.ACCESS)
        messages.info(request, "Plans, fees and providers belong to a company. Add yours first.")
        return redirect("admin:engine_company_add")
    chosen = whole_number(request.GET.get("company"))
    company = companies[0] if chosen is None else get_object_or_404(companies, pk=chosen)
    if "download" in request.GET:
        return _download(request, company, request.GET["download"], request.GET.get("as", ""))
    form, mistakes = TablesForm(request), []
    try:
        if "previewed" in request.POST:
            return _apply(request, company)
        if form.is_valid():
            return _preview(request, company, form.keep())
    except Refused as refused:
        mistakes = str(refused).splitlines()
    tables = [
        {
            "name": table,
            "count": rows_of(table, company.pk).count(),
            "downloads": not missing(request.user, _to_download(table), company),
        }
        for table in COLUMNS
        if _may(request, table, "view")
    ]
    context = {"company": company, "companies": companies, "form": form, "mistakes": mistakes, "tables": tables}
    template = "admin/claims/reference/tables.html"
    return render_page(request, template, Plan, title="Reference tables", file_types=FILE_TYPES, **context)


def _permissions(table: str, *actions: str) -> list[str]:
    meta = MODELS[table]._meta
    return [f"{meta.app_label}.{action}_{meta.model_name}" for action in actions]


def _may(request: HttpRequest, table: str, *actions: str) -> bool:
    return request.user.has_perms(_permissions(table, *actions))


def _to_load(table: str) -> list[str]:
    return _permissions(table, "view", "change", *([] if table == "payer" else ["add", "delete"]))


def _to_download(table: str) -> list[str]:
    """A provider's tax id may be a person's SSN."""
    return [*_permissions(table, "view"), *([rights.REVEAL] if table == "providers" else [])]


def _download(request: HttpRequest, company: Company, table: str, file_type: str) -> HttpResponse:
    if not (table in COLUMNS and file_type in FILE_TYPES):
        raise Lacks
    require(request, *_to_download(table), on=company)
    log.record(AccessEvent.Action.DOWNLOAD, f"The table of {table}", company, request.user.get_username())
    return HttpResponse(table_file(table, company.pk, file_type), headers=saved_as(f"{table}.{file_type}"))


class TablesForm(forms.Form):
    """A file for any of the tables that the user may replace."""

    def __init__(self, request: HttpRequest) -> None:
        is_upload = request.method == "POST" and "previewed" not in request.POST
        super().__init__(*((request.POST, request.FILES) if is_upload else ()))
        self.fields = {
            table: forms.FileField(required=False) for table in COLUMNS if request.user.has_perms(_to_load(table))
        }

    def clean(self) -> None:
        if not (self.errors or any(self.cleaned_data.values())):
            self.add_error(None, "Choose a file for at least one table.")
        for table, file in list(self.cleaned_data.items()):
            if file and file.size > MOST_BYTES:
                self.add_error(table, f"The file has more than {MOST_BYTES // 10**6} MB, which is the limit.")

    def keep(self) -> Files:
        """Store the files, so that the load reads the very bytes that were previewed."""
        return {table: (file.name, storage.store(file).pk) for table, file in self.cleaned_data.items() if file}


def _sources(files: Files) -> dict[str, Source]:
    return {
        table: Source(name, partial(storage.open_stored, StoredFile.objects.get(pk=stored_id)))
        for table, (name, stored_id) in files.items()
    }


def _signer(request: HttpRequest, company: Company) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"{SALT} {request.user.pk} {company.pk}")


def _preview(request: HttpRequest, company: Company, files: Files, *, outdated: bool = False) -> HttpResponse:
    preview = previews.preview(company, _sources(files))
    tables = [_shown_table(company, table, files[table][0], each) for table, each in preview.compared.items()]
    return render_page(
        request,
        "admin/claims/reference/preview.html",
        Plan,
        title=f"Preview of a load for {company}",
        company=company,
        preview=preview,
        tables=tables,
        outdated=outdated,
        changes=sum(len(each.changes) for each in preview.compared.values()),
        undone=sum(table["undone"] for table in tables),
        barred=preview.redirects and not request.user.has_perm(providers.PAYEE_RIGHT) and providers.NEEDS_THE_RIGHT,
        previewed=_signer(request, company).sign_object([files, preview.fingerprint]),
    )


def _apply(request: HttpRequest, company: Company) -> HttpResponse:
    try:  # Retention keeps a stored file for a day at least.
        files, fingerprint = _signer(request, company).unsign_object(request.POST["previewed"], max_age=20 * 3600)
    except signing.BadSignature:
        raise Refused("That preview has expired, and nothing was loaded. Upload the files again.") from None
    require(request, *(permission for table in files for permission in _to_load(table)))
    actor, may_redirect = request.user.get_username(), request.user.has_perm(providers.PAYEE_RIGHT)
    try:
        counts = previews.apply(company, _sources(files), fingerprint, actor, may_redirect=may_redirect)
    except previews.Outdated:
        return _preview(request, company, files, outdated=True)
    messages.success(request, f"Loaded the reference data of {company}. {in_words(counts)}")
    return HttpResponseRedirect(f"{reverse('admin:claims_plan_tables')}?company={company.pk}")


class ShownChange(NamedTuple):
    kind: str
    row: str
    details: list[str]
    edit: Edit | None


def _shown_table(company: Company, table: str, file: str, comparison: Comparison) -> dict[str, Any]:
    changes = comparison.changes
    edits = edits_undone(table, company.pk, changes)
    by_kind = {kind: [at for at, change in enumerate(changes) if change.kind == kind] for kind in KINDS}
    others = (at for places in by_kind.values() for at in islice(places, MOST_SHOWN) if at not in edits)
    shown = [_shown_change(table, changes[at], edits.get(at)) for at in (*edits, *others)]
    counts = {kind: len(places) for kind, places in by_kind.items()} | {"unchanged": len(comparison.kept)}
    more = len(changes) - len(shown)
    return {"name": table, "file": file, "counts": counts, "shown": shown, "more": more, "undone": len(edits)}


def _shown_change(table: str, change: Change, edit: Edit | None) -> ShownChange:
    def label(column: str) -> str:
        return column.replace("_", " ").capitalize()

    def text(row: Values, column: str) -> str:
        if column in AMOUNTS and row[column] is not None:
            return amount(row[column])
        return written(column, row[column]) or "empty"

    row, old, new = change.row, change.old, change.new
    if old and new:
        differing = [column for column in new if old[column] != new[column]]
        details = [f"{label(column)}: {text(old, column)} → {text(new, column)}" for column in differing]
    else:
        filled = [column for column in row if column not in KEYS[table] and row[column] != EMPTY.get(column)]
        details = [f"{label(column)}: {text(row, column)}" for column in filled]
    return ShownChange(change.kind, described(table, row), details or ["Its place in the table"], edit)
