"""The form that narrows the list of units, and the review queue."""

from contextlib import suppress
from datetime import date
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from dedupe.models import Namespace, Unit
from dedupe.rules.values import USR
from dedupe.services.review import REVIEW
from engine.access.rights import held_by
from engine.admin.access.scoping import choices_for
from engine.admin.ledgers import LedgerList

ANY = ("", "Any")


def reviewed_by(request: HttpRequest) -> QuerySet[Namespace]:
    return held_by(request.user, [REVIEW], Namespace.objects.all())


class UnitFilter(forms.Form):
    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET, label_suffix="")
        namespaces = Namespace.objects.filter(
            Q(pk__in=choices_for(request, Namespace)) | Q(pk__in=reviewed_by(request))
        )
        choices: dict[str, list[Any]] = {
            "Namespace": list(namespaces.values_list("pk", "name")),
            "BatchMode": [("True", "true"), ("False", "false")],
            "Status": Unit.Status.choices,
        }
        for name in [*USR, "Status"]:
            self.fields[name] = (
                forms.ChoiceField(label=name, required=False, choices=[ANY, *choices[name]])
                if name in choices
                else forms.CharField(label=name, required=False)
            )

    def clean_BusinessDay(self) -> str:
        day: str = self.cleaned_data["BusinessDay"]
        with suppress(ValueError):
            return date.fromisoformat(day).isoformat()
        return day

    def narrow(self, units: QuerySet[Unit]) -> QuerySet[Unit]:
        if not self.is_valid():
            return units.none()
        for name, column in (USR | {"Status": "status"}).items():
            if value := self.cleaned_data[name]:
                lookup = f"{column}__istartswith" if value.endswith("*") else column
                units = units.filter(**{lookup: value.removesuffix("*")})
        return units


class UnitList(LedgerList):
    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        return {}  # UnitFilter reads the query string instead.

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Unit]:
        self.form = UnitFilter(request)
        return self.form.narrow(super().get_queryset(request, exclude_parameters))
