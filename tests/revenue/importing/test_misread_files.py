"""Exports that would be misread are refused with their cause, and ordinary ones are not."""

import random
from datetime import date, timedelta

import pytest

from revenue.models import Finding, Reading, StagedRows
from tests.revenue.importing.readings import batch_size, csv, kwh, rejected

DAYS = [date(2026, 1, 4) + timedelta(day) for day in range(40)]
USE = [round(random.Random(day).uniform(11, 13), 3) for day in range(40)]


def daily(form="A,{day},{kwh}", values=USE, head="service_point,timestamp,kwh"):
    return csv(*(form.format(day=day, kwh=value) for day, value in zip(DAYS, values, strict=False)), head=f"{head}\n")


TOTALS = [15000 + round(sum(USE[:day]), 1) for day in range(40)]
MONTHS = csv(*(f"A,2026-0{month}-15,{30 * USE[month]:.0f}" for month in range(1, 7)))
MISREAD = {
    "unit": (daily("A,{day},{kwh},Wh", head="service_point,timestamp,kwh,uom"), {}, "but Wh by the column"),
    "unit in XML": (
        '<r><x service_point="A" timestamp="2026-01-04" kwh="1" uom="Wh"/></r>',
        {},
        "but Wh by the column",
    ),
    "a factor": (daily("A,{day},{kwh},40", head="service_point,timestamp,kwh,factor"), {}, "multiplied"),
    "interval ends": (daily(head="service_point,End Time,kwh"), {"time_column": "End Time"}, "dates alone"),
    "two channels": (daily("A,{day},{kwh}\nA,{day},0"), {}, "40 of its rows replace"),
    "two channels, apart": (daily() + "".join(f"A,{day},0\n" for day in DAYS), {}, "as line 42 does"),
    "two channels, one day": (csv(*(f"P{n},2026-01-04,{use}" for use in (5, 0) for n in range(12))), {}, "replace"),
    "register": (daily(values=TOTALS), {}, "only rise"),
    "register that rolls over": (daily(values=[total % 15200 for total in TOTALS]), {}, "only rise"),
    "register, newest first": (csv(*daily(values=TOTALS).splitlines()[:0:-1]), {}, "only rise"),
    "registers, two days": (csv(*(f"P{n},{DAYS[d]},{TOTALS[d]}" for d in (0, 1) for n in range(12))), {}, "only rise"),
    "register, one week": (daily(values=TOTALS[:7]), {}, "only rise"),
    "register with estimates": (daily(values=[t + 20 * (n % 9 == 4) for n, t in enumerate(TOTALS)]), {}, "only rise"),
    "unit in a title": ("Usage report\nUnit:,Wh\n\n" + daily(), {}, "but Wh by a row above"),
    "unit below the headings": (daily(head="service_point,timestamp,kwh\n,,(Wh)"), {}, "but Wh by the row below"),
    "multiplier in a title": ("Meter multiplier,40\n" + daily(), {}, "names a multiplier"),
    "months": (MONTHS, {}, "a week or a month apart"),
    "three months": (csv(*MONTHS.splitlines()[1:4]), {}, "a week or a month apart"),
    "two months": (csv(*(f"{point},2026-0{n}-01,{400 - n}" for point in "AB" for n in (1, 2))), {}, "a month apart"),
    "one month, by its title": ("Monthly usage\n" + daily(values=[360]), {}, "monthly totals"),
    "one month, by its heading": ("service_point,Month,kwh\nA,2026-01-01,360\n", {"time_column": "Month"}, "totals"),
    "weeks": (csv(*daily().splitlines()[1::7]), {}, "a week or a month apart"),
    "daily at six": (daily("A,{day} 06:00,{kwh}"), {}, "more than an hour apart"),
}


@pytest.mark.parametrize("export", MISREAD)
def test_an_export_that_would_be_misread_is_refused_and_leaves_nothing(meters, export):
    batch_size(30)
    text, options, cause = MISREAD[export]
    run = meters(text, **options).run
    assert run.status == "refused"
    assert cause in run.message
    assert not (Reading.objects.exists() or StagedRows.objects.exists())


def test_harmless_columns_and_those_that_staff_name_stop_nothing(meters):
    text = daily("A,{day},{kwh},kWh,1,delivered,7", head="service_point,timestamp,kwh,unit,multiplier,channel,Kx")
    assert meters(text).run.status == "refused"
    assert meters(text, ignore_columns="other, kx").run.counts == {"imported": 40}


def test_times_headed_utc_are_not_read_in_another_zone(meters, settings):
    settings.TIME_ZONE, text = "Europe/London", "service_point,time_utc,kwh\nA,2026-07-01 10:00,1\n"
    assert 'UTC in the option "Time zone"' in meters(text, time_column="time_utc").run.message
    assert meters(text, time_column="time_utc", timezone="UTC").run.counts == {"imported": 1}


def test_times_that_a_title_puts_in_utc_are_not_read_in_another_zone(meters, settings):
    settings.TIME_ZONE = "Europe/London"
    assert 'UTC in the option "Time zone"' in meters("All times are in UTC\n" + csv("A,2026-07-01 10:00,1")).run.message


def test_titles_that_agree_with_the_columns_stop_nothing(meters):
    titles = "Report for W Smith\nUnits: kWh (kilowatt-hours)\nMultiplier: 1.0\nTotal: 0.48 MWh\nPeak 5 kW\n"
    assert meters(titles + daily()).run.counts == {"imported": 40}


def test_a_monthly_report_of_days_loads(meters):
    assert meters("Monthly usage\n" + daily()).run.counts == {"imported": 40}


def test_a_placeholder_of_minus_one_is_rejected_and_is_no_reverse_flow(meters, task):
    assert meters(daily(values=USE[:20] + [-1] * 20)).run.counts == {"imported": 20, "rejected": 20}
    assert "placeholder" in rejected(meters(csv(f"A,{DAYS[-1]},-1.0")))[0][2]
    task()
    assert not Finding.objects.filter(tamper_type="reverse-flow").exists()


@pytest.mark.parametrize(("value", "usual"), [(9999, 9500), (32768, 30000), (-1, -1.4)])
def test_a_value_like_an_error_code_is_true_at_a_meter_of_that_size(meters, value, usual):
    assert meters(daily(values=[usual, value, usual])).run.counts == {"imported": 3}
    file = meters(csv(f"A,{DAYS[3]},{value}", f"NEW,{DAYS[3]},{value}"))
    assert [each[0] for each in rejected(file)] == [3]
    assert kwh() == [usual, value, usual, value]


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.database
def test_a_row_that_changes_an_earlier_files_value_is_counted_as_replaced(meters, size):
    batch_size(size)
    meters(daily(values=[1, 2, 3, "", 5]))
    counts = meters(daily(values=[1, 7, "", 4, 8, 6]) + f"A,{DAYS[4]},9\n").run.counts
    assert counts == {"imported": 3, "replaced": 3, "missing": 1}
    assert kwh() == [1, 7, 3, 4, 9, 6]


def test_corrections_of_days_may_be_a_month_apart(meters):
    meters(daily())
    assert meters(MONTHS).run.counts == {"imported": 5, "replaced": 1}


def test_register_totals_scattered_among_the_use_are_rejected(meters):
    file = meters(daily(values=[TOTALS[day] if day % 8 == 3 else use for day, use in enumerate(USE)]))
    assert file.run.counts == {"imported": 35, "rejected": 5}


@pytest.mark.database
def test_a_few_corrections_and_any_number_of_exact_repeats_are_counted_as_replaced(meters):
    batch_size(30)
    counts = meters(daily("A,{day},{kwh}\nA,{day},{kwh}") + f"A,{DAYS[0]},9\nA,{DAYS[1]},\n").run.counts
    assert counts == {"imported": 40, "replaced": 41, "missing": 1}
    assert kwh() == [9, *USE[1:]]


def test_scattered_corrections_of_intervals_load(meters):
    meters(csv("A,2026-01-04 05:30,1"))
    assert meters(daily("A,{day} 06:00,{kwh}")).run.counts == {"imported": 40}


@pytest.mark.parametrize("value", ["4294967.295", "99999.99", "-9999", "65535", "-1", "-99.9", "7340.2", "-5000"])
def test_an_impossible_value_is_rejected_and_replaces_nothing(meters, value):
    file = meters(daily() + f"A,{DAYS[5]},{value}\n")
    assert [each[:2] for each in rejected(file)] == [(42, "kwh")]
    assert kwh() == USE


@pytest.mark.parametrize(
    "values",
    [
        [use * 1000 for use in USE],
        [0.2] * 35 + [900, 950, 700, 820, 640],
        [0] * 39 + [900],
        [use * 2000 for use in USE[:6]] + USE[6:],
    ],
)
def test_a_large_or_seldom_used_load_is_possible(meters, values):
    assert meters(daily(values=values), unit="kWh").run.counts == {"imported": 40}


def test_one_day_far_above_the_rest_does_not_cancel_a_loss(meters, task):
    use = [random.Random(day).uniform(11, 13) * (0.2 if day >= 180 else 1) for day in range(240)]
    use[220] = 500
    meters(csv(*(f"A,{DAYS[0] + timedelta(day)},{value:.3f}" for day, value in enumerate(use))))
    task()
    assert 540 < Finding.objects.get().lost_kwh < 600
