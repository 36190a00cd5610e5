"""The search box. It goes through each model's own admin, so rights and masks are those of the lists."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from django.contrib import admin
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from claims.admin.by_file import numbered
from claims.models import Claim, ClaimFile
from dedupe.models import Unit
from engine.admin.access.scoping import company_ids
from engine.admin.pages import badge, url_of
from intake.models import IntakeFile, Member
from revenue.models import ImportFile

SHOWN = 20
LONGEST = 200


class Source(NamedTuple):
    title: str
    model: type[Model]
    narrow: Callable[[HttpRequest, Any, str], QuerySet[Any]]
    cells: Callable[[Any, Any], list[object]]  # From the model's admin and a row. The first is the link.


class Found(NamedTuple):
    title: str
    rows: list[tuple[str, list[object]]]
    has_more: bool


def _members(request: HttpRequest, members: QuerySet[Member], text: str) -> QuerySet[Member]:
    if not text.strip(", "):
        return members.none()
    return admin.site.get_model_admin(Member).get_search_results(request, members, text)[0]


def _claims(request: HttpRequest, claims: QuerySet[Claim], text: str) -> QuerySet[Claim]:
    return claims.filter(numbered(text) | Q(patient_control__iexact=text), company__in=company_ids(request))


def _files(request: HttpRequest, files: QuerySet[Any], text: str) -> QuerySet[Any]:
    return files.filter(name__icontains=text)


def _units(request: HttpRequest, units: QuerySet[Unit], text: str) -> QuerySet[Unit]:
    return units.filter(Q(name=text) | Q(group_id=text))


def _member(pages: Any, member: Member) -> list[object]:
    return [pages.name(member), pages.relationship(member), pages.member_id(member), pages.group_customer(member)]


def _claim(pages: Any, claim: Claim) -> list[object]:
    return [claim, badge(claim.status), claim.patient_control, claim.company]


def _file(pages: Any, file: Any) -> list[object]:
    return [file, pages.status(file), file.run.started_at, pages.company_of(file)]


def _unit(pages: Any, unit: Unit) -> list[object]:
    return [unit.name, badge(unit.status, unit.get_status_display()), unit.group_id, unit.namespace]


SOURCES = [
    Source("Members", Member, _members, _member),
    Source("Claims", Claim, _claims, _claim),
    Source("Enrollment files", IntakeFile, _files, _file),
    Source("Claim files", ClaimFile, _files, _file),
    Source("Imports", ImportFile, _files, _file),
    Source("Units of work", Unit, _units, _unit),
]


def sources(request: HttpRequest) -> list[Source]:
    return [each for each in SOURCES if admin.site.get_model_admin(each.model).has_view_permission(request)]


def find(request: HttpRequest, typed: str) -> Iterator[Found]:
    if not (text := typed.replace("\0", "").strip()[:LONGEST]):
        return
    for title, model, narrow, cells in sources(request):
        pages: Any = admin.site.get_model_admin(model)
        matches = narrow(request, pages.get_queryset(request), text).select_related(*pages.list_select_related or ())
        if rows := list(matches.order_by("-pk")[: SHOWN + 1]):
            pages.prepare_rows(request, rows)
            yield Found(title, [(url_of(row), cells(pages, row)) for row in rows[:SHOWN]], len(rows) > SHOWN)
