"""Intake on the dashboard and in its search box."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from engine.admin.dashboard import Need, Search, WorkList, add_needs, add_offer, add_search, add_to_menu
from engine.admin.ledgers import rare_rows
from intake.admin.definitions.first_profile import offer
from intake.models import GroupCustomer, IntakeFile, IntakeProfile, IntakeProfileDefinition, IntakeRecord, Member
from intake.services.exports.age_limit import reaching_age_limit
from intake.services.fixing.resolutions import TO_FIX


def _members(request: HttpRequest, members: QuerySet[Member], text: str) -> QuerySet[Member]:
    if not text.strip(", "):
        return members.none()
    return admin.site.get_model_admin(Member).get_search_results(request, members, text)[0]


def _cells(pages: Any, member: Member) -> list[object]:
    return [getattr(pages, column)(member) for column in pages.list_display]


add_needs(lambda: [Need("Rejected records", "caution", IntakeRecord, rare_rows(IntakeRecord, TO_FIX), "?to_fix=yes")])
add_offer(offer)
add_needs(
    lambda: [Need("Children near the age limit", "busy", Member, Q(pk__in=list(reaching_age_limit())), "age-limit/")]
)
add_search(Search("Members", Member, _members, _cells))
add_to_menu(IntakeFile, IntakeRecord, Member, GroupCustomer, IntakeProfile, IntakeProfileDefinition)
add_to_menu(WorkList("Who was covered", Member, "coverage"))
