"""A dependent's plan ends with the subscriber's, unless the file itself continues it."""

from collections import defaultdict
from collections.abc import Iterator

from intake.rules.members.coverage import NO_END
from intake.rules.members.spans import FOLLOWED, Spans, day_before
from intake.rules.readers.records import Data, Incoming

Period = tuple[str, str]


class Following:
    """What one subscriber's coverage means for one dependent.

    `before` is the subscriber's coverage before this file, if the dependent has yet to follow what the file did to it.
    `terminated` is the day on which the file ends the subscriber as a member, which ends the family's other plans too.
    """

    def __init__(self, now: Spans, before: Spans | None = None, terminated: str = "", elects: bool = False) -> None:
        self._now, self._terminated, self._must_follow = now, terminated, before is not None
        self._periods, self._periods_before = _periods(now), _periods(before) if before else {}
        self._postponed = dict(_postponed(before, now)) if before and not elects else {}
        self._taken_back: dict[str, str] = {}

    def before_record(self, spans: Spans) -> None:
        """Lift the dependent's ends that followed a termination, if the file has postponed the termination."""
        for span, day in spans.ended_for(FOLLOWED) if self._postponed else ():
            plan = span[spans.plan]
            with_member = self._terminated if any(day == old for _, old in self._postponed) else ""
            later = self._postponed.get((plan.casefold(), day)) or with_member
            if later and all(each.get(spans.start, "") <= day for each in spans.of(plan)):
                spans.take_back(span)
                self._taken_back[spans.key(span)] = later

    def after_record(self, spans: Spans, *records: Incoming) -> None:
        """End the dependent's spans with the subscriber's, unless the dependent's own `records` continue them."""
        grown = spans.grown()
        for span in list(spans.spans):
            plan, key = span.get(spans.plan, "").casefold(), spans.key(span)
            own = span.get(spans.start, ""), span.get(spans.end, NO_END)
            days = [self._taken_back[key]] if key in self._taken_back else []
            if key in grown:
                days += self._bounds(plan, own[0])
            if self._must_follow:
                days += self._losses(plan, own)
            day = min(days, default=NO_END)
            if day < NO_END and not any(_continues(spans, span, day, each) for each in records):
                spans.end_span(span, day, FOLLOWED)

    def _bounds(self, plan: str, start: str) -> list[str]:
        """The days on which a dependent's coverage that is new, or that has lost its end, must stop."""
        days = [end for _, end in self._periods.get(plan, ()) if end >= start][:1]
        return [*days, self._last_day(plan)] if start <= self._terminated else days

    def _losses(self, plan: str, own: Period) -> Iterator[str]:
        """The subscriber's last days before each stretch that the file takes away."""
        for first, last in self._periods_before.get(plan, ()):
            if own[0] > last or own[1] < first or last < own[1] < NO_END:  # It did not rest on this period.
                continue
            left = [end for start, end in self._periods.get(plan, ()) if start <= last and end >= first]
            day = next((end for end in left if end >= own[0]), left[-1] if left else day_before(first))
            if day < last:
                yield day
        if self._terminated:
            ends = [end for periods in self._periods_before.values() for _, end in periods]
            if own[0] <= max([*ends, "" if self._postponed else self._terminated] if ends else [NO_END]):
                yield self._last_day(plan)

    def _last_day(self, plan: str) -> str:
        """A terminated subscriber's last day in a plan, which may have a later end date of its own."""
        now, day = self._now, self._terminated
        return max([day, *(span.get(now.end, day) for span in now.of(plan) if span.get(now.start, "") <= day)])


def _continues(spans: Spans, span: Data, day: str, incoming: Incoming) -> bool:
    """Whether a dependent's record continues a span: by its own dates, by reinstatement, or as COBRA or a survivor."""
    stated, key = dict(spans.stated(incoming)), spans.key(span)
    if key in stated and ("" < (stated[key] or "") < NO_END or span.get(spans.start, "") > day):
        return True
    maintenance = incoming.get("maintenance")
    if maintenance is None:
        return False
    own = [event for event in maintenance["plans"] if event["plan"] == span[spans.plan]]
    if span.get(spans.end) in [maintenance["end"], *(event["end"] for event in own)]:
        return True
    if maintenance["plans"] and not own:
        return False
    return "continuation" in maintenance or "reinstate" in [maintenance["action"], *(each["action"] for each in own)]


def _periods(spans: Spans) -> dict[str, list[Period]]:
    """Each plan's unbroken periods. Ends made by leaving out do not count: a full file lists dependents itself."""
    periods: dict[str, list[Period]] = defaultdict(list)
    for span in sorted(spans.spans, key=lambda span: span.get(spans.start, "")):
        start, end = span.get(spans.start, ""), spans.end_unless_left_out(span)
        own = periods[span.get(spans.plan, "").casefold()]
        if own and start and day_before(start) <= own[-1][1]:
            own[-1] = own[-1][0], max(own[-1][1], end)
        else:
            own.append((start, end))
    return periods


def _postponed(before: Spans, now: Spans) -> Iterator[tuple[tuple[str, str], str]]:
    """For each end that the file moved to a later day: the plan and the former end, and the new end."""
    ends = {now.key(span): span.get(now.end, NO_END) for span in now.spans}
    for span in before.spans:
        if span.get(before.end, NO_END) < (end := ends.get(before.key(span), "")) < NO_END:
            yield (span[before.plan].casefold(), span[before.end]), end
