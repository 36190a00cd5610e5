import gzip
import io
import os
import random
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
import xlwt
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from engine.nodes import work
from engine.runs import leases, lifecycle
from revenue.models import ChangedDays, ConfigChange, ImportFile, MeterEvent, Reading, ServicePoint, StagedRows
from revenue.rules.vocabulary import Quality
from revenue.services import points
from revenue.services.file_type import METER_FILES
from tests.formats.tables.saving import workbook
from tests.revenue.importing.readings import batch_size, csv, kwh, rejected, stored

LONDON = "Europe/London"


def queue(company, text):
    return METER_FILES.submit(io.BytesIO(text.encode()), "readings.csv", companies=[company], actor="tester").file


def old_workbook(rows):
    book, stream = xlwt.Workbook(), io.BytesIO()
    sheet, moment = book.add_sheet("Data"), xlwt.easyxf(num_format_str="dd/mm/yyyy hh:mm")
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell, *[moment] * isinstance(cell, datetime))
    book.save(stream)
    return stream.getvalue()


CLEAN = [["A", datetime(2024, 1, 13), 0.5], ["A", datetime(2024, 1, 13, 0, 30), 1.234]]
FORMS = {
    "csv": csv("A,2024-01-13 00:00,0.5", "A,2024-01-13T00:30:00Z, 1.2340001 "),
    "gzip": gzip.compress(csv("A,1/13/2024 12:00 AM,.5", "A,1/13/24 0:30,1234e-3").encode()),
    "german": "Zähler\n\nService Point;Timestamp;kWh\nA;13.01.2024 00:00;0,5\nA;13.01.2024 00:30;1,234\n".encode(
        "cp1252"
    ),
    "offsets": csv("A,2024-01-12 24:00,0.5", "A,2024-01-12T19:30-05:00,1.234"),
    "xml": '<r><x service_point="A" timestamp="2024-01-13T00:00:00" kwh="0.5"/><x service_point="A">'
    "<timestamp>13-Jan-24 00:30</timestamp><kwh>1.234</kwh></x></r>",
    "xls": gzip.compress(old_workbook([["service_point", "timestamp", "kwh"], *CLEAN])),
    "xlsx": workbook(Data=[["service_point", "timestamp", "kwh"], *CLEAN]),
}


@pytest.mark.parametrize("form", FORMS)
def test_readings_are_the_same_however_they_are_saved(meters, form):
    assert meters(FORMS[form]).run.counts == {"imported": 2}
    assert stored() == [("A", "2024-01-13", "13 00:00", 0.5), ("A", "2024-01-13", "13 00:30", 1.234)]
    assert ConfigChange.objects.get().point.number == "A"
    assert ChangedDays.objects.get().first == date(2024, 1, 13).toordinal()


@pytest.mark.parametrize(
    ("row", "column", "cause"),
    [
        ("A,2024-01-02,abc", "kwh", '"abc" is not a number'),
        ("A,2024-01-02,NaN", "kwh", "not a number"),
        ("A,2024-01-02,-inf", "kwh", "not a number"),
        ("A,2024-01-02,1e400", "kwh", "past the limit"),
        ("A,2024-01-02,1\0", "kwh", "control character"),
        ("A,2024-01-02,1,5", "", "more values than there are headings"),
        ("A,2024-02-30,1", "timestamp", "not a date that exists"),
        ("A,2024-01-02 24:30,1", "timestamp", "past 24:00"),
        ("A,1989-12-31,1", "timestamp", "before 1990"),
        ("A,9999-12-31 24:00,1", "timestamp", "2 days ahead"),
        ("A,45293,1", "timestamp", "spreadsheet's number"),
        ("A,,1", "timestamp", "is missing"),
        ("A,2024-03-31 01:30,1", "timestamp", "such as UTC"),
        (",2024-01-02,1", "service_point", "is missing"),
        ("1.2E+12,2024-01-02,1", "service_point", "exponent"),
    ],
)
def test_a_bad_row_is_rejected_with_its_line_and_the_rest_load(meters, row, column, cause):
    file = meters(csv("A,2024-01-01,-1e-05", row, "A,2024-01-03,2"), timezone=LONDON)
    [(line, field, message)] = rejected(file)
    assert (line, field) == (3, column)
    assert cause in message
    assert file.run.counts == {"imported": 2, "rejected": 1}
    assert kwh() == [-0.00001, 2]


def test_a_date_may_be_two_days_ahead_but_not_three(meters):
    file = meters(csv(*(f"A,{timezone.localdate() + timedelta(days)},1" for days in (2, 3))))
    assert [line for line, *_ in rejected(file)] == [3]


def test_a_correction_replaces_a_reading_but_a_missing_value_does_not(meters):
    first = meters(csv("A,2024-01-01,1", "A,2024-01-02,2", "A,2024-01-03,Null", "A,2024-01-04,", "A,2024-01-05,NA"))
    assert first.run.counts == {"imported": 2, "missing": 3}
    meters(csv("A,2024-01-01,7", "A,2024-01-01,8", "A,2024-01-01,NULL", "A,2024-01-02,", "A,2024-01-03,0"))
    assert kwh() == [8, 2, 0, None, None]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (
            ["A,01/02/2024,1", "A,01/03/2024,1"],
            {},
            "could have the day or the month first. Say which with the option",
        ),
        (["A,13/02/2024,1", "A,02/13/2024,1"], {}, "has its month first. Say which with the option"),
        (['A,2024-01-01,"1,234"'], {}, "Decimal mark"),
        (["A,2024-01-01,1", 'A,"2024'], {}, "Row 3 has a quotation mark"),
        (["A,2024-01-01,1"], {"kwh_column": "energy"}, "lack energy"),
        ([], {}, "no rows"),
    ],
)
def test_a_file_that_cannot_be_settled_is_refused_and_leaves_nothing(meters, rows, options, cause):
    batch_size(1)
    run = meters(csv(*rows), **options).run
    assert run.status == "refused"
    assert cause in run.message
    assert not any(model.objects.exists() for model in (Reading, ServicePoint, StagedRows))


def test_the_last_date_of_a_file_or_an_option_settles_the_order_of_all(meters):
    batch_size(1)
    meters(csv("A,01/02/2024,1", "A,13/02/2024,1"))
    meters(csv("B,01/02/2024,1"), date_order="mdy")
    assert [row[1] for row in stored()] == ["2024-02-01", "2024-02-13", "2024-01-02"]


@pytest.mark.parametrize(
    ("values", "meant"),
    [
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234", "0,219", "1.234,5"], [1.234, 0.219, 1234.5]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["1.234", "2.345", "0,5"], [1.234, 2.345]),
    ],
)
def test_the_decimal_mark_is_that_of_the_file(meters, values, meant):
    meters(csv(*(f'A,2024-01-0{day},"{value}"' for day, value in enumerate(values, 1))))
    assert kwh() == meant


def test_a_workbooks_number_is_not_misread_among_text_with_decimal_commas(meters):
    rows = [["A", date(2024, 1, day), value] for day, value in enumerate([1.234, "0,5", "0,25"], 1)]
    meters(workbook(Data=[["service_point", "timestamp", "kwh"], *rows]))
    assert [row[2:] for row in stored()] == [(None, 1.234), (None, 0.5), (None, 0.25)]


def test_a_time_is_in_the_stated_zone_or_else_its_points_and_its_day_is_always_its_points(meters, company):
    points.change(company.pk, "A", {"timezone": LONDON}, "tester")
    meters(csv("A,2024-07-01 23:30,1", "B,2024-07-01 23:30,1"))
    meters(csv("A,2024-07-01 23:30,2"), timezone="utc")
    assert stored() == [
        ("A", "2024-07-01", "01 22:30", 1),
        ("A", "2024-07-02", "01 23:30", 2),
        ("B", "2024-07-01", "01 23:30", 1),
    ]


@pytest.mark.parametrize("size", [1, 100])
def test_the_hour_that_repeats_is_summer_time_and_then_winter_time(meters, size):
    batch_size(size)
    times = enumerate(["01:00", "01:30", "01:00", "01:30", "02:00"])
    meters(csv(*(f"{point},27/10/2024 {time},{use}" for use, time in times for point in "AB")), timezone=LONDON)
    instants = ["27 00:00", "27 00:30", "27 01:00", "27 01:30", "27 02:00"]
    assert [row[2:] for row in stored()] == list(zip(instants, range(5), strict=True)) * 2


def test_a_file_of_midnights_is_daily_except_at_a_point_with_interval_readings(meters):
    meters(csv("A,2024-01-01 00:30,1"))
    assert "midnight" in meters(csv("A,2024-01-02 00:00,1", "B,2024-01-02 00:00,9")).notices[0]
    assert [row[2] for row in stored()] == ["01 00:30", "02 00:00", None]


def test_quality_is_a_word_or_a_letter(meters):
    rows = (f"A,2024-01-0{day},1,{flag}" for day, flag in enumerate(["", "Estimated", "s", "purple"], 1))
    file = meters(csv(*rows, head="service_point,timestamp,kwh,quality\n"))
    METER_FILES.release(file, "tester")
    work.drain()
    assert list(Reading.objects.order_by("day").values_list("quality", flat=True)) == list(Quality)
    assert rejected(file)[0][:2] == (5, "quality")


def test_an_outage_has_a_row_for_each_of_its_local_days(meters):
    rows = [
        "A,2024-07-01 22:00,Outage,2024-07-04 00:00",
        "A,2024-07-09,Cover opened,",
        "A,2024-07-09,cover_opened,",
        "A,2024-07-10,outage,2024-07-09",
        "A,2024-07-10,,",
    ]
    file = meters(csv(*rows, head="service_point,timestamp,event,end\n"), timezone=LONDON)
    events = [(date.fromordinal(each.day).day, each.type) for each in MeterEvent.objects.order_by("day")]
    assert events == [(1, "outage"), (2, "outage"), (3, "outage"), (9, "cover-opened")]
    assert [each[:2] for each in rejected(file)] == [(5, "end"), (6, "event")]


@pytest.mark.parametrize("size", [1, 100])
def test_service_points_are_added_and_changed_in_the_order_of_their_lines(meters, size):
    batch_size(size)
    rows = ["A,europe/london,yes,,Flats", "B,,,2024-03-01,", "A,,,,Houses", "A,,,,Houses", "C,Mars/Olympus,,,"]
    file = meters(csv(*rows, head="Service Point,Time Zone,Active,Inactive since,Peer group\n"))
    assert file.run.counts == {"added": 2, "changed": 1, "unchanged": 1, "rejected": 1}
    found = ServicePoint.objects.order_by("number").values_list("timezone", "active", "inactive_since", "peer_group")
    assert list(found) == [(LONDON, True, None, "Houses"), ("UTC", False, date(2024, 3, 1), "")]
    assert ConfigChange.objects.count() == 3


def test_readings_with_an_unknown_heading_are_not_taken_for_service_points(meters):
    run = meters("service_point,timestamp,use,timezone\nA,2024-01-01,1,UTC\n").run
    assert run.status == "refused"
    assert "kWh column" in run.message


@pytest.mark.parametrize("seed", range(3))
def test_neither_the_size_of_batches_nor_the_order_of_their_commits_matters(company, seed):
    chance = random.Random(seed)
    values = ["1", "2", "3", "", "x"]
    rows = [f"{point},2024-01-{day:02},{chance.choice(values)}" for point in "ABCD" for day in range(1, 31)]
    rows += [f"{row[:12]},{chance.choice(values)}" for row in chance.sample(rows, 9)]
    text = csv(*chance.sample(rows, len(rows)))

    def result(size):
        with transaction.atomic():
            batch_size(size)
            file = queue(company, text)
            work.work_one()
            taken = list(iter(lambda: leases.claim(None), None))
            chance.shuffle(taken)
            for lease in taken:
                lease.finish(lease.stage.compute(lease))
            file.run.refresh_from_db()
            found = stored(), rejected(file), file.run.counts, file.run.status, StagedRows.objects.count()
            transaction.set_rollback(True)
        return found

    assert (whole := result(200)) == result(2) == result(17)
    assert whole[3:] == ("completed", 0)


def test_a_halved_batch_stores_both_halves(company):
    file = queue(company, csv(*(f"A,2024-01-0{day},{day}" for day in range(1, 6))))
    work.work_one()
    for _ in range(leases.FAILURES_TO_HALVE):
        leases.fail(leases.claim(None).held, "An error")
    work.drain()
    assert kwh() == [1, 2, 3, 4, 5]
    assert not file.staged.exists()


def test_a_row_that_was_set_aside_can_be_discarded(company):
    batch_size(1)
    file = queue(company, csv("A,2024-01-01,1", "A,2024-01-02,2"))
    work.work_one()
    for _ in range(leases.FAILURES_TO_SET_ASIDE):
        leases.fail(leases.claim(None).held, "An error")
    work.drain()
    lifecycle.discard_set_aside(file.run, "tester")
    assert (file.run.status, file.run.counts) == ("completed", {"imported": 1, "rejected": 1})
    assert rejected(file)[0][0] == 2


def test_a_zone_that_changes_under_a_batch_is_followed(meters, company, at):
    def move(lease):
        if lease.batch.stage == "rows":
            points.change(company.pk, "A", {"timezone": LONDON}, "tester")

    with at("computed", move):
        meters(csv("A,2024-07-01T23:30Z,1"))
    assert stored() == [("A", "2024-07-02", "01 23:30", 1)]


def test_a_cancelled_import_keeps_its_counts_and_can_be_sent_again(meters, company):
    batch_size(1)
    file = queue(company, text := csv("A,2024-01-01,1", "A,2024-01-02,2"))
    work.work_one()
    work.work_one()
    lifecycle.cancel(file.run, "tester")
    assert file.run.counts == {"imported": 1, "not_imported": 1}
    assert not file.staged.exists()
    assert meters(text).run.counts == {"imported": 2}


def test_the_same_bytes_change_nothing_unless_another_file_came_between(meters):
    first = meters(text := csv("A,2024-01-01,1"))
    assert meters(text) == first
    assert ChangedDays.objects.count() == 1
    meters(csv("A,2024-01-01,2"))
    meters(text)
    assert kwh() == [1]


def test_the_command_resumes_a_queued_import_and_reports_its_rejected_rows(sluice, tmp_path):
    (path := tmp_path / "readings.csv").write_text("id,when,use\nA,2024-01-01,1\nA,2024-01-02,x\nA,2024-01-03,\n")
    arguments = ["import", str(path), "--point-column", "id", "--time-column", "when", "--kwh-column", "use"]
    assert sluice("revenue", *arguments, "--no-wait", "--json").json["status"] == "waiting"
    result = sluice("revenue", *arguments, "--json")
    assert (result.status, result.json["rows"], result.json["file"]) == (3, 3, ImportFile.objects.get().pk)
    assert result.json["counts"] == {"imported": 1, "missing": 1, "rejected": 1}
    assert [(error["line"], error["field"]) for error in result.json["errors"]] == [(3, "use")]
    assert 'line 3, "use": "x" is not a number' in sluice("revenue", *arguments).err
    assert sluice("revenue", *arguments, "--timezone", "Mars").status == 1


def test_staff_upload_a_file_and_see_its_rejected_rows(admin_client, company):
    upload = io.BytesIO(csv("A,01/02/2024,1", "A,02/02/2024,<b>").encode())
    page = admin_client.post("/admin/revenue/importfile/add/", {"file": upload, "date_order": "dmy"}).url
    work.drain()
    assert "&quot;&lt;b&gt;&quot; is not a number" in admin_client.get(page).text
    assert "1 imported, 1 rejected" in admin_client.get("/admin/revenue/importfile/?status=completed_with_errors").text


@pytest.mark.skipif("SLUICE_CORPORA" not in os.environ, reason="needs the public corpora")
@pytest.mark.parametrize(("home", "rows"), [("MAC000002", 17_520), ("MAC000003", 17_518)])
def test_the_london_half_hourly_files_load_as_they_are(meters, home, rows):
    data = Path(os.environ["SLUICE_CORPORA"], "meters", f"london-half-hourly-{home}.csv.gz").read_bytes()
    file = meters(data, point_column="LCLid", time_column="tstp", kwh_column="energy(kWh/hh)")
    assert file.run.counts == {"imported": rows}
    assert Reading.objects.values("day").distinct().count() == 365


def test_a_file_of_points_takes_few_queries_and_a_later_line_changes_an_earlier_one(meters, company):
    listed = "service_point,peer_group\n" + "".join(f"P{number},North\n" for number in range(200))
    with CaptureQueriesContext(connection) as queries:
        assert meters(listed + "P0,South\nP1,North\n").run.counts == {"added": 200, "changed": 1, "unchanged": 1}
    assert len(queries) < 200
    first, second = ServicePoint.objects.get(number="P0").changes.order_by("pk")
    assert (first.values["peer_group"], second.values) == ([None, "North"], {"peer_group": ["North", "South"]})
    assert meters(listed).run.counts == {"changed": 1, "unchanged": 199}
