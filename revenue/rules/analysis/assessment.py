"""One point's score and signals, from all the signs."""

from collections.abc import Sequence

import numpy as np

from revenue.rules.analysis.baseline import Baseline
from revenue.rules.analysis.drops import drops
from revenue.rules.analysis.expectation import expect
from revenue.rules.analysis.facts import inactive_use, meter_event, reverse_flow, silent, with_unrecorded_use
from revenue.rules.analysis.patterns import ceilings, within_days, zeros
from revenue.rules.analysis.peers import Peers
from revenue.rules.analysis.series import Comparison, Series
from revenue.rules.analysis.signs import Sign, score
from revenue.rules.evidence import Assessment, Day, Facts, Period
from revenue.rules.vocabulary import TamperType

MIN_JUDGED_DAYS = 7  # One of each day of the week.
SPIKE = 50  # Times the expected use. Such a day is a fault in the data, and must not cancel months of loss.


def assess(
    baseline: Baseline | None, days: Sequence[Day], peers: Peers | None, period: Period, facts: Facts
) -> Assessment:
    series = Series.of(days)
    within = (series.day >= period.first) & (series.day <= period.last)
    inactive = series.day >= (facts.inactive_since or np.inf)
    expected: list[float | None] = [0.0 if off else None for off in inactive.tolist()]
    low, enough = None, int((within & inactive).sum()) >= MIN_JUDGED_DAYS
    reverse = next(reverse_flow(facts.reverse_flows, period), None)
    if baseline:
        expectation = expect(baseline, peers, series.day, series.kind)
        expected = np.where(inactive, 0, expectation.kwh).round(3).tolist()
        if np.count_nonzero(within & ~inactive) >= MIN_JUDGED_DAYS:
            compared = Comparison(*series, expectation.kwh, expectation.logs, expectation.moved)
            credible = (expectation.kwh > 0) & (series.kwh < SPIKE * expectation.kwh)
            judged = compared.only(within & ~inactive & credible)
            if reverse:
                backwards = np.isin(judged.day, [day for day, kwh in facts.reverse_flows if kwh])
                backwards &= judged.kwh <= baseline["zero_limit"]
                reverse, judged = with_unrecorded_use(reverse, judged.only(backwards)), judged.only(~backwards)
            low, enough = _low_use(judged, baseline, expectation.drift), True
    signs = [sign for sign in (low, reverse) if sign]
    signs += meter_event(facts.covers_opened, period, low)
    signs += silent(facts.silences, period, baseline, peers)
    if facts.inactive_since:
        signs += inactive_use(series.only(within & inactive), facts.inactive_since if facts.inactive_dated else None)
    signs.sort(key=lambda sign: -sign.strength)
    signals = [sign.signal() for sign in signs if sign.flagged]
    return Assessment(score(signs[0].strength if signs else 0) if enough or signals else None, signals, expected)


def _low_use(judged: Comparison, baseline: Baseline, drift: float) -> Sign | None:
    """The strongest sign of low use. A cap is also a drop, so a pattern that explains most of a drop names the sign."""
    used = judged.only(judged.kwh > baseline["zero_limit"])
    patterns = [*zeros(judged, baseline), *ceilings(used, baseline), *within_days(used, baseline["shape"])]
    best = max([*patterns, *drops(used, baseline, drift)], key=lambda sign: sign.strength, default=None)
    if best and best.type is TamperType.SUSTAINED_DROP:
        for pattern in patterns:
            if pattern.flagged and pattern.lost_kwh > best.lost_kwh / 2:
                return pattern._replace(strength=best.strength)
    return best
