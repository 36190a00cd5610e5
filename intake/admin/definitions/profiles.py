"""Group customers, the list of profiles and a profile's General tab. A profile's other pages are in profile_*."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join

from engine.admin.access.scoping import CompanyScoped, has_right_on_some
from engine.admin.files.downloads import saved_as
from engine.admin.pages import badge, list_url, url_of
from formats.tables.writer import XLSX_MEDIA_TYPE
from formats.values import Invalid
from intake.admin.definitions import first_profile, profile_details, profile_merges, profile_translations
from intake.admin.definitions.profile_tabs import history_view, tab_context
from intake.models import GroupCustomer, IntakeProfile, IntakeProfileDefinition
from intake.rules.definitions.plan_lists import as_text, checked_lists, split_lists
from intake.rules.readers.tables.blank_template import blank_template
from intake.services.definitions import merges
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import SETTINGS, THRESHOLDS, create_profile, current_of

CHANGEABLE = ["name", "effective_from", "effective_to", *SETTINGS]
SECTIONS = {
    "Coverage": ["full_by_default", "verify_replaces", "replacing_plans", "age_limit"],
    "Spreadsheets": ["date_order", "subscriber_above"],
    "When to hold a file": THRESHOLDS,
}


class PlanLists(forms.Field):
    widget = forms.Textarea(attrs={"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return as_text(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[list[str]]:
        try:
            return split_lists(value or "")
        except Invalid as error:
            raise forms.ValidationError(str(error)) from None


class ProfileForm(forms.ModelForm[IntakeProfile]):
    class Meta:
        labels = {
            "ending_percent": "Members losing coverage (%)",
            "ending_least": "Fewest members for a hold",
            "rejected_percent": "Records rejected (%)",
            "rejected_least": "Fewest rejects for a hold",
        }
        help_texts = {
            "ending_least": "A file that ends coverage for fewer members is not held for that, whatever their share.",
            "rejected_least": "A file with fewer rejected records is not held for them, whatever their share.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.fields.keys() & CHANGEABLE:
            self.fields[name].show_hidden_initial = bool(self.instance.pk)
        if "definition" in self.fields:  # A definition needs its editor and a check-in, which no pop-up can give.
            widget = self.fields["definition"].widget
            widget.can_add_related = widget.can_change_related = widget.can_delete_related = False
            widget.can_view_related = False

    def clean_definition(self) -> IntakeProfileDefinition:
        definition: IntakeProfileDefinition = self.cleaned_data["definition"]
        if definition.current_id is None:
            raise forms.ValidationError(f"{definition} has no checked-in version yet. Check it in first.")
        return definition

    def clean_replacing_plans(self) -> list[list[str]]:
        lists: list[list[str]] = self.cleaned_data["replacing_plans"]
        if "replacing_plans" not in self.changed_data:
            return lists
        try:
            return checked_lists(lists, schema_of(current_of(self.instance)))
        except Invalid as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> None:
        """The form carries the values that it was opened with, so that it undoes nobody else's change."""
        super().clean()
        for name in [name for name in self.cleaned_data if self.fields[name].show_hidden_initial]:
            stored, seen = getattr(self.instance, name), self.data.get(self[name].html_initial_name)
            if seen is None or not self.fields[name].has_changed(stored, seen):
                continue
            if name in self.changed_data and self.cleaned_data[name] != stored:
                now = "nothing" if stored in (None, "", []) else self.fields[name].prepare_value(stored)
                self.add_error(name, f"Someone else changed this to {now}. Open the page again.")
            else:
                self.cleaned_data[name] = stored


class MergeFilter(admin.SimpleListFilter):
    title = "merge"
    parameter_name = "merge"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        wanted = self.parameter_name in request.GET or model_admin.get_queryset(request).filter(behind=True).exists()
        return [("yes", "Needs a merge"), ("no", "Up to date")] if wanted else []

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(behind=self.value() == "yes") if self.value() else queryset


@admin.register(IntakeProfile)
class ProfileAdmin(CompanyScoped[IntakeProfile]):
    company_path = "group__company"
    object_permissions = (merges.MERGE_PROFILE,)
    form = ProfileForm
    fields = ["group", "name", "definition", "effective_from", "effective_to"]
    actions = ["merge_selected"]
    list_display = ["name", "group", "company", "definition", "effective_from", "effective_to", "merge"]
    list_filter = [MergeFilter, "group__company", "definition"]
    list_select_related = ["group__company", "definition"]
    ordering = ["group__number", "name"]
    search_fields = ["name", "group__number", "group__name"]

    def held(self, request: HttpRequest) -> QuerySet[IntakeProfile]:
        return merges.mergeable_by(request.user)

    def has_merge_permission(self, request: HttpRequest) -> bool:
        return has_right_on_some(request, self)

    def get_queryset(self, request: HttpRequest) -> QuerySet[IntakeProfile]:
        mergeable = Exists(self.held(request).filter(pk=OuterRef("pk")))
        return super().get_queryset(request).annotate(behind=merges.BEHIND, mergeable=mergeable)

    def get_readonly_fields(self, request: HttpRequest, obj: IntakeProfile | None = None) -> list[str]:
        return ["group", "definition"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: IntakeProfile | None = None) -> Any:
        """Show the settings only once the profile exists, since plans are checked against its record schema."""
        settings = [(title, {"fields": fields}) for title, fields in SECTIONS.items()]
        return [*super().get_fieldsets(request, obj), *(settings if obj else [])]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "replacing_plans":
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        effect = "Starting one ends the others on its line the day before."
        return PlanLists(required=False, help_text=f"A line for each list, such as: HMO, PPO. {effect}")

    def template_view(self, request: HttpRequest, profile: IntakeProfile) -> HttpResponse:
        headers = saved_as(f"{profile.group.number} {profile.name} template.xlsx", XLSX_MEDIA_TYPE)
        return HttpResponse(blank_template(schema_of(current_of(profile))), headers=headers)

    def get_urls(self) -> list[URLPattern]:
        field_view = self.object_view(profile_details.field_view)
        merge_view = self.admin_site.admin_view(profile_merges.merge_view)
        return [
            self.page_url("set_up", first_profile.set_up_view),
            self.object_url("details", profile_details.details_view),
            self.object_url("translations", profile_translations.translations_view),
            self.object_url("new_field", profile_details.new_field_view),
            self.object_url("xml", profile_details.xml_view),
            self.object_url("history", history_view),
            self.object_url("template", self.template_view),
            path("<int:object_id>/details/<path:path>/", field_view, name="intake_intakeprofile_field"),
            path("<int:object_id>/merge/", merge_view, name="intake_intakeprofile_merge"),
            *super().get_urls(),
        ]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Label each choice with its company, since two companies may use the same name or number."""
        field: Any = super().formfield_for_foreignkey(db_field, request, **kwargs)
        field.queryset = field.queryset.select_related("company")
        field.label_from_instance = lambda choice: f"{choice} ({choice.company})"
        return field

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if profile := context["original"]:
            context |= tab_context(request, IntakeProfile.objects.get(pk=profile.pk), "change")
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: IntakeProfile, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=form.changed_data)  # Saving it whole could undo an edit or a merge of this moment.
            return
        actor = request.user.get_username()
        obj.pk = create_profile(obj.group, obj.name, obj.definition, actor, obj.effective_from, obj.effective_to).pk

    @admin.display(ordering="group__company")
    def company(self, profile: IntakeProfile) -> str:
        return profile.group.company.name

    @admin.display(description="Merge", ordering="behind")
    def merge(self, profile: Any) -> str:
        if profile.behind and profile.mergeable:
            return format_html('<a class="button" href="{}">Merge</a>', url_of(profile, "merge"))
        if profile.behind:
            return badge("waiting", "Needs a merge")
        return "Up to date"

    @admin.action(description="Merge selected profiles", permissions=["merge"])
    def merge_selected(self, request: HttpRequest, queryset: QuerySet[IntakeProfile]) -> HttpResponse:
        return profile_merges.merge_many(request, queryset)


@admin.register(GroupCustomer)
class GroupCustomerAdmin(CompanyScoped[GroupCustomer]):
    company_path = "company"
    list_display = ["number", "name", "company"]
    list_filter = ["company"]
    list_select_related = ["company"]
    search_fields = ["number", "name"]

    def get_fields(self, request: HttpRequest, obj: GroupCustomer | None = None) -> tuple[str, ...]:
        return ("company", "number", "name", *(["its_profiles"] if obj and list_url(request, IntakeProfile) else []))

    def get_readonly_fields(self, request: HttpRequest, obj: GroupCustomer | None = None) -> list[str]:
        return ["company", "its_profiles"] if obj else []

    @admin.display(description="Profiles")
    def its_profiles(self, group: GroupCustomer) -> str:
        links = [(url_of(profile), profile.name) for profile in group.profiles.order_by("name")]
        return format_html_join(", ", '<a href="{}">{}</a>', links) or "None yet"
