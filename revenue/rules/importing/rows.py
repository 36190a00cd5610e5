"""A piece of a file as readings, events or service points. It goes column by column, and parses each text once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from itertools import compress, repeat
from operator import call
from typing import Any, NamedTuple

from formats.quoting import quoted
from formats.values import Invalid, canonical_text
from revenue.rules.days import check_holidays, check_zone, local_day
from revenue.rules.importing import cells, times
from revenue.rules.importing.detection import Piece, Settled
from revenue.rules.importing.times import Calendar
from revenue.rules.vocabulary import WHOLE_DAY, EventType

LONGEST_OUTAGE_DAYS = 366
OVERFLOW = (
    "The row has more values than there are headings. Put quotation marks around a value that holds the separator, "
    "such as a decimal comma, or give each column a heading."
)
IMPOSSIBLE = "is out of all proportion to the service point's other readings. Leave it empty, or give the true use."


class Fault(NamedTuple):
    line: int
    column: str
    message: str


class Complaint(str):
    """In place of a value that could not be read."""


def _tried(parse: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return parse(*arguments)
    except Invalid as invalid:
        return Complaint(invalid)


def _remembering(parse: Callable[..., Any]) -> Callable[..., Any]:
    return lru_cache(1 << 17)(partial(_tried, parse))


@lru_cache(8)
def _moments(calendar: Calendar) -> Callable[..., Any]:
    """Kept from batch to batch, since each point has the same timestamps."""
    return _remembering(calendar.moment)


class Rows:
    def __init__(self, piece: Piece, settled: Settled) -> None:
        self.piece, self.settled = piece, settled
        self.faults = {line: Fault(line, "", OVERFLOW) for line in piece.overflowing}  # Each row's first.
        self.numbers = self._column("point", cells.point_number)

    def named_points(self) -> set[str]:
        return {number for number in set(self.numbers) if not isinstance(number, Complaint)}

    def readings(self, calendars: Mapping[str, Calendar]) -> list[list[Any]]:
        """The columns of the good rows: point number, (day, at), energy, quality and line."""
        moments = self._times(calendars)
        energies = self._column("kwh", lambda text: cells.energy(text, self.settled.mark))
        if impossible := set(self.piece.impossible):
            self._checked("kwh", [Complaint(IMPOSSIBLE) if line in impossible else None for line in self.piece.lines])
        return self._good(self.numbers, moments, energies, self._column("quality", cells.quality), self.piece.lines)

    def events(self, calendars: Mapping[str, Calendar]) -> Iterator[tuple[str, int, int, str, int]]:
        """Point number, day, at, type and line."""
        starts, types = self._times(calendars), self._column("event", cells.event_type)
        lasts = [
            None if line in self.faults else _tried(_last_day, calendars[number], start, kind, end)
            for line, number, start, kind, end in zip(
                self.piece.lines, self.numbers, starts, types, self._texts("end"), strict=True
            )
        ]
        good = self._good(self.numbers, starts, self._checked("end", lasts), types, self.piece.lines)
        for number, (first, at), last, kind, line in zip(*good, strict=True):
            yield from ((number, day, at, kind, line) for day in range(first, last + 1))

    def points(self) -> list[tuple[str, dict[str, Any]]]:
        """An empty cell clears its field, except for those that a point must have."""
        parsers: dict[str, tuple[Callable[[str], Any], object]] = {
            "timezone": (check_zone, ...),
            "active": (cells.is_active, ...),
            "inactive_since": (self._date, None),
            "peer_group": (partial(canonical_text, longest=100), ""),
            "holidays": (check_holidays, ""),
        }
        fields = [field for field in parsers if field in self.piece.cells]
        columns = [self._column(field, partial(_unless_missing, *parsers[field])) for field in fields]
        listed = []
        for number, *values in zip(*self._good(self.numbers, *columns), strict=True):
            given = {field: value for field, value in zip(fields, values, strict=True) if value is not ...}
            listed.append((number, {"active": False} | given if given.get("inactive_since") else given))
        return listed

    def _date(self, text: str) -> date:
        return date.fromordinal(times.day_of(times.split(text)[0], self.settled.order))

    def _texts(self, field: str) -> list[str]:
        return self.piece.cells.get(field) or [""] * len(self.piece.lines)

    def _column(self, field: str, parse: Callable[[str], Any]) -> list[Any]:
        return self._checked(field, list(map(_remembering(parse), self._texts(field))))

    def _times(self, calendars: Mapping[str, Calendar]) -> list[Any]:
        shared = {calendar: _moments(calendar) for calendar in set(calendars.values())}
        by_number = {number: shared[calendar] for number, calendar in calendars.items()}
        readers, texts = list(map(by_number.get, self.numbers, repeat(str))), self._texts("time")
        moments: list[Any] = list(map(call, readers, texts))
        if repeated := set(self.piece.repeated) - self.faults.keys():
            for place in compress(range(len(texts)), map(repeated.__contains__, self.piece.lines)):
                moments[place] = _tried(calendars[self.numbers[place]].moment, texts[place], True)
        return self._checked("time", moments)

    def _checked(self, field: str, values: list[Any]) -> list[Any]:
        if Complaint in set(map(type, values)):
            for line, text, value in zip(self.piece.lines, self._texts(field), values, strict=True):
                if isinstance(value, Complaint) and line not in self.faults:
                    message = f"{quoted(text) if text else 'The value'} {value}"
                    self.faults[line] = Fault(line, self.settled.headings[field], message)
        return values

    def _good(self, *columns: Sequence[Any]) -> list[list[Any]]:
        kept = [line not in self.faults for line in self.piece.lines]
        return [list(compress(column, kept)) for column in columns]


def _unless_missing(parse: Callable[[str], Any], blank: object, text: str) -> Any:
    return blank if cells.is_missing(text) else parse(text)


def _last_day(calendar: Calendar, start: tuple[int, int], kind: str, end: str) -> int:
    """An outage that ends at midnight has no part in the day that then begins."""
    if kind != EventType.OUTAGE or cells.is_missing(end):
        return start[0]
    day, at = calendar.moment(end, repeated=True)
    if day < start[0] or WHOLE_DAY < at < start[1]:
        raise Invalid("is before the outage's start. Correct one of them.")
    if day - start[0] > LONGEST_OUTAGE_DAYS:
        raise Invalid(f"is more than {LONGEST_OUTAGE_DAYS} days after the outage's start, which is the limit.")
    return day if at == WHOLE_DAY else max(start[0], local_day(calendar.point_zone, at - 1))
