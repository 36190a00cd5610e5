"""A register's running totals as use. A step from one read to the next is use only if nothing else explains it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from revenue.rules import multipliers
from revenue.rules.days import local_day, midnight_of
from revenue.rules.summaries import Stored
from revenue.rules.vocabulary import HOME_KW, MICRO, WHOLE_DAY

HOUR = 3600
NEAR_DAYS = 5  # On each side of a step, the days that show what is usual.
NEAR = NEAR_DAYS * 24 * HOUR
REACH_DAYS = 2 * NEAR_DAYS + 3  # How far from itself a read or an exchange can change a day.
LATE = 5 * 60  # A read closer than this to midnight is midnight's.
UNUSUAL = 3  # Times the usual rate. A step past the dials' end that is larger is no rollover.
CAUGHT_UP = 1.5  # Times the usual rate. A larger step near a fall may only make up for wrong reads.
JUMP = 20  # A step of so many times the usual rate, and more than HOME_KW, is a fault and not use.
FEWEST_DIALS = 3


class Gap(Enum):
    """Why a step is no day's use."""

    MISSED = "no read at midnight shows how the use divides between the days"
    EXCHANGE = "the meter was exchanged, with no last read of the old one and first read of the new at one time"
    SEVERAL_METERS = "two meters were read side by side"
    MULTIPLIER = "the multiplier changed at an unknown time"
    BACKWARDS = "it stepped backwards, with no rollover or meter exchange to explain it"
    BESIDE_BACKWARDS = "it also stepped backwards about then, so one of these reads may be wrong"
    JUMP = "that is out of all proportion to its other steps"


class Read(NamedTuple):
    day: int
    at: int
    file: int
    line: int
    meter: str
    total: int
    multiplier: int | None
    quality: int


@dataclass(slots=True)
class Step:
    start: int  # In seconds since 1970.
    end: int
    before: Read
    after: Read
    rise: int  # On the dials.
    gap: Gap | None = None

    @property
    def rate(self) -> float:
        """In millionths of a kWh an hour, on the dials."""
        return self.rise * HOUR / (self.end - self.start)

    @property
    def shown_rate(self) -> float:
        return (self.after.total - self.before.total) * HOUR / (self.end - self.start)


class Day(NamedTuple):
    readings: list[Stored]  # The use of each step that is known.
    covered: bool  # Those steps run from midnight to midnight.


def instant_of(zone: str, day: int, at: int) -> int:
    """When a read counts as taken."""
    if at == WHOLE_DAY or at - midnight_of(zone, day) < LATE:
        return midnight_of(zone, day)
    return end if (end := midnight_of(zone, day + 1)) - at < LATE else (at + 1) // 60 * 60


class Register:
    """One service point's reads. `exchanges` has the day and time of each of its meter exchange events."""

    def __init__(
        self, reads: Iterable[Read], exchanges: Iterable[tuple[int, int]], zone: str, dated: multipliers.Dated
    ) -> None:
        self.zone, self.dated = zone, dated
        self.steps = [_step(*before, *after) for before, after in pairwise(sorted(_by_instant(reads, zone).items()))]
        self._starts = [step.start for step in self.steps]
        falls = [step for step in self.steps if step.rise < 0 and not step.gap]
        for fall in falls:
            self._judge_fall(fall)
        for day, at in exchanges:
            self._place_exchange(day, at)
        for fall in falls:
            if fall.gap is Gap.BACKWARDS:
                self._doubt_neighbours(fall)
        for step in self.steps:
            day = local_day(zone, step.start)
            if not step.gap and step.end > midnight_of(zone, day + 1):
                step.gap = Gap.MISSED
            elif not step.gap and self._is_jump(step, day):
                step.gap = Gap.JUMP

    def days(self) -> dict[int, Day]:
        """The days that have any known use."""
        known = defaultdict(list)
        for step in self.steps:
            if not step.gap:
                known[local_day(self.zone, step.start)].append(step)
        return {day: self._day(day, steps) for day, steps in known.items()}

    def gaps(self) -> Iterator[tuple[range, str]]:
        """For each step that is no day's use, the days that it leaves partial, and why."""
        for step in self.steps:
            if step.gap:
                days = range(local_day(self.zone, step.start), local_day(self.zone, step.end - 1) + 1)
                before, after = self._in_words(step.before, step.start), self._in_words(step.after, step.end)
                yield days, f"The register went from {before} to {after}, but {step.gap.value}."

    def _day(self, day: int, steps: list[Step]) -> Day:
        readings = []
        for step in steps:
            use = multipliers.multiplied(step.rise, self._multiplier(step, day))
            file, quality = max(step.before.file, step.after.file), max(step.before.quality, step.after.quality)
            readings.append(Stored(file, step.after.line, step.start, use, quality))
        seconds = midnight_of(self.zone, day + 1) - midnight_of(self.zone, day)
        return Day(readings, sum(step.end - step.start for step in steps) == seconds)

    def _multiplier(self, step: Step, day: int) -> int:
        return step.before.multiplier or step.after.multiplier or multipliers.on_day(self.dated, day)

    def _near(self, step: Step) -> list[Step]:
        first, last = (bisect_left(self._starts, step.start + offset) for offset in (-NEAR, NEAR))
        return [each for each in self.steps[first:last] if each is not step and each.end <= step.start + NEAR]

    def _usual_rate(self, step: Step) -> float | None:
        """A high rate of the steps around this one, past the few highest, which may be faults themselves."""
        same_meter = (each for each in self._near(step) if each.gap not in (Gap.EXCHANGE, Gap.SEVERAL_METERS))
        rates = sorted((rate for each in same_meter if (rate := each.shown_rate) >= 0), reverse=True)
        return rates[min(3, len(rates) // 4)] if rates else None

    def _is_over(self, step: Step, times: float) -> bool:
        return (usual := self._usual_rate(step)) is not None and step.rate > times * usual

    def _is_jump(self, step: Step, day: int) -> bool:
        return step.rate * self._multiplier(step, day) > HOME_KW * MICRO * MICRO and self._is_over(step, JUMP)

    def _judge_fall(self, step: Step) -> None:
        """A fall is a rollover if an ordinary amount of use takes the dials past their last number."""
        dials = len(str(step.before.total // MICRO))
        span = 10**dials * MICRO
        step.rise += span
        most = span // (1000 if self._usual_rate(step) is None else 10)
        if dials < FEWEST_DIALS or step.rise > most or self._is_over(step, UNUSUAL):
            step.rise, step.gap = step.rise - span, Gap.BACKWARDS

    def _place_exchange(self, day: int, at: int) -> None:
        """Leave out the step in which an event says that the meter was exchanged, or each that it may have been."""
        first, last = (
            (midnight_of(self.zone, day), midnight_of(self.zone, day + 1) - 1) if at == WHOLE_DAY else (at, at)
        )
        during = self.steps[max(bisect_left(self._starts, first) - 1, 0) : bisect_left(self._starts, last + 1)]
        unnumbered = [step for step in during if step.end >= first and not (step.before.meter and step.after.meter)]
        telling = [
            step
            for step in unnumbered
            if step.end - step.start <= NEAR and (step.after.total < step.before.total or self._is_over(step, JUMP))
        ]
        for step in telling or unnumbered:
            step.gap = Gap.EXCHANGE

    def _doubt_neighbours(self, fall: Step) -> None:
        """Either read of a fall may be wrong: leave out the steps from one that overshot, or to one that caught up."""
        near, first, last = self._near(fall), fall.start, fall.end
        for step in near:
            passed = fall.after.total if step.start < fall.start else fall.before.total
            touches = fall.start == step.end or fall.end == step.start
            if step.before.total <= passed <= step.after.total and (touches or self._is_over(step, CAUGHT_UP)):
                first, last = min(first, step.start), max(last, step.end)
        for step in near:
            if not step.gap and first <= step.start < last:
                step.gap = Gap.BESIDE_BACKWARDS

    def _in_words(self, read: Read, instant: int) -> str:
        when = datetime.fromtimestamp(instant, ZoneInfo(self.zone))
        meter = read.meter and f" (meter {read.meter})"
        return f"{multipliers.in_words(read.total)}{meter} at {when:%Y-%m-%d %H:%M}"


def _by_instant(reads: Iterable[Read], zone: str) -> dict[int, dict[str, Read]]:
    """The reads that stand, by instant and meter: the nearest to the instant, and then that of the later file."""
    ranked = []
    for read in reads:
        instant = instant_of(zone, read.day, read.at)
        ranked.append((0 if read.at == WHOLE_DAY else -abs(read.at - instant), read.file, read.line, instant, read))
    standing: dict[int, dict[str, Read]] = {}
    for *_, instant, read in sorted(ranked):
        if read.meter and instant in standing and "" not in standing[instant]:
            standing[instant][read.meter] = read
        else:
            standing[instant] = {read.meter: read}
    return standing


def _step(start: int, earlier: dict[str, Read], end: int, later: dict[str, Read]) -> Step:
    """The step of the meter that was read at both times. A read with no meter's number is of the only meter."""
    pairs = [(before, after) for before in earlier.values() for after in later.values()]
    same = [(a, b) for a, b in pairs if a.meter == b.meter or (len(pairs) == 1 and not (a.meter and b.meter))]
    before, after = (same or pairs)[0]
    step = Step(start, end, before, after, after.total - before.total)
    if len(same) != 1:
        step.gap = Gap.SEVERAL_METERS if same else Gap.EXCHANGE
    elif before.multiplier and after.multiplier and before.multiplier != after.multiplier:
        step.gap = Gap.MULTIPLIER
    return step
