import gzip
import os
import random
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from revenue.models import Finding, Score

FIRST, START, DAYS = datetime.fromisoformat("2026-07-04T00:00Z"), date(2026, 10, 15), 150
HEAD = "service_point,timestamp,kwh\n"


def same(hour, kwh):
    return kwh


def no_nights(hour, kwh):
    return kwh * (hour >= 6)


def clipped(hour, kwh):
    return min(kwh, 0.5)


def home(before, after, *, step=0.001, until=date.max):
    """A meter's register moves in whole steps, and carries the rest over."""
    rng, total, lines = random.Random(1), 0, []
    for place in range(48 * DAYS):
        time = FIRST + timedelta(minutes=30 * place)
        kwh = rng.uniform(0.1, 0.5) * (3 if 17 <= time.hour < 21 else 1)
        earlier, total = (
            total,
            total + round((after if START <= time.date() < until else before)(time.hour, kwh) * 1000),
        )
        steps = total // round(step * 1000) - earlier // round(step * 1000)
        lines.append(f"A,{time.isoformat()},{steps * step:.3f}\n")
    return HEAD + "".join(lines)


@pytest.mark.parametrize(
    ("change", "kind", "daily_loss", "words"),
    [
        (no_nights, "intermittent-zero", 3.6, "exactly 0 for 6.0 hours a day on 47 of 47 days"),
        (clipped, "flat-or-capped", 3.3, "exactly 1.000 kW on 47 of 47 days"),
    ],
)
def test_tampering_within_the_day_is_found(meters, task, change, kind, daily_loss, words):
    meters(home(same, change))
    task()
    finding = Finding.objects.get()
    assert (finding.tamper_type, finding.start_date, finding.ongoing) == (kind, START, True)
    assert finding.lost_kwh == pytest.approx(47 * daily_loss, rel=0.2)
    assert words in finding.reason


HONEST = {
    "always zeros": lambda: home(no_nights, no_nights),
    "always one peak": lambda: home(clipped, clipped),
    "a few nights off": lambda: home(same, no_nights, until=START + timedelta(5)),
    "a new appliance": lambda: home(same, lambda hour, kwh: 3.5 if hour == 2 else kwh),
    "a coarse meter and quieter nights": lambda: home(same, lambda hour, kwh: 0.04 if hour < 6 else kwh, step=0.1),
}


@pytest.mark.parametrize("case", HONEST)
def test_honest_zeros_and_repeated_peaks_are_not_flagged(meters, task, case):
    meters(HONEST[case]())
    task()
    assert Score.objects.get().score < 50


@pytest.mark.parametrize("step", [0.01, 0.1, 1])
def test_an_empty_home_with_a_coarse_meter_has_no_sign_within_the_day(meters, task, step):
    rng = random.Random(1)
    meters(home(same, lambda hour, kwh: rng.choice([0.002, 0.06, 0.06]), step=step))
    task()
    assert Score.objects.get().score is not None
    assert not Finding.objects.filter(reason__regex="hours a day|highest interval").exists()


@pytest.mark.skipif("SLUICE_CORPORA" not in os.environ, reason="SLUICE_CORPORA is not set")
def test_real_half_hourly_homes_have_no_sign_within_the_day(meters, task):
    for path in Path(os.environ["SLUICE_CORPORA"], "meters").glob("london-half-hourly-*.csv.gz"):
        meters(HEAD + gzip.decompress(path.read_bytes()).decode().split("\n", 1)[1])
    for month in range(5, 13):
        Finding.objects.all().delete()
        task(end_date=date(2013, month, 28))
        assert Score.objects.filter(score__isnull=False).count() == 2
        assert not Finding.objects.filter(reason__regex="hours a day|highest interval").exists()
