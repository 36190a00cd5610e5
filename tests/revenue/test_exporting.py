"""The export's stages, as a kind of run of their own, over findings that are written directly."""

import random
from datetime import date

import pytest

from engine.errors import Refused
from engine.files import storage
from engine.models import Batch, Run, StoredFile
from engine.nodes import work
from engine.runs import kinds, lifecycle
from formats.tables import writer
from revenue.models import Finding, ReportView, Score, ServicePoint, TaskRun
from revenue.rules.reports import COLUMNS
from revenue.services.reporting import exporting, views
from tests.formats.tables.written import TYPES, read

END = date(2026, 11, 30)


class ExportOnly(kinds.Kind):
    name = label = "export only"
    stages = exporting.STAGES

    def abandon(self, run):
        exporting.forget(run.revenue_task)
        return {}


@pytest.fixture
def start(company, monkeypatch):
    monkeypatch.setitem(kinds._kinds, ExportOnly.name, ExportOnly())

    def start(view="findings", **parameters):
        parameters = {"subtask": "export", "end_date": END, "view": views.named(company, view), **parameters}
        with lifecycle.starting(ExportOnly(), company, company, "Export", "tester") as run:
            return TaskRun.objects.create(run=run, company=company, **parameters)

    return start


@pytest.fixture
def export(start):
    def export(*view, **parameters):
        task = start(*view, **parameters)
        work.drain()
        return TaskRun.objects.get(pk=task.pk)

    return export


@pytest.fixture
def point(company):
    return lambda number: ServicePoint.objects.get_or_create(company=company, number=number, timezone="UTC")[0]


@pytest.fixture
def finding(point, start):
    run = start(subtask="etl").run

    def finding(number, score=90, **values):
        usual = {"tamper_type": "sustained-drop", "start_date": date(2026, 9, 1), "last_date": END, "lost_kwh": 12.5}
        usual |= {"ongoing": True, "reason": "Use fell.", "plot": []}
        at = point(number)
        return Finding.objects.create(company=at.company, point=at, score=score, run=run, **usual | values)

    return finding


@pytest.fixture
def many(finding):
    """Rows of very uneven length, which compress badly."""
    rng = random.Random(1)
    for number in range(150):
        finding(f"P{number:03}", 100 - number / 10, reason=rng.randbytes(5 if number < 110 else 400).hex())
    return [f"P{number:03}" for number in range(150)]


def contents(task):
    return [storage.open_stored(chunk.stored).read() for chunk in task.chunks.all()]


def rows(task):
    return [row for data in contents(task) for row in read(task.file_type, data)[1:]]


def numbers(task):
    return [row[0] for row in rows(task)]


def test_scores_has_every_point_in_code_point_order(export, finding, point):
    for number, score in [("b", 97.25), ("Z", 3), ("a", None), ("-1", 80)]:
        Score.objects.create(point=point(number), score=score, end_date=END)
    point("007")
    finding("b", 60, tamper_type="meter-event", lost_kwh=1)
    finding("b", 97.25)
    finding("-1", status="dismissed")
    finding("Z", current=False)
    assert contents(export("scores")) == [
        b"service_point,score,flagged,tamper_type,lost_kwh\r\n'-1,80.000000,no,,0\r\n007,,no,,0\r\n"
        b"Z,3.000000,no,,0\r\na,,no,,0\r\nb,97.250000,yes,sustained-drop,12.5\r\n"
    ]
    assert rows(export("scores", tamper_type="meter-event")) == [["b", "97.250000", "yes", "meter-event", "1"]]
    assert numbers(export("scores", points="a\nZ")) == ["Z", "a"]


def test_findings_are_the_open_ones_of_the_years_with_the_highest_score_first(export, finding):
    finding("a", 70)
    finding("B", 70, status="confirmed", tamper_type="zero-use")
    finding("edge", 99, start_date=date(2025, 1, 1), last_date=date(2025, 11, 30))
    finding("old", 98, start_date=date(2025, 1, 1), last_date=date(2025, 11, 29))
    finding("later", start_date=date(2026, 12, 1), last_date=date(2026, 12, 9))
    finding("dismissed", 2, status="dismissed")
    finding("cleared", 1, status="cleared")
    assert numbers(export()) == ["edge", "B", "a"]
    assert numbers(export(years=2)) == ["edge", "old", "B", "a"]
    assert numbers(export(tamper_type="zero-use")) == ["B"]
    assert numbers(export(points="a")) == ["a"]
    assert numbers(export("decisions")) == ["edge", "B", "a", "dismissed", "cleared"]


@pytest.mark.parametrize("of", ReportView.Rows.values)
def test_every_column_can_be_in_either_sort_of_view(export, finding, company, of):
    finding("a")
    ReportView.objects.create(company=company, name="All", rows=of, columns=list(COLUMNS))
    [row] = rows(export("All", file_type="xlsx"))
    cells = dict(zip(COLUMNS, row, strict=True))
    assert (cells["last_date"], cells["lost_kwh"], cells["flagged"], cells["status"]) == (END, 12.5, "yes", "new")


@pytest.mark.parametrize("file_type", TYPES)
def test_chunks_are_complete_files_within_the_size(export, many, file_type):
    task = export(file_type=file_type, max_file_kb=12)
    files = contents(task)
    assert task.run.batches.filter(stage="export").count() > 1
    assert max(map(len, files)) <= 12_000
    assert {read(file_type, data)[0][0] for data in files} == {"service_point"}
    assert numbers(task) == many
    assert task.figures == {"rows": 150, "files": len(files)}
    assert StoredFile.objects.count() == len(files)


@pytest.mark.parametrize("file_type", TYPES)
def test_a_report_that_just_fits_is_one_file(export, many, file_type, monkeypatch):
    monkeypatch.setattr("revenue.rules.chunks.FIRST_TRIAL", 4)
    [whole] = contents(export(file_type=file_type))
    assert contents(export(file_type=file_type, max_file_kb=-(-len(whole) // 1000))) == [whole]


@pytest.mark.parametrize("file_type", TYPES)
def test_an_empty_report_is_one_file_with_the_header(export, file_type):
    [data] = contents(export("scores", file_type=file_type, end_date=None))
    assert read(file_type, data) == [["service_point", "score", "flagged", "tamper_type", "lost_kwh"]]


def test_a_formats_row_limit_starts_a_new_file(export, many, monkeypatch):
    monkeypatch.setitem(writer.MOST_ROWS, "xls", 100)
    task = export(file_type="xls")
    assert max(chunk.rows for chunk in task.chunks.all()) == 100
    assert numbers(task) == many


def test_a_row_that_cannot_fit_refuses_the_run_with_the_size_needed(export, finding):
    finding("a", reason="x" * 1500)
    finding("b", reason="x" * 2500)
    run = export(max_file_kb=1).run
    assert (run.status, StoredFile.objects.count()) == (Run.Status.REFUSED, 0)
    assert "the header and one row need 3 kB" in run.message
    assert numbers(export(max_file_kb=3)) == ["a", "b"]


def test_a_decision_made_during_the_export_does_not_shift_its_rows(start, many):
    task = start(max_file_kb=5)
    assert work.work_one() and work.work_one()
    Finding.objects.filter(score__gt=90).update(status="dismissed")
    work.drain()
    assert numbers(task) == many


def test_a_halved_batch_writes_each_row_once(export, many, at):
    def fail(lease):
        if lease.batch.size > 40:
            raise RuntimeError

    with at("computed", fail):
        task = export()
    assert [chunk.place for chunk in task.chunks.all()] == [1, 38, 76, 113]
    assert numbers(task) == many


def test_a_cancelled_export_leaves_no_files(start, many, at):
    task = start(max_file_kb=5)
    assert work.work_one() and work.work_one()
    with at("claimed", lambda lease: lifecycle.cancel(task.run, "tester")):
        work.drain()
    assert (StoredFile.objects.count(), Batch.objects.exclude(error="").count()) == (0, 0)


def test_other_subtasks_export_nothing(export):
    task = export(subtask="analyze")
    assert (task.run.status, task.run.batches.count(), task.figures) == (Run.Status.COMPLETED, 0, {})


def test_an_export_replaces_all_of_an_earlier_one_and_nothing_else(export, many, tmp_path):
    path, own = tmp_path / "out[1].csv", tmp_path / "out[1]-2025.csv"
    own.write_text("mine")
    for size in (1000, 5, 30, 5, 1000):
        task = export(max_file_kb=size)
        paths = exporting.write_files(task, path)
        assert set(tmp_path.iterdir()) == {own, *paths}
        assert [each.read_bytes() for each in paths] == contents(task)
        assert paths[0].name == ("out[1].csv" if size == 1000 else "out[1]-001.csv")
        if size == 5:
            paths[2].unlink()  # Those after the gap are still known.


def test_a_path_that_cannot_be_written_is_refused(export, tmp_path):
    task = export()
    with pytest.raises(Refused, match="is a folder"):
        exporting.write_files(task, tmp_path)
    with pytest.raises(Refused, match="cannot be written: No such file"):
        exporting.write_files(task, tmp_path / "missing" / "out.csv")
    assert exporting.file_name(task, 2) == f"findings-{task.pk}-002.csv"
