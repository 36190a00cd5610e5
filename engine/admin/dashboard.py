"""What each app adds to the dashboard from its `admin/dashboard.py`: tiles, searches, menu and first steps."""

from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any, Literal, NamedTuple

from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse

TONES = ("bad", "caution", "busy")  # What has broken comes before the day's work.


def address_in(model: type[Model], address: str) -> str:
    """The URL of a model's list, followed by an address such as "?status=held" or "pended/"."""
    return _reversed(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist") + address


@cache
def _reversed(name: str) -> str:
    """Every page's menu asks for the URL of every list."""
    return reverse(name)


class Need(NamedTuple):
    """Rows that wait for a person. The dashboard counts them on a tile, which links to the list of the same rows."""

    label: str
    tone: Literal["bad", "caution", "busy"]
    model: type[Model]
    # In the form that the model's table has an index for. A condition that takes queries or the time is a function of
    # the ids of the user's companies, which is called only for a user who may see the list.
    condition: Q | Callable[[list[int]], Q]
    address: str  # What follows the URL of the model's list. In a small table's, {ids} stands for the rows' ids.
    permission: str = ""  # What it takes to resolve the rows, beyond seeing them.
    # Finds the rows that came of the user's own work, which only another person may resolve, or gives an empty
    # condition if there are none. They have a tile of their own, and the list shows them under "?own".
    own: Callable[[HttpRequest], Q] | None = None


class Figure(NamedTuple):
    """A number that is worth knowing, but that no work in Sluice brings to zero."""

    number: str
    text: str  # The rest of the sentence that the number begins.
    url: str  # Of the page that explains the number.


class Notice(NamedTuple):
    """A fault in the set-up that has no rows to count."""

    text: str
    links: dict[str, str]  # URLs by their labels.


class Step(NamedTuple):
    """One of the first steps of a kind of work. It is done once the user's companies have such a row."""

    label: str
    model: type[Model]
    permission: str
    condition: Q = Q()
    address: str = "add/"  # Of the step's page, after the URL of the list of `page_of`, or else of `model`.
    page_of: type[Model] | None = None


class Work(NamedTuple):
    """A kind of work, which is one app. Companies use it once they have done a step on one of the app's own models."""

    purpose: str
    subject: type[Model]  # What the work is about. The work is that of whoever may see this model, or take its steps.
    steps: list[Step]  # Once the last is done, the work is under way.

    @property
    def app(self) -> str:
        return self.subject._meta.app_label

    @property
    def own_steps(self) -> list[Step]:
        return [step for step in self.steps if step.model._meta.app_label == self.app]


class Search(NamedTuple):
    """How the search box finds and shows the rows of one model."""

    title: str
    model: type[Model]
    narrow: Callable[[HttpRequest, QuerySet[Any], str], QuerySet[Any]]  # Filters the user's rows by the typed text.
    cells: Callable[[Any, Any], list[object]]  # Takes the model's admin and a row. The first cell becomes the link.


class WorkList(NamedTuple):
    """A page that the menu lists beside the models, for users who may see its model."""

    title: str
    model: type[Model]
    name: str  # The last part of the page's URL, after that of the model's list.
    permission: str = ""  # What it takes besides to open the page, or to do the work that the page lists.


class Part(Enum):
    """A part of the menu, in the menu's order."""

    DAILY = "Daily work"
    SET_UP = "Set-up"
    SYSTEM = "System"
    ACCESS = "Users and access"


MENU: dict[type[Model] | WorkList, Part] = {}
LISTED_UNDER: dict[type[Model], type[Model]] = {}  # A model with no entry, and the model whose entry leads to it.
SEARCHES: list[Search] = []
WORK: list[Work] = []
NEEDS: list[Need] = []
NOTICES: list[Callable[[HttpRequest], Notice | None]] = []
FIGURES: list[Callable[[HttpRequest], Figure | None]] = []


def add_to_menu(*entries: type[Model] | WorkList, part: Part = Part.DAILY) -> None:
    """Put pages in a part of the menu, in order, under their app's heading. A model that is not named is set-up."""
    MENU.update(dict.fromkeys(entries, part))


def list_under(model: type[Model], other: type[Model]) -> None:
    """Highlight the entry of `other` on the pages of `model`."""
    LISTED_UNDER[model] = other


def add_search(search: Search) -> None:
    SEARCHES.append(search)


def add_work(work: Work) -> None:
    WORK.append(work)


def add_notice(source: Callable[[HttpRequest], Notice | None]) -> None:
    """Register a function that gives a notice. It must keep to the user's rights and companies."""
    NOTICES.append(source)


def add_figure(source: Callable[[HttpRequest], Figure | None]) -> None:
    """Register a function that gives a figure. It must keep to the user's rights and companies."""
    FIGURES.append(source)


def add_needs(*needs: Need) -> None:
    NEEDS.extend(needs)
    NEEDS.sort(key=lambda need: TONES.index(need.tone))
