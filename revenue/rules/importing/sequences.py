"""What each point's readings show when they are put in order of time, however the file has them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revenue.rules.importing.times import DAY, EPOCH_DAY
from revenue.rules.vocabulary import MICRO, WHOLE_DAY

Array = NDArray[Any]

SHARES = 64  # The points are shared among so many temporary files, and one is in memory at a time.
HOUR = 3600
FEWEST = 10  # Readings that can show a pattern.
MANY_REPLACED = 0.1  # Of a point's rows, or of the file's.
REGISTER_RISES = 20  # With at most one fall among them, for a rollover or a new meter.
SMALL_RISES = 6  # With no fall. Use seldom creeps up so for a week.
SPIKE = 20  # Times the next highest of its point's values.
SPIKE_VALUES = 3  # More different values than this may be a real load's, such as a pump that seldom runs.
PUMP_KW = 500  # Scattered values above this are no such load, however many they are.
HOME_KW = 25  # About what a 100 A supply can carry. Less is possible at any point.

REPLACING = (
    "{count:,} of its rows replace an earlier row's value for the same service point and time, as line {line} does. "
    "It may hold several channels or meters, or lack the time of day. Export one row for each point and interval."
)
RISING = (
    "Its values only rise, as at the service point of line {line}, so they are a register's running total. "
    "Export the use in each interval or day."
)
SPARSE = (
    "The readings of the service point of line {line} have a time of day but are more than an hour apart, so no day "
    "would be complete. Export intervals of at most an hour, or give a whole day's use its date alone."
)
PERIODIC = (
    "The readings of the service point of line {line} are a week or a month apart, so each would be taken for one "
    "day's use. Export the use in each interval or day."
)


class Readings(NamedTuple):
    """Columns of the rows that have a value."""

    point: Array  # A hash of its number.
    time: Array  # In seconds. A whole day's is the last second of its date, in UTC.
    timed: Array
    energy: Array
    line: Array

    def only(self, chosen: Array | slice) -> "Readings":
        return Readings(*(column[chosen] for column in self))


class Review:
    """The lines that are replaced or impossible, and the cause if the whole file would be misread."""

    def __init__(self, pieces: Iterable[Sequence[Sequence[Any]]]) -> None:
        """Each piece has the columns that `Rows.readings` gives."""
        self.rows = self.conflicts = self.small_rises = self.falls = 0
        self.causes: dict[str, int] = {}  # Each with a line that shows it.
        # A line of each point whose readings make sense only as corrections of those that it has, by cause.
        self.scattered: dict[str, set[int]] = {SPARSE: set(), PERIODIC: set()}
        self._examples: dict[str, int] = {}
        replaced, impossible = [np.zeros(0, int)], [np.zeros(0, int)]
        for readings in _by_point(pieces):
            spikes = _spikes(readings)
            impossible.append(readings.line[spikes])
            readings = readings.only(~spikes)
            superseded = self._superseded(readings)
            replaced.append(readings.line[superseded])
            self._look_at_steps(readings.only(~superseded))
        self._replaced, self._impossible = np.sort(np.concatenate(replaced)), np.sort(np.concatenate(impossible))

    def replaced(self, lines: Sequence[int]) -> list[int]:
        return _among(self._replaced, lines)

    def impossible(self, lines: Sequence[int]) -> list[int]:
        return _among(self._impossible, lines)

    def refusal(self) -> str:
        """A pattern counts if one point shows it plainly, or if the points' few rows each show it together."""
        in_whole_file = {
            REPLACING: _are_many(self.conflicts, self.rows),
            RISING: self.small_rises >= max(SMALL_RISES, REGISTER_RISES * self.falls),
        }
        for cause, shown in in_whole_file.items():
            if shown or cause in self.causes:
                return cause.format(count=self.conflicts, line=self.causes.get(cause) or self._examples[cause])
        return ""

    def _superseded(self, readings: Readings) -> Array:
        """A row that only repeats a value is replaced too, but is no sign of a second channel."""
        again = (np.diff(readings.time) == 0) & (np.diff(readings.timed) == 0)
        conflicting = readings.line[1:][again & (np.diff(readings.energy) != 0)]
        self.rows, self.conflicts = self.rows + len(readings.line), self.conflicts + len(conflicting)
        if len(conflicting):
            self._examples.setdefault(REPLACING, int(conflicting[0]))
            if _are_many(len(conflicting), len(readings.line)):
                self.causes.setdefault(REPLACING, int(conflicting[0]))
        return np.append(again, False)

    def _look_at_steps(self, readings: Readings) -> None:
        line, steps = int(readings.line[0]), np.diff(readings.energy)
        rises, falls = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
        # A register steps back after each estimate that was too high, but keeps most of what it gained.
        climbs = rises >= max(REGISTER_RISES, 4 * falls) and steps.sum() > steps[steps > 0].sum() / 2
        only_rises = climbs or rises >= REGISTER_RISES * max(falls, 1)
        # A morning's load can rise for hours, but not all day.
        if only_rises and readings.time[-1] - readings.time[0] >= DAY - HOUR:
            self.causes.setdefault(RISING, line)
        # Every point may use more on a Monday than on the Sunday, but a register gains little on what it shows.
        self.small_rises += int(np.count_nonzero((steps > 0) & (steps < readings.energy[:-1] / 50)))
        self.falls += falls
        if rises:
            self._examples.setdefault(RISING, line)
        gaps = np.diff(readings.time)
        if len(gaps) >= FEWEST and readings.timed.all() and gaps.min() > HOUR:
            self.scattered[SPARSE].add(line)
        if _are_billing_periods(gaps / DAY):
            self.scattered[PERIODIC].add(line)


def _are_billing_periods(days_apart: Array) -> bool:
    if len(days_apart) < 3 or days_apart.min() < 6:
        return False
    return bool(np.median(days_apart) <= 8 or (days_apart.min() >= 25 and np.median(days_apart) <= 65))


def _are_many(conflicts: int, rows: int) -> bool:
    return conflicts >= FEWEST and conflicts > MANY_REPLACED * rows


def _among(ordered: Array, lines: Sequence[int]) -> list[int]:
    return list(ordered[np.searchsorted(ordered, lines[0]) : np.searchsorted(ordered, lines[-1], "right")].tolist())


def _spikes(readings: Readings) -> Array:
    """A few values that stand far above all of a point's others, and above what a home's supply can carry."""
    sizes = np.abs(readings.energy)
    kw = sizes / np.where(readings.timed, 1, 24) / MICRO
    if kw.max() > HOME_KW:
        values = np.unique(sizes[sizes > 0])
        for usual in values[:-1][values[1:] > SPIKE * values[:-1]]:
            above = sizes > usual
            count, spells = above.sum(), np.count_nonzero(np.diff(above, prepend=False) & above)
            if np.count_nonzero((sizes > 0) & ~above) < max(FEWEST, 3 * count):
                continue
            if np.count_nonzero(values > usual) <= SPIKE_VALUES:
                return np.asarray(above & (kw > HOME_KW))
            if spells > count / 2 and kw[above].min() > PUMP_KW:
                return np.asarray(above)
    return np.zeros(len(sizes), bool)


def _by_point(pieces: Iterable[Sequence[Sequence[Any]]]) -> Iterator[Readings]:
    """Each point's readings, in order of time and then of line."""
    with ExitStack() as stack:
        files = [stack.enter_context(TemporaryFile()) for _ in range(SHARES)]
        for piece in pieces:
            table = _as_table(piece)
            shares = table[:, 0] % SHARES
            for share in np.unique(shares):
                files[share].write(table[shares == share].tobytes())
        for file in files:
            file.seek(0)
            share = Readings(*np.frombuffer(file.read(), np.int64).reshape(-1, len(Readings._fields)).T)
            share = share.only(np.lexsort((share.line, share.timed, share.time, share.point)))
            starts = np.unique(share.point, return_index=True)[1].tolist()
            yield from map(share.only, map(slice, starts, [*starts[1:], None]))


def _as_table(piece: Sequence[Sequence[Any]]) -> Array:
    numbers, moments, energies, _, lines = piece
    days, instants = np.array(moments, np.int64).reshape(-1, 2).T
    timed, energy = instants != WHOLE_DAY, np.array(energies, float)  # A missing value becomes NaN.
    time, known = np.where(timed, instants, (days - EPOCH_DAY + 1) * DAY - 1), ~np.isnan(energy)
    columns = np.fromiter(map(hash, numbers), np.int64), time, timed, energy, np.array(lines)
    return np.column_stack([column[known].astype(np.int64) for column in columns])
