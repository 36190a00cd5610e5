"""The form on which staff say what each column of a spreadsheet is."""

from collections import Counter
from typing import Any

from django import forms

from formats.tables.reader import folded
from intake.rules.members.lines import CODES
from intake.rules.readers.tables.blank_template import is_required
from intake.rules.readers.tables.column_uses import (
    FULL_NAME,
    NAMES,
    PLAN_PARTS,
    YES_OR_NO,
    Use,
    coverage_parts,
    is_possible,
)
from intake.rules.readers.tables.columns import heading_of
from intake.rules.readers.tables.value_guesses import Match, is_yes_or_no
from intake.rules.schema import Field, Meaning, Schema
from intake.services.loading.column_matching import Column, Sheet, Wanted


def _value(match: Match | None) -> str:
    """A match as the value of a drop-down."""
    return f"{match.line}:{match.part}" if isinstance(match, Use) else match.path if match else ""


def _labels(schema: Schema) -> dict[Match, str]:
    """All that a column can be."""
    labels: dict[Match, str] = {field: heading_of(schema, field) for field in schema.fields.values()}
    parts = {part: field.display for part, field in coverage_parts(schema).items() if part != Meaning.LINE}
    parts |= {Meaning.TIER: "Tier", YES_OR_NO: "Y or N for one plan"}
    uses = {Use(FULL_NAME): "Whole name, as Last, First"}
    uses |= {Use(part, line): f"{line}: {label}" for line in CODES for part, label in parts.items()}
    labels.update((use, label) for use, label in uses.items() if is_possible(schema, use))
    return labels


class MatchForm(forms.Form):
    """A drop-down for each column. A user who may not change the profile can only accept the known spellings."""

    def __init__(self, data: Any, sheet: Sheet, schema: Schema, editable: bool, skipped_before: bool) -> None:
        super().__init__(data)
        self.columns = {f"column_{place}": column for place, column in enumerate(sheet.columns)}
        self.schema, self._skipped_before = schema, skipped_before
        labels = _labels(schema)
        self.matches = {_value(match): match for match in labels}
        self.labels = {_value(match): label for match, label in labels.items()}
        for name, column in self.columns.items():
            self._add_column(name, column, editable)
        if sheet.may_have_second_headings:
            self.fields["second_headings"] = forms.BooleanField(
                label="Skip the first row under the headings, which is a second row of headings",
                initial=sheet.has_second_headings if editable else skipped_before,
                required=False,
                disabled=not editable,
            )

    def _add_column(self, name: str, column: Column, editable: bool) -> None:
        proposed = (column.guess if editable else None) or column.known
        plan = proposed.plan if isinstance(proposed, Use) else ""
        may_be_flag = bool(self.schema.coverage and (plan or is_yes_or_no(column.values[1:] or column.values)))
        groups: dict[str, list[tuple[str, str]]] = {"": [("", "Ignore this column")]}
        for value, match in self.matches.items():
            if isinstance(match, Field) or match.part != YES_OR_NO or may_be_flag:
                groups.setdefault(match.line if isinstance(match, Use) else "", []).append((value, self.labels[value]))
        choices: list[Any] = [*groups.pop(""), *groups.items()]
        self.fields[name] = forms.ChoiceField(
            label=column.heading, choices=choices, initial=_value(proposed), required=False, disabled=not editable
        )
        if may_be_flag:
            widget = forms.TextInput({"placeholder": "The plan that Y means", "aria-label": "The plan that Y means"})
            self.fields[f"{name}_plan"] = forms.CharField(
                max_length=100, initial=plan, required=False, disabled=not editable, widget=widget
            )

    def clean(self) -> None:
        spellings = Counter(folded(column.heading) for column in self.columns.values())
        taken: dict[str, str] = {}
        for name, column in self.columns.items():
            value, heading = self.cleaned_data.get(name, ""), column.heading
            part = match.part if isinstance(match := self.matches.get(value), Use) else ""
            if value and spellings[folded(heading)] > 1:
                self.add_error(name, "Two columns have this heading. Rename or remove one in the file.")
            elif part == YES_OR_NO and not self.cleaned_data.get(f"{name}_plan"):
                self.add_error(name, "Give the plan that Y means.")
            elif value and part not in PLAN_PARTS and taken.setdefault(value, heading) != heading:
                self.add_error(name, f'"{taken[value]}" is {self.labels[value]} too. A field takes one column.')
        if not self.errors and self.schema.member_id.path not in taken:
            member_id = self.labels[self.schema.member_id.path]
            self.add_error(None, f"Choose the column that has {member_id}. The file cannot load without it.")

    def wanted(self) -> Wanted:
        """The match as it stands in the drop-downs, whether proposed or posted."""
        columns: dict[str, Match | None] = {}
        for name, column in self.columns.items():
            match = self.matches.get(self[name].value())
            if isinstance(match, Use) and match.part == YES_OR_NO and f"{name}_plan" in self.fields:
                match = match._replace(plan=(self[f"{name}_plan"].value() or "").strip())
            columns[column.heading] = match
        skips = self["second_headings"].value() if "second_headings" in self.fields else self._skipped_before
        return Wanted(columns, bool(skips))

    def lacking(self) -> list[str]:
        filled: set[object] = set()  # Paths and meanings.
        for match in self.wanted().columns.values():
            if isinstance(match, Use):
                filled |= {match.part, *(NAMES if match.part == FULL_NAME else ())}
                filled |= {Meaning.PLAN_CODE} if match.part in (YES_OR_NO, Meaning.TIER) else set()
                filled |= {Meaning.LINE} if match.line else set()
            elif match:
                filled.add(match.path)
        required = [field for field in self.schema.fields.values() if is_required(self.schema, field)]
        return [self.labels[field.path] for field in required if filled.isdisjoint((field.path, field.meaning))]

    def row(self, name: str) -> dict[str, Any]:
        column, plan = self.columns[name], f"{name}_plan"
        guess = self.labels.get(_value(column.guess), "")
        return {
            "field": self[name],
            "plan": self[plan] if plan in self.fields else None,
            "column": column,
            "guess": guess,
        }
