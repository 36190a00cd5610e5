"""What the pages of one profile share: the tabs, the Merge button, and saving an edit of the record schema."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from engine.admin.editors import render_diff
from engine.admin.pages import render_page, url_of
from intake.models import IntakeProfile
from intake.services.definitions import merges
from intake.services.definitions.profiles import Outdated, current_of, edit_schema

TABS = {"change": "General", "details": "Record details", "xml": "XML", "history": "History"}


def tab_context(request: HttpRequest, profile: IntakeProfile, tab: str) -> dict[str, Any]:
    behind = merges.is_behind(profile)
    return {
        "profile": profile,
        "tabs": [(label, url_of(profile, view), view == tab) for view, label in TABS.items()],
        "behind": behind,
        "may_merge": behind and merges.may_merge(request.user, profile),
        "may_edit": may_edit(request, profile),
    }


def render_tab(request: HttpRequest, profile: IntakeProfile, tab: str, template: str, **context: Any) -> HttpResponse:
    context = {"title": TABS[tab]} | tab_context(request, profile, tab) | context
    return render_page(request, f"admin/intake/intakeprofile/{template}.html", profile, **context)


def may_edit(request: HttpRequest, profile: IntakeProfile) -> bool:
    return admin.site.get_model_admin(IntakeProfile).has_change_permission(request, profile)


def posted(request: HttpRequest, profile: IntakeProfile) -> Any:
    """The data of an edit, or None if the page is only being opened."""
    if request.method != "POST":
        return None
    if not may_edit(request, profile):
        raise PermissionDenied
    return request.POST


class SchemaEditForm(forms.Form):
    """`version` is the one that the form was made from. After a conflict, `over` is the one that the user was shown."""

    version = forms.IntegerField(widget=forms.HiddenInput)
    over = forms.IntegerField(widget=forms.HiddenInput, required=False)
    conflict: dict[str, Any] | None = None

    def save(self, request: HttpRequest, profile: IntakeProfile, xml: str, comment: str) -> bool:
        """False if someone else saved first, and `conflict` then says what they changed. Raises DefinitionError."""
        seen = self.cleaned_data["over"] or self.cleaned_data["version"]
        try:
            version = edit_schema(profile, xml, seen, request.user.get_username(), comment)
        except Outdated as refusal:
            profile.refresh_from_db()
            base, now = profile.versions.filter(number=seen).first(), current_of(profile)
            diff = render_diff(base.schema_xml, now.schema_xml) if base else ""
            self.conflict = {"message": str(refusal), "diff": diff, "version": now}
            return False
        if version:
            messages.success(request, f"Saved version {version.number} of {profile}.")
        else:
            messages.info(request, "Nothing had changed, so there is no new version.")
        return True
