"""The menu of the side bar and the dashboard, and the page that leads to the work which the menu leaves out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.apps import apps
from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.text import capfirst

from engine.admin.dashboard import LISTED_UNDER, MENU, WORK, Part, WorkList, address_in
from engine.admin.work_in_use import in_use
from sluice.dashboard import first_steps

OTHER_WORK = "Start other work"
SHARED = "All work"  # The heading of the pages that belong to no one kind of work.
FOLDED = (Part.SYSTEM, Part.ACCESS)
App = dict[str, Any]  # As Django's page of an app takes it.
Page = dict[str, Any]  # One of an app's "models".


class Entry(NamedTuple):
    title: str
    url: str


class Section(NamedTuple):
    title: str
    groups: dict[str, list[Entry]]  # By their headings.
    folds: bool
    has_current: bool


class Menu(NamedTuple):
    top: list[Entry]
    sections: list[Section]
    current: str  # The URL of the one entry that is highlighted.


def apps_of(request: HttpRequest) -> list[App]:
    """The apps in which the user may open a page, each with those pages, in the menu's order."""
    pages = defaultdict[str, list[Page]](list)
    for page in sorted(_pages_of(request), key=lambda page: (page["place"], page["name"])):
        pages[page["app_label"]].append(page)
    return [
        {"name": app.verbose_name, "app_label": label, "app_url": f"/admin/{label}/", "models": pages[label]}
        for label, app in apps.app_configs.items()
        if label in pages
    ]


def _pages_of(request: HttpRequest) -> Iterator[Page]:
    places, viewed = {entry: place for place, entry in enumerate(MENU)}, set[type[Model]]()

    def page(entry: type[Model] | WorkList, model: type[Model], name: str, **links: object) -> Page:
        where = {"place": places.get(entry, len(places)), "part": MENU.get(entry, Part.SET_UP)}
        return {"app_label": model._meta.app_label, "name": name, **where, **links}

    for model, model_admin in admin.site._registry.items():
        may = model_admin.get_model_perms(request) if model_admin.has_module_permission(request) else {}
        if may.get("view") or may.get("change"):
            viewed.add(model)
        elif not may.get("add"):
            continue
        yield page(
            model,
            model,
            capfirst(str(model._meta.verbose_name_plural)),
            object_name=model._meta.object_name,
            admin_url=address_in(model, "") if model in viewed else None,
            add_url=address_in(model, "add/") if may.get("add") else None,
            view_only=not may.get("change"),
        )
    for each in MENU:
        if not isinstance(each, WorkList) or each.model not in viewed:
            continue
        if not each.permission or request.user.has_perm(each.permission):
            url = address_in(each.model, f"{each.name}/")
            yield page(each, each.model, each.title, object_name=each.name, admin_url=url, view_only=True)


def menu(request: HttpRequest, app_list: list[App]) -> Menu:
    unused = _unused(request, app_list)
    shown = [app for app in app_list if app not in unused or request.path.startswith(app["app_url"])]
    top = [Entry("Dashboard", reverse("admin:index"))]
    top += [Entry(OTHER_WORK, reverse("admin:other_work"))] if unused else []
    current = _current(request.path, [*top, *(entry for app in shown for entry in _entries(app["models"]))])
    sections = [_section(part, shown, current) for part in Part]
    return Menu(top, [section for section in sections if section.groups], current)


def other_work_page(request: HttpRequest) -> HttpResponse:
    context = admin.site.each_context(request)
    unused = {app["app_label"]: _entries(app["models"]) for app in _unused(request, context["available_apps"])}
    kinds = [(first_steps.checklist(request, work), unused[work.app]) for work in WORK if work.app in unused]
    return TemplateResponse(request, "admin/dashboard/other_work.html", context | {"title": OTHER_WORK, "kinds": kinds})


def _unused(request: HttpRequest, app_list: list[App]) -> list[App]:
    """The kinds of work that the menu leaves out: never a user's only kind, nor one seen by a right on an object."""
    kinds = [app for app in app_list if any(work.app == app["app_label"] for work in WORK)]
    if len(kinds) < 2:
        return []
    used = in_use(request)
    return [app for app in kinds if app["app_label"] not in used and request.user.has_module_perms(app["app_label"])]


def _current(path: str, entries: list[Entry]) -> str:
    """The URL of the entry under which a page lies most closely."""
    under = {address_in(model, ""): address_in(other, "") for model, other in LISTED_UNDER.items()}
    under |= {entry.url: entry.url for entry in entries}
    return under[max((start for start in under if path.startswith(start)), key=len, default=entries[0].url)]


def _section(part: Part, app_list: list[App], current: str) -> Section:
    kinds, pages = {work.app for work in WORK}, dict[str, list[Page]]()
    for app in app_list:
        heading = "" if part in FOLDED else app["name"] if app["app_label"] in kinds else SHARED
        pages.setdefault(heading, []).extend(page for page in app["models"] if page["part"] is part)
    groups = {heading: _entries(each) for heading, each in pages.items() if each}
    has_current = any(entry.url == current for entries in groups.values() for entry in entries)
    return Section(part.value, groups, part in FOLDED, has_current)


def _entries(pages: list[Page]) -> list[Entry]:
    in_order = sorted(pages, key=lambda page: page["place"])
    return [Entry(page["name"], page["admin_url"] or page["add_url"]) for page in in_order]
