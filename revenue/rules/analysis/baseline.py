"""Learning a service point's usual use from its own history.

Nothing learned is relative to peers, since the peers may have changed by the time that the baseline is used.
"""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from revenue.rules.analysis.peers import Peers
from revenue.rules.analysis.series import (
    MIN_BASELINE_DAYS,
    Array,
    Series,
    kind_offsets,
    median,
    roughness,
    runs,
    zero_limit,
)
from revenue.rules.evidence import Day
from revenue.rules.vocabulary import MICRO, DayKind

FLOOR_SHARE = 0.02  # A week in a year, so the floor is that of the home when it is empty.
ODD_SHARE = 0.05


class Shape(TypedDict):
    """What is usual within a point's days, from its interval readings."""

    zero_minutes: int  # The most minutes at zero in a day, leaving out ODD_SHARE of days.
    peak_kw: float  # The median day's.
    repeats: float  # Like `Baseline.repeats`, but of the days' peaks.
    resolution_kw: float  # Every peak was a multiple of it.


class Baseline(TypedDict):
    """A point's usual use. Levels, offsets and roughness are logarithms, taken over the days with use."""

    weeks: list[int]  # The middle day of each week.
    levels: list[float]  # For each week.
    offsets: list[float]  # For each kind of day.
    roughness: float
    uplift: float  # A mean day over a geometric mean day, within a week.
    floor: float
    zero_limit: float
    zero_shares: list[float]  # For each kind of day.
    zero_runs: float  # For each open day.
    longest_zero_run: int
    repeats: float  # The largest share that one value has had of four weeks' worth of like days.
    shape: Shape | None  # None with too few days of intervals.


def learn(days: Sequence[Day], peers: Peers | None, end: int) -> Baseline | None:
    series = Series.of(days)
    series = series.only((series.day <= end) & ~np.isin(series.day, peers["idle"] if peers else []))
    if len(series.day) < MIN_BASELINE_DAYS:
        return None
    limit = zero_limit(series.kwh)
    zero = series.kwh <= limit
    used, shares = series.only(~zero), _zero_shares(series.kind, zero)
    counted = zero[is_open(shares, series.kind)]
    starts, stops = runs(counted)
    offsets = kind_offsets(used) if len(used.day) else np.zeros(len(DayKind))
    logs = np.log(used.kwh) - offsets[used.kind]
    _, week, sizes = np.unique((used.day - end - 1) // 7, return_inverse=True, return_counts=True)
    levels = np.bincount(week, logs) / sizes
    return Baseline(
        weeks=(np.bincount(week, used.day) / sizes).round().astype(int).tolist(),
        levels=levels.round(4).tolist(),
        offsets=offsets.round(4).tolist(),
        roughness=round(roughness(logs), 4),
        uplift=round(float(np.exp(logs - levels[week]).mean()), 4) if len(logs) else 1.0,
        floor=float(np.sort(used.kwh)[int(FLOOR_SHARE * len(logs))]) if len(logs) else 0.0,
        zero_limit=limit,
        zero_shares=shares,
        zero_runs=round(len(starts) / max(len(counted), 1), 4),
        longest_zero_run=int((stops - starts).max(initial=0)),
        repeats=round(_repeats(used), 4),
        shape=_shape(used.only(used.peak_kw > 0)),
    )


def _shape(days: Series) -> Shape | None:
    if len(days.day) < MIN_BASELINE_DAYS:
        return None
    return Shape(
        zero_minutes=int(np.sort(days.zero_minutes)[int((1 - ODD_SHARE) * len(days.day))]),
        peak_kw=median(days.peak_kw),
        repeats=round(_repeats(days._replace(kwh=days.peak_kw)), 4),
        # To a tenth of a watt, since exports often carry the noise of single precision.
        resolution_kw=int(np.gcd.reduce((days.peak_kw * MICRO / 100).round().astype(int))) * 100 / MICRO,
    )


def is_open(zero_shares: list[float], kinds: Array) -> Array:
    """Which days usually have use. A zero means nothing on a kind of day that mostly has none, as a shop's weekend."""
    return np.asarray(np.array(zero_shares)[kinds] < 0.5)


def _zero_shares(kinds: Array, zero: Array) -> list[float]:
    shares: list[float] = []
    for kind in DayKind:
        own = zero[kinds == kind]
        shares.append(round(float(own.mean()), 4) if len(own) else max(shares, default=0.0))
    return shares


def _repeats(used: Series) -> float:
    alike = used.kwh[used.kind == np.bincount(used.kind, minlength=1).argmax()]
    if not len(alike):
        return 1.0
    size = min(len(alike), 20)
    blocks = np.concatenate([alike[: len(alike) // size * size], alike[-size:]]).reshape(-1, size)
    return float((blocks[:, :, None] == blocks[:, None, :]).sum(axis=2).max() / size)
