from django.contrib import admin
from django.http import HttpRequest

from engine.admin.ledgers import Ledger
from engine.models import AccessEvent


@admin.register(AccessEvent)
class AccessEventAdmin(Ledger[AccessEvent]):
    company_path = "company"
    fields = list_display = ("at", "actor", "action", "subject", "company")
    list_display_links = None
    list_filter = ["action", "company"]
    list_select_related = ["company"]
    search_fields = ["actor", "subject"]

    def has_change_permission(self, request: HttpRequest, obj: AccessEvent | None = None) -> bool:
        return False
