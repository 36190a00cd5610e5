"""The plans that replace each other, as people type them: a line for each list, with commas between its plans."""

import csv
import io
import re
from collections.abc import Sequence

from formats.values import Invalid
from intake.rules.schema import Field, Meaning, Schema


def as_text(lists: Sequence[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lists)
    return text.getvalue().strip()


def split_lists(text: str) -> list[list[str]]:
    """Parse the lists of plans as typed. A plan with a comma in its code stands in quotes."""
    try:
        rows = [next(csv.reader([line], skipinitialspace=True), []) for line in re.split(r"[\r\n]+", text)]
    except csv.Error:
        raise Invalid("A plan is too long. Put commas between the plans.") from None
    return [plans for row in rows if (plans := [plan.strip() for plan in row if plan.strip()])]


def checked_lists(lists: Sequence[Sequence[str]], schema: Schema) -> list[list[str]]:
    """The lists with each plan spelled as members have it, since coverage is compared exactly. Raises Invalid."""
    field = schema.by_meaning.get(Meaning.PLAN_CODE)
    if field is None:
        if lists:
            raise Invalid("The profile has no field with the meaning PlanCode, so no plan can replace another.")
        return []
    seen: dict[str, int] = {}
    checked = []
    for number, typed in enumerate(lists):
        if len(typed) < 2:
            raise Invalid(f'"{typed[0]}" is alone in its list. Give at least two plans, with commas between them.')
        checked.append(plans := [_plan(text, field) for text in typed])
        for plan in plans:
            if plan.casefold() in seen:
                where = "twice in one list" if seen[plan.casefold()] == number else "in two lists"
                raise Invalid(f'The plan "{plan}" is {where}. Name each plan once.')
            seen[plan.casefold()] = number
    return checked


def _plan(text: str, field: Field) -> str:
    try:
        return field.clean(text, [])
    except Invalid as error:
        raise Invalid(f'The plan "{text}" {error}') from None
