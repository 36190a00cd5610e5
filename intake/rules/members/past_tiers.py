"""The tiers and COBRA statuses that a span had before its present ones.

Senders keep a coverage's start when its tier changes, and go on naming the span by that start. So the span stays one,
and its note keeps what held before, which a bill for an earlier month needs.
"""

from typing import NamedTuple

from intake.rules.definitions.constraints import accepted
from intake.rules.members.coverage import NO_END, Coverage, span_key
from intake.rules.members.spans import PAST, Notes, day_before
from intake.rules.readers.records import Data, Incoming, Problem
from intake.rules.schema import Field, Meaning, Schema


class Past(NamedTuple):
    last_day: str
    tier: str
    cobra: str


def past_of(notes: Notes | None, plan: str, start: str) -> list[Past]:
    """Oldest first."""
    return list(map(Past._make, (notes or {}).get(span_key(plan, start), {}).get(PAST, ())))


def noted(
    schema: Schema, before: Data, after: Data, notes: Notes | None, incoming: Incoming, today: str
) -> tuple[Notes | None, list[Problem]]:
    """The notes with what a record takes from its spans' past, and a warning, with no line, for each undated change."""
    fields = schema.by_meaning.get(Meaning.TIER), schema.by_meaning.get(Meaning.COBRA)
    warnings: list[Problem] = []
    if not (any(fields) and schema.coverage) or before.get(schema.coverage.name) == after.get(schema.coverage.name):
        return notes, warnings
    now = Coverage(schema, after)
    stored = {(span.get(now.plan), span.get(now.start)): span for span in Coverage(schema, before).spans}
    for span in now.spans:
        plan, start = span.get(now.plan, ""), span.get(now.start, "")
        old = stored.get((plan, start))
        changed = [field for field in fields if field and old and _changes(field, old, span)]
        if not (old and changed):
            continue
        stated, past = _stated_day(incoming, plan, start), past_of(notes, plan, start)
        if start < (stated or today) and (stated or today <= span.get(now.end, NO_END)):
            last = day_before(stated or today)
            past.append(Past(NO_END, *(old.get(field.name, "") if field else "" for field in fields)))
            held = next(each for each in past if each.last_day >= last)
            past = [*(each for each in past if each.last_day < last), held._replace(last_day=last)]
            if not stated:
                message = f"{changed[0].display} changes with no new start, so it is taken to change on {today}."
                warnings.append(Problem(0, changed[0].path, f"{message} For another day, give a new start.", True))
        elif stated or today <= start:  # It is corrected from the start.
            past = []
        notes = _with_past(notes or {}, span_key(plan, start), past)
    return notes, warnings


def _changes(field: Field, old: Data, new: Data) -> bool:
    """To be told a value for the first time is no change, unless the member thereby goes on COBRA."""
    was, value = old.get(field.name, ""), new.get(field.name, "")
    goes_on_cobra = field.meaning is Meaning.COBRA and value == accepted(field.clean, "Yes")
    return was != value and bool(was or goes_on_cobra)


def _stated_day(incoming: Incoming, plan: str, start: str) -> str:
    """The day from which an 834 changes a plan: DTP*303, or else the first day of COBRA."""
    maintenance = incoming.get("maintenance")
    if maintenance is None:
        return ""
    days = [event["effective"] for event in maintenance["plans"] if event["plan"] == plan]
    cobra = maintenance["start"] if "continuation" in maintenance and maintenance["start"] > start else ""
    return next(filter(None, [*days, cobra, maintenance["effective"]]), "")


def _with_past(notes: Notes, key: str, past: list[Past]) -> Notes | None:
    note = {name: value for name, value in notes.get(key, {}).items() if name != PAST}
    note |= {PAST: list(map(list, past))} if past else {}
    return {name: each for name, each in (notes | {key: note}).items() if each} or None
