"""Spans of one plan never overlap: what a record says takes the place of what the member had."""

from collections.abc import Collection
from itertools import combinations

from intake.rules.members.coverage import NO_END
from intake.rules.members.data import as_rows
from intake.rules.members.spans import REPLACED, Spans, day_before
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import Data
from intake.rules.schema import Meaning, Schema


def may_collide(schema: Schema, stored: Data, values: Data) -> bool:
    """Whether one plan stands with two starts, or in two spellings, in a member's data and a record's values."""
    assert schema.coverage
    name = schema.coverage.name
    rows = [*as_rows(stored.get(name)), *values.get(name, ())]
    if len(rows) < 2:
        return False
    plan, start = schema.by_meaning[Meaning.PLAN_CODE], schema.by_meaning[Meaning.COVERAGE_START]
    first: dict[str, tuple[str, str | None]] = {}
    for row in rows:
        key = row.get(plan.name) or plan.default, row.get(start.name)
        if first.setdefault(key[0].casefold(), key) != key:
            return True
    return False


def separate(spans: Spans, stated: Collection[str]) -> None:
    """Remove the overlaps within each plan. `stated` has the keys of the spans that the record gives or changes."""
    for plan in {span.get(spans.plan, "").casefold() for span in spans.spans if spans.key(span) in stated}:
        for earlier, later in combinations(spans.of(plan), 2):
            are_there = earlier in spans.spans and later in spans.spans
            if are_there and earlier.get(spans.end, NO_END) >= later.get(spans.start, "") > "":
                _part(spans, earlier, later, stated)


def _part(spans: Spans, earlier: Data, later: Data, stated: Collection[str]) -> None:
    earlier_end, later_end = (min(span.get(spans.end, NO_END), NO_END) for span in (earlier, later))
    if spans.key(later) in stated:
        if spans.key(earlier) in stated and later_end < earlier_end:
            raise Rejection(Meaning.COVERAGE_START, "It gives one plan two spans, one within the other. Keep one.")
        spans.end_span(earlier, day_before(later[spans.start]), REPLACED)
    elif spans.key(earlier) in stated:
        if later_end > earlier_end and not (spans.facts.full and spans.is_own(later)):
            raise Rejection(
                Meaning.COVERAGE_END,
                "It would end within a later span of the same plan, which it does not name. Give that span's start to"
                " end the plan, or an end before that start.",
            )
        spans.spans.remove(later)
