from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html_join

from engine.admin.access.scoping import CompanyScoped
from engine.admin.pages import url_of
from intake.models import GroupCustomer


@admin.register(GroupCustomer)
class GroupCustomerAdmin(CompanyScoped[GroupCustomer]):
    company_path = "company"
    list_display = ["number", "name", "company"]
    list_filter = ["company"]
    list_select_related = ["company"]
    search_fields = ["number", "name"]

    def get_fields(self, request: HttpRequest, obj: GroupCustomer | None = None) -> tuple[str, ...]:
        return ("company", "number", "name", *(["its_profiles"] if obj else []))

    def get_readonly_fields(self, request: HttpRequest, obj: GroupCustomer | None = None) -> list[str]:
        return ["company", "its_profiles"] if obj else []

    @admin.display(description="Profiles")
    def its_profiles(self, group: GroupCustomer) -> str:
        links = [(url_of(profile), profile.name) for profile in group.profiles.order_by("name")]
        return format_html_join(", ", '<a href="{}">{}</a>', links) or "None yet"
