"""Who was covered, as an export, and the children who are near the age limit."""

from datetime import date
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.urls import URLPattern
from django.utils.formats import date_format

from engine.access import lacking, rights
from engine.admin.access.refusals import require, require_to
from engine.admin.access.revealing import MaskedPages
from engine.admin.access.scoping import choices_for, company_ids
from engine.admin.days import DayField
from engine.admin.files.downloads import file_type_field
from engine.admin.pages import link, render_page
from engine.errors import Refused
from engine.files.exports import Table
from intake.admin.exports import download
from intake.models import GroupCustomer, Member
from intake.rules.schema import Meaning
from intake.services.exports import coverage
from intake.services.exports.age_limit import DAYS_AHEAD, reaching_age_limit
from intake.services.masking import Mask, masks_of

EXPORT = "intake.export_coverage"


class GroupChoice(forms.ModelChoiceField[GroupCustomer]):
    def label_from_instance(self, obj: GroupCustomer) -> str:
        return f"{obj} ({obj.company})"


class CoverageForm(forms.Form):
    on = DayField(label="On the day", required=False)
    month = forms.CharField(
        label="Or in the month", required=False, widget=forms.TextInput({"type": "month", "placeholder": "2026-05"})
    )
    since = DayField(
        label="Last bill",
        required=False,
        help_text="Retroactive changes are those made since this day. If empty, since the first of the month before.",
    )
    type = file_type_field()

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST or None)
        groups = choices_for(request, GroupCustomer).select_related("company")
        self.fields["group"] = GroupChoice(groups, label="Group customer")
        self.order_fields(["group"])

    def clean_month(self) -> date | None:
        try:
            return coverage.month_of(text) if (text := self.cleaned_data["month"]) else None
        except ValueError:
            raise forms.ValidationError(f"That is not a month. {coverage.MONTH_FORM}") from None

    def export(self) -> tuple[Table, str]:
        """The table that was asked for, and the name of its file."""
        group, day, month, since = (self.cleaned_data[name] for name in ("group", "on", "month", "since"))
        if bool(day) == bool(month):
            raise Refused("Give either a day or a month.")
        name = f"coverage-{group.number}-{day or format(month, '%Y-%m')}"
        if "retroactive" not in self.data:
            return coverage.on_day(group, day) if day else coverage.in_month(group, month), name
        if day:
            raise Refused("Retroactive changes are for a month's bill. Give a month, and no day.")
        return coverage.retroactive(group, month, since), f"{name}-retroactive"


class CoveragePages(MaskedPages[Member]):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.page_url("coverage", self.coverage_view),
            self.page_url("age-limit", self.age_limit_view),
            *super().get_urls(),
        ]

    def coverage_view(self, request: HttpRequest) -> HttpResponseBase:
        require_to(request, "view", self.model)
        require(request, EXPORT)
        form = CoverageForm(request)
        if form.is_valid():
            try:
                if not rights.holds(request.user, rights.REVEAL, form.cleaned_data["group"].company):
                    raise Refused(f"An export is unmasked, so it takes {lacking.in_words([rights.REVEAL])}")
                return download(request, *form.export(), form.cleaned_data["type"])
            except Refused as refusal:
                form.add_error(None, str(refusal))
        return render_page(
            request, "admin/intake/member/who_was_covered.html", Member, title="Who was covered", form=form
        )

    def age_limit_view(self, request: HttpRequest) -> HttpResponse:
        require_to(request, "view", self.model)
        birthdays = reaching_age_limit(company_ids(request))
        children = self.get_queryset(request).filter(pk__in=list(birthdays)).select_related("group", "layout__profile")
        page = Paginator(children.order_by("group", "search_name", "pk"), 100).get_page(request.GET.get("page"))
        masks = masks_of(child.group_id for child in page)
        rows = [_child(request, child, birthdays[child.pk], masks[child.group_id]) for child in page]
        context = {"title": "Children near the age limit", "page": page, "rows": rows, "days": DAYS_AHEAD}
        return render_page(request, "admin/intake/member/age_limit.html", Member, **context)


def _child(request: HttpRequest, child: Member, day: date, mask: Mask) -> dict[str, Any]:
    is_masked = mask.copy(Meaning.BIRTH_DATE, str(day)) != str(day)  # The birthday would give the birth date away.
    return {
        "name": link(request, child, mask.name(child.data) or child),
        "group": child.group,
        "limit": child.layout.profile.age_limit,
        "when": date_format(day, "YEAR_MONTH_FORMAT" if is_masked else None),
    }
