"""The daily level of use in a peer group, which shows what the weather and the calendar did to everyone."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from revenue.rules.analysis.series import MIN_BASELINE_DAYS, Array, Series, kind_offsets, quantiles, zero_limit
from revenue.rules.evidence import Day

MIN_PEERS = 5  # Among fewer, two tampered meters would pass for the weather.
IDLE_SHARE = 0.9  # When so many use nothing, the cause is not in one meter.


class Peers(TypedDict):
    """A peer group's daily levels, as logarithms. Only differences between levels matter, so any sample will do."""

    days: list[int]
    levels: list[float]
    idle: list[int]


def peer_levels(sample: Sequence[Sequence[Day]], baseline_end: int) -> Peers | None:
    points = [Series.of(days) for days in sample]
    points = [point for point in points if np.count_nonzero(point.kwh[point.day <= baseline_end]) >= MIN_BASELINE_DAYS]
    if len(points) < MIN_PEERS:
        return None
    days = np.unique(np.concatenate([point.day for point in points]))
    logs, read = np.full((len(days), len(points)), np.nan), np.zeros(len(days))
    for column, point in enumerate(points):
        used = point.only(point.kwh > zero_limit(point.kwh[point.day <= baseline_end]))
        offsets = kind_offsets(used.only(used.day <= baseline_end))
        logs[np.searchsorted(days, used.day), column] = np.log(used.kwh) - offsets[used.kind]
        read[np.searchsorted(days, point.day)] += 1
    using = np.isfinite(logs).sum(axis=1)
    known = using > MIN_PEERS / 2
    if not known.any():
        return None
    idle = (read >= MIN_PEERS) & (read - using >= IDLE_SHARE * read)
    levels = _levels(logs[known], days[known] <= baseline_end)
    return Peers(days=days[known].tolist(), levels=levels.round(4).tolist(), idle=days[idle].tolist())


def _levels(logs: Array, learned: Array) -> Array:
    """Each day's level: the median plus its standard error, since tampering lowers the median of a small group."""
    share = 0.5 + 0.5 / np.sqrt(np.isfinite(logs).sum(axis=1))
    levels = np.zeros(len(logs))
    for _ in range(2):  # The second pass sizes fairly a point that was only there for one season.
        sizes = quantiles((logs - levels[:, None])[learned].T, 0.5) if learned.any() else 0
        levels = quantiles(logs - sizes, share)
    return np.nan_to_num(levels)


def levels_on(peers: Peers | None, days: Array) -> Array:
    return np.asarray(np.interp(days, peers["days"], peers["levels"])) if peers else np.zeros(days.shape)
