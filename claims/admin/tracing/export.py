"""The page that exports the lines of decisions and reversals."""

from django import forms
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase

from claims.admin.tracing.search import group_field
from claims.models import Claim
from claims.services.tracing.export import By, Wanted, claim_lines
from engine.access import rights
from engine.admin.access.refusals import require, require_to
from engine.admin.access.scoping import choices_for, only_company
from engine.admin.days import DayField
from engine.admin.files.downloads import file_type_field, send_table
from engine.admin.pages import render_page
from engine.errors import Refused
from engine.models import Company

EXPORT = "claims.export_claim"


class ExportForm(forms.Form):
    first = DayField(label="From", required=False)
    last = DayField(label="To", required=False)
    by = forms.ChoiceField(
        label="Date to go by", choices=By.choices, help_text="To get whole payments, go by the day of the payment."
    )
    type = file_type_field()

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST or None)
        self.fields["company"] = forms.ModelChoiceField(choices_for(request, Company), initial=only_company(request))
        self.fields["group"] = group_field(request)
        self.order_fields(["company", "group"])

    def wanted(self) -> Wanted:
        wanted = Wanted(**{name: self.cleaned_data[name] for name in Wanted._fields})
        if wanted.group and wanted.group.company != wanted.company:
            raise Refused(f"Group customer {wanted.group} is not one of {wanted.company}'s.")
        return wanted


def export_view(request: HttpRequest) -> HttpResponseBase:
    require_to(request, "view", Claim)
    require(request, EXPORT)
    form = ExportForm(request)
    if form.is_valid():
        try:
            return _download(request, form.wanted(), form.cleaned_data["type"])
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return render_page(request, "admin/claims/claim/export.html", Claim, title="Export claims", form=form)


def _download(request: HttpRequest, wanted: Wanted, file_type: str) -> StreamingHttpResponse:
    table = claim_lines(wanted, revealed=rights.holds(request.user, rights.REVEAL, wanted.company))
    name = "-".join(str(part) for part in ("claim-lines", wanted.first, wanted.last) if part)
    return send_table(request, table, name, file_type)
