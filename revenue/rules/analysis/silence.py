"""A meter that sends nothing, or only estimates and stray intervals. Such days are never judged for low use."""

from collections.abc import Iterator, Sequence

import numpy as np

from revenue.rules.analysis.baseline import Baseline
from revenue.rules.analysis.expectation import expect
from revenue.rules.analysis.peers import Peers
from revenue.rules.analysis.signs import Sign, during, energy
from revenue.rules.evidence import SILENT_DAYS, Period, Silence
from revenue.rules.vocabulary import DayKind, TamperType

SATURDAY, SUNDAY = 6, 0  # A day's number, modulo 7.


def silent(
    silences: Sequence[Silence], period: Period, baseline: Baseline | None, peers: Peers | None
) -> Iterator[Sign]:
    """A sign for the latest silence that is long enough and reaches into the period."""
    long = [each for each in silences if len(each.days) >= SILENT_DAYS and each.days[-1] >= period.first]
    if not long:
        return
    days, estimated = np.array(long[-1].days), long[-1].estimated_kwh
    span, lost = Period(int(days[0]), int(days[-1])), 0.0
    reason = f"The meter gave no day of actual readings {during(span)}."
    if estimated:
        reason += f" Its estimates and stray readings add up to {energy(estimated)}."
    if baseline:
        kinds = np.where(np.isin(days % 7, (SATURDAY, SUNDAY)), DayKind.WEEKEND, DayKind.WEEKDAY)
        expected = float(expect(baseline, peers, days, kinds).kwh.sum())
        lost, reason = expected - estimated, f"{reason} Like days would have used {energy(expected)}."
    # Under 2 however long it lasts, since a failed radio is likelier than theft.
    yield Sign(TamperType.SILENT_METER, 2 - SILENT_DAYS / len(days), span, lost, reason)
