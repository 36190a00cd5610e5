"""Received files on the dashboard."""

from typing import Any

from django.db.models import Model

from engine.admin.dashboard import Need, Search, add_needs, add_search
from engine.admin.files.received import UNFINISHED
from engine.admin.ledgers import rare_rows


def search_by_name(title: str, model: type[Model]) -> None:
    add_search(Search(title, model, lambda request, files, text: files.filter(name__icontains=text), _cells))


def count_held(label: str, model: type[Model]) -> None:
    add_needs(lambda: [Need(label, "caution", model, rare_rows(model, UNFINISHED["held"]), "?status=held")])


def _cells(pages: Any, file: Any) -> list[object]:
    return [file, pages.status(file), file.run.started_at, pages.company_of(file)]
