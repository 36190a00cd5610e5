"""Tampering within the day, which may take too little of it to show as a drop: hours at zero, and clipped peaks."""

from collections.abc import Iterator

import numpy as np

from revenue.rules.analysis.baseline import ODD_SHARE, Shape
from revenue.rules.analysis.comparison import Comparison
from revenue.rules.analysis.patterns import ENDED_DAYS, LASTING_DAYS, ODDS, binomial_odds, ceiling
from revenue.rules.analysis.signs import Sign, during, limited
from revenue.rules.vocabulary import TamperType

LIVED_IN = 0.75  # Of the expected mean load. A lower peak is an empty home's, which may well repeat or fall to zero.
FINE = 10  # Steps of the meter. With fewer, rounding alone gives zeros and equal peaks.
EXTRA_MINUTES = 120  # At zero, beyond twice the usual.


def within_days(used: Comparison, shape: Shape | None) -> Iterator[Sign]:
    if shape:
        days = used.only(used.peak_kw >= LIVED_IN * used.expected / 24)
        yield from _zero_hours(days, shape)
        yield from _clipped_peaks(days, shape)


def _zero_hours(days: Comparison, shape: Shape) -> Iterator[Sign]:
    fine = days.expected / 24 >= FINE * shape["resolution_kw"]
    hits = np.flatnonzero(fine & (days.zero_minutes >= 2 * shape["zero_minutes"] + EXTRA_MINUTES))
    if not len(hits):
        return
    stop = hits[-1] + 1
    odds = [binomial_odds(len(hits) - skipped, stop - start, ODD_SHARE) for skipped, start in enumerate(hits)]
    hits = hits[np.argmax(odds) :]
    episode, off = days.only(slice(hits[0], stop)), days.only(hits)
    needed = ENDED_DAYS if days.size - stop > LASTING_DAYS else LASTING_DAYS
    usual = f"at most {shape['zero_minutes'] / 60:.1f}" if shape["zero_minutes"] else "none"
    reason = (
        f"The meter read exactly 0 for {off.zero_minutes.mean() / 60:.1f} hours a day on {off.size} of "
        f"{episode.size} days {during(episode.period)}, when its usual day had {usual}."
    )
    strength = limited(max(odds) / ODDS, (off.size / needed) ** 3)
    yield Sign(TamperType.INTERMITTENT_ZERO, strength, episode.period, off.lost_kwh, reason)


def _clipped_peaks(days: Comparison, shape: Shape) -> Iterator[Sign]:
    """A sign if the days' peaks keep hitting one cap. A repeated peak above the usual is only a new appliance."""
    found = ceiling(days, days.peak_kw, shape["repeats"])
    if found and FINE * shape["resolution_kw"] <= found.value < shape["peak_kw"]:
        cap, hits, episode, strength = found
        reason = (
            f"The day's highest interval was exactly {cap:,.3f} kW on {hits} of {episode.size} days "
            f"{during(episode.period)} and went no higher, when its usual peak was {shape['peak_kw']:,.3f} kW."
        )
        yield Sign(TamperType.FLAT_OR_CAPPED, strength, episode.period, episode.lost_kwh, reason)
