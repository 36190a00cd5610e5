"""The form for correcting a rejected record: each value beside what was wrong with it."""

from itertools import groupby
from typing import Any

from django import forms
from django.http import QueryDict

from formats.text import MASK
from formats.values import Invalid
from intake.models import IntakeRecord
from intake.rules.fixing.editable_values import (
    Address,
    EditableValue,
    assembled,
    editable_values,
    place_problems,
    without_guesses,
)
from intake.rules.readers.records import Incoming
from intake.services.fixing.corrections import schema_for
from intake.services.masking import Mask
from intake.services.reports import problems_of


class CorrectionForm(forms.Form):
    """A masked value never reaches the page, and is kept unless staff type over it or clear it."""

    def __init__(self, record: IntakeRecord, mask: Mask, data: QueryDict | None = None) -> None:
        super().__init__(data, use_required_attribute=False)
        problems = [mask.problem(problem) for problem in problems_of(record)]
        editables = editable_values(schema_for(record), without_guesses(record.incoming, problems), record.line)
        self.other_problems = place_problems(editables, problems)
        self.editables = {".".join(map(str, value.address)): value for value in editables}
        hidden = {name for name, value in self.editables.items() if value.text and mask.hides(value.field.path)}
        self.was_revealed = mask.revealed or "revealed" in self.data  # Then a blank was typed, and clears the value.
        self.masked = set() if self.was_revealed else hidden
        self.texts: dict[Address, str] = {}
        for name, value in self.editables.items():
            self.fields[name] = _input(value, name in hidden)
            if name in self.masked:
                self.fields[f"{name}-clear"] = forms.BooleanField(required=False)

    def clean(self) -> None:
        for name, value in self.editables.items():
            text = self.cleaned_data.get(name, "")
            if name not in self.data or (name in self.masked and not text):
                text = "" if self.cleaned_data.get(f"{name}-clear") else value.text
            try:
                self.texts[value.address] = text and value.field.clean(text, [])
            except Invalid as invalid:
                self.add_error(name, f"The value {invalid}")
        filled = {address[:-1] for address, text in self.texts.items() if text} | {("maintenance",)}
        for name, value in self.editables.items():
            is_action = value.address[0] == "maintenance" and value.field.name == "action"
            if is_action and value.address[:-1] in filled and self.texts.get(value.address) == "":
                self.add_error(name, "Choose an action.")

    @property
    def incoming(self) -> Incoming:
        return assembled(self.texts.items())

    def sections(self) -> list[tuple[str, list[dict[str, Any]]]]:
        groups = groupby(self.editables, lambda name: self.editables[name].address[:-1])
        rows = [[self._row(name) for name in names] for _, names in groups]
        return [(some[0]["editable"].section, some) for some in rows]

    def _row(self, name: str) -> dict[str, Any]:
        clear = self[f"{name}-clear"] if name in self.masked else None
        return {"editable": self.editables[name], "input": self[name], "clear": clear}


def _input(value: EditableValue, masked: bool) -> forms.CharField:
    widget: forms.Widget = forms.TextInput({"placeholder": MASK if masked else "", "autocomplete": "off"})
    if value.field.valid_values and not value.field.path:  # An action. Schema fields may allow other values too.
        widget = forms.Select(choices=[(each, each) for each in ("", *value.field.valid_values)])
    return forms.CharField(
        label=value.field.display, required=False, initial="" if masked else value.text, widget=widget
    )
