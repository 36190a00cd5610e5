"""A point's judged days, beside what was expected of them."""

from typing import NamedTuple, Self

from revenue.rules.analysis.series import Array
from revenue.rules.evidence import Period


class Comparison(NamedTuple):
    day: Array
    kwh: Array
    kind: Array
    zero_minutes: Array
    peak_kw: Array
    expected: Array
    expected_log: Array
    moved: Array

    def only(self, chosen: Array | slice) -> Self:
        return type(self)(*(column[chosen] for column in self))

    @property
    def size(self) -> int:
        return len(self.day)

    @property
    def period(self) -> Period:
        return Period(int(self.day[0]), int(self.day[-1]))

    @property
    def lost_kwh(self) -> float:
        return float(self.expected.sum() - self.kwh.sum())
