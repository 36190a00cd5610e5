"""Meters that stop giving actual readings, and readings that are no sign of anything."""

from datetime import date, timedelta

import pytest

from revenue.models import Finding
from revenue.services import points

DAYS = [date(2026, 1, 4) + timedelta(day) for day in range(200)]
HEAD = "service_point,timestamp,kwh,quality\n"


def rows(point, days, kwh=None, quality="A"):
    return "".join(f"{point},{day},{10 + day.day % 7 / 10 if kwh is None else kwh},{quality}\n" for day in days)


def found():
    return list(Finding.objects.values_list("point__number", "tamper_type", "start_date", "ongoing"))


@pytest.mark.parametrize(("length", "flagged"), [(27, False), (28, True), (110, True)])
def test_a_meter_that_is_silent_for_four_weeks_is_a_finding(meters, task, length, flagged):
    meters(HEAD + rows("A", DAYS[:-length]) + rows("B", DAYS))
    task(), task()
    assert found() == [("A", "silent-meter", DAYS[-length], True)] * flagged


@pytest.mark.parametrize(("kwh", "quality", "lost"), [(4, "E", 189), ("", "A", 309)])
def test_estimates_and_empty_values_are_no_actual_readings(meters, task, kwh, quality, lost):
    meters(HEAD + rows("A", DAYS[:-30]) + rows("A", DAYS[-30:], kwh, quality))
    task(end_date=DAYS[-1])
    assert found() == [("A", "silent-meter", DAYS[-30], True)]
    assert Finding.objects.get().lost_kwh == pytest.approx(lost, rel=0.05)


@pytest.mark.parametrize(("every", "hours", "flagged"), [(3, 1, True), (1, 2, True), (1, 23, False)])
def test_stray_intervals_do_not_end_a_silence_but_most_of_a_day_does(meters, task, every, hours, flagged):
    meters(HEAD + rows("A", DAYS[:-40]) + rows("B", DAYS))
    meters(HEAD + f"A,{DAYS[-40]} 01:00,0.4,A\n")
    meters(HEAD + "".join(f"A,{day} {hour + 1}:00,0.4,A\n" for day in DAYS[-40::every] for hour in range(hours)))
    task(end_date=DAYS[-1])
    assert found() == [("A", "silent-meter", DAYS[-40], True)] * flagged


def test_a_silence_that_has_ended_is_cleared_when_its_readings_come(meters, task):
    meters(HEAD + rows("A", DAYS[:-50] + DAYS[-10:]) + rows("B", DAYS))
    task()
    assert found() == [("A", "silent-meter", DAYS[-50], False)]
    meters(HEAD + rows("A", DAYS[-50:-10]))
    assert task().figures["findings_cleared"] == 1


def test_a_missing_feed_an_outage_and_a_new_or_inactive_point_are_no_silence(meters, task, company):
    fed = DAYS[:-80] + DAYS[-45:]
    meters(HEAD + rows("A", fed) + rows("NEW", DAYS[-20:]) + rows("OFF", fed[:-40]) + rows("DARK", fed[:-40]))
    meters(f"service_point,timestamp,event,end\nDARK,{DAYS[-40]},outage,{DAYS[-1]}\n")
    points.change(company.pk, "OFF", {"active": False, "inactive_since": DAYS[-40]}, "tester")
    task(end_date=DAYS[-1] + timedelta(30), baseline_end_date=DAYS[-90])
    assert found() == []
