"""Members' coverage as a bill or a vendor needs it: what was in force, and how the past has changed. Dates are ISO."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from formats.values import Invalid
from intake.rules.members.covered import Meanings
from intake.rules.members.data import as_rows
from intake.rules.members.past_tiers import past_of
from intake.rules.members.spans import Notes, day_before
from intake.rules.readers.records import Data
from intake.rules.schema import Meaning, Schema

_ADULTS = ("Spouse", "Partner", "Domestic Partner", "Wife", "Husband")


class Span(NamedTuple):
    line: str
    plan: str
    tier: str
    cobra: str
    start: str
    end: str  # Its last day, or "" if it is open.

    def touches(self, first: str, last: str) -> bool:
        """Whether it covers any day from `first` to `last`."""
        return max(self.start, first) <= min(self.end or last, last)


SPAN_MEANINGS = (
    Meaning.LINE,
    Meaning.PLAN_CODE,
    Meaning.TIER,
    Meaning.COBRA,
    Meaning.COVERAGE_START,
    Meaning.COVERAGE_END,
)


class Roster(Meanings):
    """Also reads what a bill needs: each span's line and tier, and who has no age limit."""

    def __init__(self, schemas: Sequence[Schema]) -> None:
        super().__init__(schemas)
        self._entities = list(dict.fromkeys(schema.coverage.name for schema in schemas if schema.coverage))
        self._adults = {word.casefold() for word in _ADULTS}
        for field in self.fields[Meaning.RELATIONSHIP]:
            for word in _ADULTS:
                with suppress(Invalid):
                    self._adults.add(field.clean(word, []).casefold())

    def spans(self, data: Data | None, notes: Notes | None = None) -> list[Span]:
        """With `notes`, a span is given in parts, one for each tier and COBRA status that it has had."""
        rows = ({entity: row} for entity in self._entities for row in as_rows((data or {}).get(entity)))
        spans = (Span._make(self.value(meaning, {**(data or {}), **row}) for meaning in SPAN_MEANINGS) for row in rows)
        return [part for span in spans if span.plan for part in _parts(span, notes)]

    def is_partner(self, data: Data) -> bool:
        """Whether a dependent is a spouse or a partner, and so has no age limit."""
        return self.value(Meaning.RELATIONSHIP, data).casefold() in self._adults


def _parts(span: Span, notes: Notes | None) -> Iterator[Span]:
    for last_day, tier, cobra in past_of(notes, span.plan, span.start):
        yield span._replace(tier=tier, cobra=cobra, end=min(last_day, span.end or last_day))
        if "" < span.end <= last_day:
            return
        span = span._replace(start=_day_after(last_day))
    yield span


def _day_after(day: str) -> str:
    return (date.fromisoformat(day) + timedelta(days=1)).isoformat()


def uncovered(spans: Iterable[Span], others: Sequence[Span], last: str = "") -> Iterator[Span]:
    """The parts of `spans`, up to the day `last` if there is one, that `others` lack with the same plan and tier."""
    for span in spans:
        end = min(filter(None, (span.end, last)), default="")
        parts = [span._replace(end=end)] if span.start <= (end or span.start) else []
        for other in others:
            if (other.plan.casefold(), other.tier) == (span.plan.casefold(), span.tier):
                parts = [rest for part in parts for rest in _without(part, other)]
        yield from parts


def _without(span: Span, other: Span) -> Iterator[Span]:
    last = span.end or date.max.isoformat()
    if not other.touches(span.start, last):
        yield span
        return
    if span.start < other.start:
        yield span._replace(end=day_before(other.start))
    if "" < other.end < last:
        yield span._replace(start=_day_after(other.end))


def birthday(born: str, age: int) -> date:
    """The day on which someone reaches an age. In a common year, 29 February counts as 1 March."""
    day = date.fromisoformat(born)
    return date(day.year + age, day.month, 1) + timedelta(days=day.day - 1)
