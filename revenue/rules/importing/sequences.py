"""Reviewing each service point's readings in order of time, to find bad values and files that would be misread."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from statistics import median
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revenue.rules.importing.options import option
from revenue.rules.importing.times import DAY, EPOCH_DAY, HOUR
from revenue.rules.vocabulary import HOME_KW, MICRO, WHOLE_DAY

Array = NDArray[Any]

SHARES = 64  # The points are shared among so many temporary files, and one is in memory at a time.
LARGEST_SHARE = 4 << 20  # In bytes. A larger one is shared out once more, so that memory does not grow with the file.
FEWEST = 10  # Readings that can show a pattern.
SHORTEST_PERIOD = 6  # Days between a point's readings, for them to be weekly or monthly totals.
MANY_REPLACED = 0.1  # Of a point's rows, or of the file's.
REGISTER_RISES = 20  # With at most one fall among them, for a rollover or a new meter.
SMALL_RISES = 6  # With no fall. Use seldom creeps up so for a week.
SPIKE = 20  # Times the next highest of its point's values.
SPIKE_VALUES = 3  # More different values than this may be a real load's, such as a pump that seldom runs.
PUMP_KW = 500  # Scattered values above this are no such load, however many they are.

# What meters write for a fault, wherever the decimal mark falls: all nines, or the most that 16, 24 or 32 bits hold.
ERROR_CODE = re.compile(r"(9{3,}|32767|32768|65535|16777215|2147483647|2147483648|4294967295)0*")
CODES_BEYOND = (-9 * MICRO, 9999 * MICRO)  # Between these, such digits are as likely to be a true reading.
PLACEHOLDERS = (-1 * MICRO, -9 * MICRO, -99 * MICRO)  # What exports write for no reading.

REPLACING = (
    "{count:,} of its rows replace an earlier row's value for the same service point and time, as line {line} does. "
    "It may hold several channels or meters, or lack the time of day. Export one row for each point and interval."
)
RISING = (
    "Its values only rise, as at the service point of line {line}, so they are a register's running total. "
    f"If they are, say so with {option('register')}."
)
SPARSE = (
    "The readings of the service point of line {line} have a time of day but are more than an hour apart, so no day "
    "would be complete. Export intervals of at most an hour, or give a whole day's use its date alone."
)
PERIODIC = (
    "The readings of the service point of line {line} are a week or a month apart, which is too coarse to show "
    "tampering. Export the use in each interval or day."
)


class Readings(NamedTuple):
    """The rows that have a value, by column, in order of point, time and line."""

    point: Array  # A hash of the service point's number.
    time: Array  # In seconds. A whole day's reading has the last second of its date, in UTC.
    timed: Array  # 0 for a whole day's reading.
    energy: Array
    line: Array

    def only(self, chosen: Array | slice) -> "Readings":
        return Readings(*(column[chosen] for column in self))

    def starts(self) -> Array:
        """The index of each point's first row."""
        return np.flatnonzero(np.diff(self.point, prepend=~self.point[:1]))

    def of_points_with(self, marked: Array) -> Iterator[slice]:
        """The rows of each point that has a marked row."""
        points = np.unique(self.point[marked])
        return map(slice, np.searchsorted(self.point, points), np.searchsorted(self.point, points, "right"))


class Review:
    """Finds the lines that are replaced, impossible or error codes, and the cause if the file would be misread."""

    def __init__(self, batches: Iterable[Sequence[Sequence[Any]]]) -> None:
        """Each batch has the columns that `RowParser.readings` gives."""
        self.rows = self.conflicts = self.small_rises = self.falls = 0
        self.has_close_readings = False  # Whether any point has two that are less than about a week apart.
        # By cause, a line of each point whose readings make sense only as corrections of readings that are stored.
        self.scattered: dict[str, set[int]] = {SPARSE: set(), PERIODIC: set()}
        self._causes: dict[str, int] = {}  # The causes that one point shows by itself, each with a line.
        self._examples: dict[str, int] = {}  # For each cause, a line to name if only the whole file shows it.
        self._few_gaps: list[float] = []  # In days, at points with too few rows to show billing periods alone.
        self._few_lines: list[int] = []
        marked: dict[str, list[Array]] = defaultdict(lambda: [np.zeros(0, int)])
        for readings in in_order(batches):
            finders = {"error_codes": _error_codes, "impossible": self._impossible, "replaced": self._superseded}
            for mark, find in finders.items():
                found = find(readings)
                marked[mark].append(readings.line[found])
                readings = readings.only(~found)
            if len(readings.line):
                self._look_for_registers(readings)
                self._look_at_spacing(readings)
        if _are_billing_periods(self._few_gaps):
            self.scattered[PERIODIC].update(self._few_lines)
        self._marked = {mark: np.sort(np.concatenate(lines)) for mark, lines in marked.items()}

    def marks(self, first: int, last: int) -> dict[str, list[int]]:
        """The lines from `first` to `last` that need special handling, by their field of `RawRows`."""
        return {
            mark: lines[np.searchsorted(lines, first) : np.searchsorted(lines, last, "right")].tolist()
            for mark, lines in self._marked.items()
        }

    def refusal(self, row_of: Callable[[int], int]) -> str:
        """Why the file would be misread, or "". One point may show it plainly, or many points' few rows together."""
        in_whole_file = {
            REPLACING: _are_many(self.conflicts, self.rows),
            RISING: self.small_rises >= max(SMALL_RISES, REGISTER_RISES * self.falls),
        }
        for cause, shown in in_whole_file.items():
            if shown or cause in self._causes:
                return cause.format(count=self.conflicts, line=row_of(self._causes.get(cause) or self._examples[cause]))
        return ""

    def _impossible(self, readings: Readings) -> Array:
        return _spikes(readings)

    def _superseded(self, readings: Readings) -> Array:
        """Mark the rows that a later line replaces. A row that only repeats a value is no sign of a second channel."""
        repeats = np.zeros(len(readings.line), bool)
        repeats[1:] = (np.diff(readings.point) == 0) & (np.diff(readings.time) == 0) & (np.diff(readings.timed) == 0)
        conflicting = repeats & (np.diff(readings.energy, prepend=0) != 0)
        self.rows, self.conflicts = self.rows + len(readings.line), self.conflicts + int(conflicting.sum())
        _note(self._examples, REPLACING, readings.line[conflicting])
        for rows in readings.of_points_with(conflicting):
            if _are_many(conflicting[rows].sum(), rows.stop - rows.start):
                _note(self._causes, REPLACING, readings.line[rows][conflicting[rows]])
        return np.roll(repeats, -1)

    def _look_for_registers(self, readings: Readings) -> None:
        starts, steps = readings.starts(), np.diff(readings.energy, prepend=0)
        steps[starts] = 0
        rises, falls, net, gained = (
            np.add.reduceat(each, starts) for each in (steps > 0, steps < 0, steps, steps.clip(0))
        )
        # A register steps back after each estimate that was too high, but keeps most of what it gained.
        climbs = (rises >= np.maximum(REGISTER_RISES, 4 * falls)) & (net > gained / 2)
        only_rises = climbs | (rises >= REGISTER_RISES * np.maximum(falls, 1))
        # A morning's load can rise for hours, but not all day.
        all_day = np.maximum.reduceat(readings.time, starts) - readings.time[starts] >= DAY - HOUR
        _note(self._causes, RISING, readings.line[starts][only_rises & all_day])
        _note(self._examples, RISING, readings.line[starts][rises > 0])
        # Every point may use more on a Monday than on the Sunday, but a register gains little on what it shows.
        self.small_rises += int(np.count_nonzero((steps > 0) & (steps < (readings.energy - steps) / 50)))
        self.falls += int(falls.sum())

    def _look_at_spacing(self, readings: Readings) -> None:
        starts, gaps = readings.starts(), np.diff(readings.time, prepend=0) / DAY
        gaps[starts] = np.inf
        counts, closest = np.diff(starts, append=len(gaps)), np.minimum.reduceat(gaps, starts)
        self.has_close_readings |= bool(closest.min() < SHORTEST_PERIOD)
        sparse = (counts > FEWEST) & (np.minimum.reduceat(readings.timed, starts) > 0) & (closest > HOUR / DAY)
        self.scattered[SPARSE].update(readings.line[starts][sparse].tolist())
        apart = (counts > 1) & (closest >= SHORTEST_PERIOD)
        for start, count in zip(starts[apart], counts[apart], strict=True):
            days_apart, line = gaps[start + 1 : start + count].tolist(), int(readings.line[start])
            if count < 4:
                self._few_gaps += days_apart
                self._few_lines.append(line)
            elif _are_billing_periods(days_apart):
                self.scattered[PERIODIC].add(line)


def _note(lines_by_cause: dict[str, int], cause: str, lines: Array) -> None:
    if len(lines):
        lines_by_cause[cause] = int(lines.min(initial=lines_by_cause.get(cause, lines[0])))


def _are_billing_periods(days_apart: list[float]) -> bool:
    """Whether gaps of at least SHORTEST_PERIOD are those of weekly, monthly or two-monthly readings."""
    weeks = len(days_apart) >= 3 and median(days_apart) <= 8
    return weeks or (len(days_apart) >= 2 and min(days_apart) >= 25 and median(days_apart) <= 65)


def _are_many(conflicts: int, rows: int) -> bool:
    return conflicts >= FEWEST and conflicts > MANY_REPLACED * rows


def sizes_like(energy: int) -> tuple[int, int]:
    """The least and the most of the readings that show a value like an error code to be a true reading."""
    return min(energy // 2, energy * 2), max(energy // 2, energy * 2)


def _error_codes(readings: Readings) -> Array:
    """Mark the placeholders and error codes, unless their point has other readings of about that size."""
    energy = readings.energy
    values = np.unique(energy[(energy <= CODES_BEYOND[0]) | (energy >= CODES_BEYOND[1])]).tolist()
    codes = np.isin(energy, [*PLACEHOLDERS, *(value for value in values if ERROR_CODE.fullmatch(str(abs(value))))])
    for rows in readings.of_points_with(codes):
        own, others = energy[rows], energy[rows][~codes[rows]]
        for code in np.unique(own[codes[rows]]):
            least, most = sizes_like(code)
            codes[rows][own == code] = not ((others >= least) & (others <= most)).any()
    return codes


def _spikes(readings: Readings) -> Array:
    """Mark the few values that stand far above all of their point's others, and above what a home's supply carries."""
    sizes, spikes = np.abs(readings.energy), np.zeros(len(readings.line), bool)
    kw = sizes / np.where(readings.timed, 1, 24) / MICRO
    for rows in readings.of_points_with(kw > HOME_KW):
        if rows.stop - rows.start > FEWEST:
            spikes[rows] = _spikes_of_point(sizes[rows], kw[rows])
    return spikes


def _spikes_of_point(sizes: Array, kw: Array) -> Array:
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


def in_order(batches: Iterable[Sequence[Sequence[Any]]]) -> Iterator[Readings]:
    """Sort a file's readings through temporary files. Each share has all the readings of some of the points."""
    for file in _shared_out(map(_as_table, batches), SHARES):
        parts = -(-file.tell() // LARGEST_SHARE)
        for part in _shared_out(_tables_in(file), min(parts, SHARES), by=SHARES) if parts > 1 else [file]:
            share = Readings(*np.concatenate(list(_tables_in(part))).T)
            yield share.only(np.lexsort((share.timed, share.time, share.point)))  # Rows that tie stay in line order.


def _shared_out(tables: Iterable[Array], count: int, by: int = 1) -> Iterator[IO[bytes]]:
    """Share rows among files by their points' hashes. Dividing those `by` an earlier count gives another sharing."""
    with ExitStack() as stack:
        files = [stack.enter_context(TemporaryFile()) for _ in range(count)]
        for table in tables:
            shares = table[:, 0] // by % count
            for share in np.unique(shares):
                files[share].write(table[shares == share].tobytes())
        yield from (file for file in files if file.tell())


def _tables_in(file: IO[bytes]) -> Iterator[Array]:
    file.seek(0)
    row = np.dtype((np.int64, len(Readings._fields)))
    while data := file.read(row.itemsize << 15):
        yield np.frombuffer(data, row)


def _as_table(batch: Sequence[Sequence[Any]]) -> Array:
    numbers, moments, energies, _, lines = batch
    days, instants = np.fromiter(chain.from_iterable(moments), np.int64, 2 * len(moments)).reshape(-1, 2).T
    timed, energy = instants != WHOLE_DAY, np.array(energies, float)  # A missing value becomes NaN.
    time, known = np.where(timed, instants, (days - EPOCH_DAY + 1) * DAY - 1), ~np.isnan(energy)
    columns = np.fromiter(map(hash, numbers), np.int64), time, timed, energy, np.array(lines)
    return np.column_stack([column[known].astype(np.int64) for column in columns])
