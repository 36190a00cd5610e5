"""A rejected record's values as a form, each beside what was wrong with it."""

from itertools import groupby
from typing import Any

from django import forms
from django.http import QueryDict

from formats.text import MASK
from formats.values import Invalid
from intake.models import IntakeRecord
from intake.rules.fixing.editable_values import Address, Slot, assembled, place_problems, slots_of, without_guesses
from intake.rules.readers.records import Incoming
from intake.services.fixing.corrections import schema_for
from intake.services.masking import Mask
from intake.services.reports import problems_of


class CorrectionForm(forms.Form):
    """A masked value never reaches the page. It is kept unless something is typed over it, or it is cleared."""

    def __init__(self, record: IntakeRecord, mask: Mask, data: QueryDict | None = None) -> None:
        super().__init__(data, use_required_attribute=False)
        problems = [mask.problem(problem) for problem in problems_of(record)]
        slots = slots_of(schema_for(record), without_guesses(record.incoming, problems), record.line)
        self.other_problems = place_problems(slots, problems)
        self.slots = {".".join(map(str, slot.address)): slot for slot in slots}
        hidden = {name for name, slot in self.slots.items() if slot.text and mask.hides(slot.field.path)}
        self.was_revealed = mask.revealed or "revealed" in self.data  # Then a blank was typed, and clears the value.
        self.masked = set() if self.was_revealed else hidden
        self.texts: dict[Address, str] = {}
        for name, slot in self.slots.items():
            self.fields[name] = _input(slot, name in hidden)
            if name in self.masked:
                self.fields[f"{name}-clear"] = forms.BooleanField(required=False)

    def clean(self) -> None:
        for name, slot in self.slots.items():
            text = self.cleaned_data.get(name, "")
            if name not in self.data or (name in self.masked and not text):
                text = "" if self.cleaned_data.get(f"{name}-clear") else slot.text
            try:
                self.texts[slot.address] = text and slot.field.clean(text, [])
            except Invalid as invalid:
                self.add_error(name, f"The value {invalid}")
        filled = {address[:-1] for address, text in self.texts.items() if text} | {("maintenance",)}
        for name, slot in self.slots.items():
            is_action = slot.address[0] == "maintenance" and slot.field.name == "action"
            if is_action and slot.address[:-1] in filled and self.texts.get(slot.address) == "":
                self.add_error(name, "Choose an action.")

    @property
    def incoming(self) -> Incoming:
        return assembled(self.texts.items())

    def sections(self) -> list[tuple[str, list[dict[str, Any]]]]:
        groups = groupby(self.slots, lambda name: self.slots[name].address[:-1])
        rows = [[self._row(name) for name in names] for _, names in groups]
        return [(some[0]["slot"].section, some) for some in rows]

    def _row(self, name: str) -> dict[str, Any]:
        clear = self[f"{name}-clear"] if name in self.masked else None
        return {"slot": self.slots[name], "input": self[name], "clear": clear}


def _input(slot: Slot, masked: bool) -> forms.CharField:
    widget: forms.Widget = forms.TextInput({"placeholder": MASK if masked else "", "autocomplete": "off"})
    if slot.field.valid_values and not slot.field.path:  # An action. A schema's field may allow other values too.
        widget = forms.Select(choices=[(value, value) for value in ("", *slot.field.valid_values)])
    return forms.CharField(label=slot.field.display, required=False, initial="" if masked else slot.text, widget=widget)
