"""Whom rows are about. Each app tells the access log so from its `services/access_log.py`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.contrib.admin.utils import get_fields_from_path
from django.db.models import Model, QuerySet
from django.utils.module_loading import autodiscover_modules

from engine.access.log import Mention
from engine.models import Company
from formats.batching import batched

IDS_AT_ONCE = 500
# For a model of which some objects have no row: given ids that no row has, those objects as `values()` would give them.
# They are not built, since that would log them as seen.
Find = Callable[[Collection[int]], Iterable[Mapping[str, Any]]]


class Personal(NamedTuple):
    """A model whose rows are about a person. Any page that reads such a row is logged as having shown it."""

    model: type[Model]
    company_path: str
    about: tuple[str, ...]  # What the log mentions for a row: "pk" for the row itself, or the path to another row.
    find: Find | None = None


class Trace(NamedTuple):
    """Mentions that stand for a member, such as the member's claims, or an export of the member's group."""

    kind: str
    keys: Collection[int] | QuerySet[Any, Any]
    since: datetime | None = None  # An earlier export of this scope cannot have held the member.


class Members(NamedTuple):
    """How to find a member's keys, which are Sluice's own ids."""

    with_id: Callable[[str, QuerySet[Company], str | None], list[int]]  # By an id from a file, and a group's number.
    same_people: Callable[[Collection[int], QuerySet[Company]], set[int]]  # These members, and their merged twins.


class Register:
    def __init__(self) -> None:
        self.personal: dict[type[Model], Personal] = {}
        self.tracers: list[Callable[[Collection[int]], Iterable[Trace]]] = []
        self.members = Members(lambda *_: [], lambda *_: set())

    def declare(self, model: type[Model], company_path: str, *about: str, find: Find | None = None) -> None:
        self.personal[model] = Personal(model, company_path, about, find)


REGISTER = Register()


@cache
def register() -> Register:
    """The register, filled on first use so that no command starts slower."""
    autodiscover_modules("services.access_log")
    return REGISTER


def mentions_by_company(rows: dict[type[Model], set[int]]) -> dict[int | None, list[Mention]]:
    """What the log mentions for these rows, which are given by model and id. Rows about nobody are left out."""
    found: dict[int | None, list[Mention]] = defaultdict(list)
    for model, company_path, about, _ in filter(None, map(register().personal.get, rows)):
        kinds = [_model_at(model, path)._meta.label_lower for path in about]
        for ids in batched(sorted(rows[model]), IDS_AT_ONCE):
            stored = list(model._default_manager.filter(pk__in=ids).values_list("pk", company_path, *about))
            others = without_rows(model, set(ids).difference(row[0] for row in stored))
            stored += [tuple(each[path] for path in ("pk", company_path, *about)) for each in others]
            for _, company, *keys in stored:
                found[company] += [Mention(kind, key) for kind, key in zip(kinds, keys, strict=True) if key]
    return found


def without_rows(model: type[Model], ids: Collection[int]) -> Iterable[Mapping[str, Any]]:
    personal = register().personal.get(model)
    return personal.find(ids) if ids and personal and personal.find else ()


def mentions_of(row: Model) -> list[Mention]:
    return [each for found in mentions_by_company({type(row): {row.pk}}).values() for each in found]


def _model_at(model: type[Model], path: str) -> Any:
    return model if path == "pk" else get_fields_from_path(model, path)[-1].related_model
