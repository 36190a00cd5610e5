"""The addresses of the pages of claims."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path

from claims.admin.examining import actions
from claims.admin.examining.accumulators import accumulators_page, family_view
from claims.admin.examining.claim_page import claim_page
from claims.admin.examining.differing import differing_view, retroactive_changes_view
from claims.admin.examining.member_search import members_page
from claims.admin.examining.opening_balances import opening_balances_view, upload_view
from claims.admin.examining.payment_order import payment_order_page
from claims.admin.examining.trying import try_view
from claims.admin.examining.waiting import held_view, to_approve_view
from claims.admin.examining.work_lists import pended_view
from claims.admin.explanations import explanation_page
from claims.admin.month import month_view
from claims.admin.payments.unlisted import unlisted_view
from claims.admin.providers.from_claim import provider_page
from claims.admin.tracing.claim_list import ClaimList
from claims.admin.tracing.export import export_view
from claims.models import Claim


@admin.register(Claim)
class ClaimAdmin(ClaimList):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.page_url("pended", pended_view),
            self.page_url("reached", retroactive_changes_view),
            self.page_url("opening", opening_balances_view),
            self.page_url("opening/upload", upload_view),
            path("family/<int:member_id>/", self.admin_site.admin_view(family_view), name="claims_claim_family"),
            self.page_url("month", month_view),
            self.page_url("export", export_view),
            self.page_url("try", try_view),
            self.page_url("differing", differing_view),
            self.page_url("unlisted", unlisted_view),
            self.page_url("held", held_view),
            self.page_url("to_approve", to_approve_view),
            self.object_url("provider", provider_page),
            self.object_url("members", members_page),
            self.object_url("order", payment_order_page),
            self.object_url("explanation", explanation_page),
            self.object_url("balances", accumulators_page),
            *(self.object_url(act.__name__, actions.button(act)) for act in actions.ACTS),
            *super().get_urls(),
        ]

    def page(self, request: HttpRequest, claim: Claim, /) -> HttpResponse:
        return claim_page(request, claim)
