"""Each form in which meter systems export readings is stored as the plain form is."""

import gzip
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from revenue.models import Reading
from tests.formats.tables.saving import workbook
from tests.revenue.importing.readings import batch_size, csv, kwh, rejected, stored

START, HOUR, CHICAGO = datetime(2026, 1, 4), timedelta(hours=1), "America/Chicago"
USE = [(START + hour * HOUR, (hour * 37 % 50 + 100) / 1000) for hour in range(48)]
PLAIN = [("A", f"{at:%F}", f"{at:%d %H:%M}", use) for at, use in USE]


def long(head, form):
    rows = (form.format(at=at, end=at + HOUR, he=at.hour + 1, kwh=use, wh=round(use * 1000)) for at, use in USE)
    return csv(*rows, head=f"{head}\n")


def wide(headings, days=None, before="", values=""):
    days = days or {f"{USE[at][0]:%F}": [use for _, use in USE[at : at + 24]] for at in (0, 24)}
    rows = (f"A,{day},{values}{','.join(map(str, use))}" for day, use in days.items())
    return csv(*rows, head=f"service_point,date,{before}{','.join(headings)}\n")


HOURS, NUMBERS = [f"{hour:02}:00" for hour in range(25)], [f"HE{hour}" for hour in range(1, 26)]
FORMS = {
    "date and time": (long("service_point,Date,Time,kwh", "A,{at:%F},{at:%H:%M},{kwh}"), {"time_column": "Date"}),
    "date and time, unnamed": (long("service_point,Time,Date,kwh", "A,{at:%I:%M %p},{at:%F} 00:00:00,{kwh}"), {}),
    "date and range": (long("service_point,date,time,kwh", "A,{at:%F},{at:%H:%M}-{end:%H:%M},{kwh}"), {}),
    "date and HHMM": (long("service_point,date,zeit,kwh", "A,{at:%F},{at:%H%M},{kwh}"), {"clock_column": "zeit"}),
    "date and HHMM as a number": (
        long("service_point,date,time,kwh", "A,{at:%F},{at.hour}00,{kwh}").replace(",000,", ",0,"),
        {},
    ),
    "dates and times of start and end": (
        long("service_point,Start Date,Start Time,End Date,End Time,kwh", "A,{at:%F,%H:%M},{end:%F,%H:%M},{kwh}"),
        {},
    ),
    "date and hour ending": (long("service_point,date,Hour Ending,kwh", "A,{at:%F},{he},{kwh}"), {}),
    "up to 24:00": (long("service_point,timestamp,kwh", "A,{at:%F} {he:02}:00,{kwh}"), {}),
    "ends, one meter": (long("timestamp,kwh", "{end},{kwh}"), {"point": "A", "interval_ending": True}),
    "ends by heading": (long("service_point,End Time,kwh", "A,{end},{kwh}"), {"time_column": "End Time"}),
    "ends as last seconds": (long("timestamp,kwh", "{at:%F %H}:59:59,{kwh}"), {"point": "A", "interval_ending": True}),
    "a portal's download": (
        long("TYPE,DATE,START TIME,END TIME,USAGE,UNITS", "Electric usage,{at:%F},{at:%H:%M},{at:%H}:59,{kwh},kWh"),
        {"point": "A"},
    ),
    "Wh by column": (long("service_point,timestamp,value,uom", "A,{at},{wh},Wh"), {"kwh_column": "value"}),
    "Wh by heading": (long("service_point,timestamp,Usage (Wh)", "A,{at},{wh}"), {}),
    "Wh by option": (long("service_point,timestamp,kwh", "A,{at},{wh}"), {"unit": "Wh"}),
    "Wh by title": ("Unit:,Wh\n" + long("service_point,timestamp,use", "A,{at},{wh}"), {"kwh_column": "use"}),
    "Wh by a row": (long("service_point,timestamp,use\n,,(Wh)", "A,{at},{wh}"), {"kwh_column": "use"}),
    "MWh": (long("service_point,timestamp,MWh", "A,{at},0.000{wh}"), {}),
    "channels by row": (
        long("service_point,timestamp,kwh,channel", "A,{at},0.5,received\nA,{at},{kwh},delivered\nA,{at},7,kVARh"),
        {},
    ),
    "channels by unit": (long("service_point,timestamp,value,unit", "A,{at},{wh},Wh\nA,{at},7,kVARh"), {}),
    "channels by code": (
        long("service_point,timestamp,kwh,ch", "A,{at},{kwh},7\nA,{at},0,8\nA,{at},3,9"),
        {"delivered_channels": "7", "received_channels": "8", "other_channels": "5, 9"},
    ),
    "channels by column": (long("service_point,timestamp,kWh Received,kWh Delivered,kVARh", "A,{at},1,{kwh},3"), {}),
    "channels and their net": (long("service_point,timestamp,KWH_NET,KWH_DEL,KWH_REC", "A,{at},-0.9,{kwh},1"), {}),
    "wide by start": (wide(HOURS[:24]), {}),
    "wide, last hour first": (
        wide(HOURS[23::-1], {f"{USE[at][0]:%F}": [use for _, use in USE[at : at + 24]][::-1] for at in (0, 24)}),
        {},
    ),
    "wide by end": (wide(HOURS[1:]), {}),
    "wide up to midnight": (wide([*HOURS[1:24], "00:00"]), {"interval_ending": True}),
    "wide by hour ending": (wide(NUMBERS), {}),
    "wide by number, with a total": (wide(map(str, range(24)), before="Total,", values="3.1,"), {}),
    "wide by range": (wide(f"{HOURS[hour]} - {HOURS[hour + 1]}" for hour in range(24)), {}),
    "wide by HHMM": (wide(f"kwh_{hour:02}00" for hour in range(1, 25)), {}),
    "wide workbook": (
        workbook(
            Data=[
                ["service_point", "date", *map(time, range(24))],
                *(["A", USE[at][0].date(), *(use for _, use in USE[at : at + 24])] for at in (0, 24)),
            ]
        ),
        {},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_readings(meters, form):
    batch_size(31)
    text, options = FORMS[form]
    run = meters(text, **options).run
    assert (run.status, run.message) == ("completed", "")
    assert stored() == PLAIN
    assert run.counts.keys() <= {"imported", "left_out"}


@pytest.mark.parametrize("count", [48, 96])
def test_a_wide_file_may_have_shorter_intervals(meters, count):
    meters(wide((f"Wh {n + 1}" for n in range(count)), {"2026-01-04": [n % 7 for n in range(count)]}))
    assert [row[2:] for row in stored()] == [
        (f"{START + n * 24 * HOUR / count:%d %H:%M}", n % 7 / 1000) for n in range(count)
    ]


def hours_from_midnight(day):
    midnight = datetime.combine(date.fromisoformat(day), time(), ZoneInfo(CHICAGO)).astimezone(UTC).timestamp()
    return [(at - midnight) / 3600 for at in Reading.objects.order_by("at").values_list("at", flat=True)]


SPRING, FALL, DAY = "2026-03-08", "2026-11-01", [hour * 7 % 25 + 1.5 for hour in range(25)]


@pytest.mark.parametrize(
    ("day", "headings", "values", "length"),
    [
        (SPRING, HOURS[:24], [*DAY[:2], "", *DAY[2:23]], 23),
        (SPRING, HOURS[:24], [*DAY[:2], 0, *DAY[2:23]], 23),
        (SPRING, NUMBERS, [*DAY[:23], "", ""], 23),
        (SPRING, HOURS[1:], [DAY[0], "", *DAY[1:23]], 23),
        (FALL, NUMBERS, DAY, 25),
        (FALL, [*HOURS[:2], *HOURS[1:24]], DAY, 25),
        (FALL, [*NUMBERS[:24], "HE2 DST"], [*DAY[:2], *DAY[3:], DAY[2]], 25),
    ],
)
def test_a_wide_day_with_a_clock_change_has_all_its_hours(meters, day, headings, values, length):
    assert meters(wide(headings, {day: values}), timezone=CHICAGO).run.counts == {"imported": length}
    assert (hours_from_midnight(day), kwh()) == (list(range(length)), DAY[:length])


@pytest.mark.parametrize(
    ("day", "ends"),
    [
        (SPRING, [1, *range(3, 25)]),
        (SPRING, [1, 2, *range(4, 25)]),
        (FALL, [1, *range(1, 25)]),
        (FALL, [1, 2, *range(2, 25)]),
    ],
)
def test_the_end_at_a_clock_change_may_be_by_the_old_clock_or_the_new(meters, day, ends):
    rows = (f"A,{day} {end:02}:00,{use}" for end, use in zip(ends, DAY, strict=False))
    meters(csv(*rows), timezone=CHICAGO, interval_ending=True)
    assert (hours_from_midnight(day), kwh()) == (list(range(len(ends))), DAY[: len(ends)])


def test_a_wide_files_rejections_name_the_row_and_the_column(meters):
    days = {"2026-01-04": [1, "x", *DAY[:23]], "2026-02-30": DAY, SPRING: [*DAY[:24], ""]}
    file = meters(wide(NUMBERS, days), timezone=CHICAGO)
    assert [each[:2] for each in rejected(file)] == [(2, "HE2"), (2, "HE25"), (3, "date"), (4, "HE3")]
    assert file.run.counts == {"imported": 46, "rejected": 4}


def test_an_end_is_moved_back_by_its_own_points_interval_even_in_a_correction(meters):
    rows = ["A,2026-01-04 00:15,1", "A,2026-01-04 00:30,2", "B,2026-01-04 01:00,3", "B,2026-01-04 02:00,1"]
    meters(csv(*rows), interval_ending=True)
    meters(csv("A,2026-01-04 00:30,5"), interval_ending=True)
    assert [row[2:] for row in stored()] == [("04 00:00", 1), ("04 00:15", 5), ("04 00:00", 3), ("04 01:00", 1)]


@pytest.mark.parametrize(
    ("stamp", "ending"),
    [("04 23:59:59", False), ("04 23:59", True), ("04 24:00", True), ("05 00:00", True), ("04", True)],
)
def test_a_days_value_may_be_stamped_at_its_end(meters, stamp, ending):
    meters(csv(f"A,2026-01-{stamp},12"), interval_ending=ending)
    assert stored() == [("A", "2026-01-04", None, 12)]


def test_the_rows_of_other_channels_are_counted(meters):
    channels = {"E1": [2, 0, 0], "B1": [1.5, 3, 0, 4], "Q1": [5]}
    rows = (f"A,2026-01-04 1{hour}:00,{use},{name}" for name, day in channels.items() for hour, use in enumerate(day))
    file = meters(csv(*rows, head="service_point,timestamp,kwh,channel\n"))
    assert (kwh(), file.run.counts) == ([2, 0, 0], {"imported": 7, "left_out": 1})
    assert '"Q1" (1)' in file.notices[0]


def test_each_row_may_have_its_own_unit(meters):
    meters(csv("A,2026-01-04,500,Wh", "B,2026-01-04,0.002,MWh", head="service_point,timestamp,value,unit\n"))
    assert kwh() == [0.5, 2]


MONTHLY = csv(*(f"P{n},2026-01-31,{300 + 7.5 * n}" for n in range(5)))
REFUSED = {
    "option against column": (FORMS["Wh by column"][0], {"unit": "kWh"}, 'kWh by the option "Unit", but Wh by the col'),
    "option against heading": (FORMS["Wh by heading"][0], {"unit": "MWh"}, "but Wh by the heading"),
    "unlabelled Wh": (FORMS["Wh by option"][0], {}, "may be Wh"),
    "power": (long("service_point,timestamp,kW", "A,{at},{kwh}"), {"kwh_column": "kW"}, "unit that is not read"),
    "scaled unit": (long("service_point,timestamp,value,uom", "A,{at},{wh},0.1 kWh"), {}, "no unit that is known"),
    "unknown channel": (FORMS["channels by code"][0], {}, "what that channel measures"),
    "nothing delivered": (long("service_point,timestamp,kwh,channel", "A,{at},1,Q1"), {}, "no energy delivered"),
    "another point": (csv("B,2026-01-04,1"), {"point": "A"}, 'rows of the service point "B"'),
    "no point": (FORMS["ends, one meter"][0], {}, 'the option "Service point"'),
    "starts as ends": (wide(HOURS[:24]), {"interval_ending": True}, "headed by their starts"),
    "an end alone": (csv("A,2026-01-04 10:00,1"), {"interval_ending": True}, "how long"),
    "one month": (MONTHLY, {}, "too coarse"),
    "NEM12": (gzip.compress(b"100,NEM12,202601050000,A,B\n200,NMI1,E1,1,E1,N1,1,kWh,30,\n900\n"), {}, "NEM12"),
    "Green Button": ('<feed xmlns:espi="http://naesb.org/espi"><entry/></feed>', {}, "Green Button"),
}


@pytest.mark.parametrize("export", REFUSED)
def test_what_is_ambiguous_or_not_read_is_refused_in_the_words_of_the_pages(meters, export):
    text, options, cause = REFUSED[export]
    run = meters(text, **options).run
    assert (run.status, cause in run.message, "--" in run.message) == ("refused", True, False), run.message


@pytest.mark.database
def test_large_values_pass_once_their_unit_is_stated_or_the_stored_readings_are_as_large(meters):
    text = FORMS["Wh by option"][0]
    assert meters(text, unit="kWh").run.counts == {"imported": 48}
    assert meters(text.replace("2026-01", "2026-02")).run.counts == {"imported": 48}
    meters(MONTHLY + MONTHLY.split("\n", 1)[1].replace("01-31", "01-30"))
    assert meters(MONTHLY.replace("01-31", "02-01")).run.counts == {"imported": 5}


def test_a_command_names_an_option_as_it_is_typed(sluice, tmp_path):
    (path := tmp_path / "readings.csv").write_text(FORMS["Wh by option"][0])
    assert "Say which they are with --unit." in sluice("revenue", "import", str(path)).err


def test_a_time_of_day_that_lost_its_leading_zeros_is_still_that_time(meters):
    meters(csv(*(f"A,2026-01-04,{clock},1" for clock in (0, 30, 100)), head="service_point,date,time,kwh\n"))
    assert [row[2] for row in stored()] == ["04 00:00", "04 00:30", "04 01:00"]


def test_a_net_column_is_no_excuse_for_energy_received_that_is_not_read(meters):
    assert "Net kWh" in meters(long("service_point,timestamp,kwh,Net kWh", "A,{at},{kwh},-1")).run.message


@pytest.mark.parametrize(
    ("head", "contents"), [("Date,Event", "events"), ("Effective Date,Event Type", "events"), ("Date,Type", "")]
)
def test_a_plain_date_is_an_events_only_beside_a_heading_that_says_event(meters, head, contents):
    assert meters(f"service_point,{head}\nA,2026-01-04,Move In\n").contents == contents


def test_an_event_log_may_have_a_code_beside_each_name_and_has_no_unit(meters):
    file = meters("service_point,Event Date,Event Code,Event Description\nA,2026-01-04,1043,Power Outage\n", unit="Wh")
    assert (file.run.counts, "Wh" in " ".join(file.notices)) == ({"imported": 1}, False)
