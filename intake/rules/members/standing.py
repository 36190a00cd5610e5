"""Whether a member is covered on a day. Dates are ISO, so they compare as text."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from intake.rules.members.coverage import NO_END


class Span(NamedTuple):
    plan: str
    start: str
    end: str  # The last covered day, or "" for none.

    def covers(self, day: str) -> bool:
        return self.start <= day and (not self.end or day <= self.end)


class Status(StrEnum):
    COVERED = "covered"
    STARTS_LATER = "starts_later"
    ENDED = "ended"
    NO_COVERAGE = "no_coverage"
    DEACTIVATED = "deactivated"


class Standing(NamedTuple):
    status: Status
    spans: list[Span]  # Those in force, or else the next to start, or else the last to have ended.


def spans_in(coverage: Iterable[list[str]]) -> list[Span]:
    """The coverage that `Meanings.read` gives, oldest first."""
    spans = {Span(plan, start, "" if end >= NO_END else end) for plan, start, end in coverage}
    return sorted(spans, key=lambda span: (span.start, span))


def standing(spans: list[Span], day: str, active: bool) -> Standing:
    if not active:
        return Standing(Status.DEACTIVATED, [])
    if in_force := [span for span in spans if span.covers(day)]:
        return Standing(Status.COVERED, in_force)
    if first := min((span.start for span in spans if span.start > day), default=""):
        return Standing(Status.STARTS_LATER, [span for span in spans if span.start == first])
    if last := max((span.end for span in spans), default=""):
        return Standing(Status.ENDED, [span for span in spans if span.end == last])
    return Standing(Status.NO_COVERAGE, [])
