"""Meters: service points, daily readings, a wide file, register totals, events, and a task that analyzes them."""

import gzip
from datetime import timedelta

from benchmarks.drill.workload.steps import ACTOR, Outcomes, Race, Step, lines, sending
from engine.files.storage import open_stored
from engine.models import Company
from formats.tables.writer import Cell, Column, table_chunks
from revenue import samples
from revenue.models import DailyReadingSummary, Finding, LikeDayAlgorithm, Score, TaskRun
from revenue.services import tasks
from revenue.services.file_type import METER_FILES
from revenue.services.reporting import views

HOMES = 5
WEEK = [samples.LAST_DAY - timedelta(back) for back in range(7, 0, -1)]


def wave(number: int) -> list[Step | Race]:
    """Each wave has service points of its own: the homes, one with a wide file, and one with a register."""
    points = [f"W{number}-{each:04}" for each in range(1, HOMES + 3)]
    *homes, hourly, register = points
    addresses, readings = (
        csv.replace(b"SP-", b"W%d-" % number) for csv in (samples.points_csv(HOMES), samples.readings_csv(HOMES))
    )
    return [
        Step(sending(METER_FILES, f"points {number}.csv", addresses)),
        Step(sending(METER_FILES, f"readings {number}.csv.gz", gzip.compress(readings))),
        Step(sending(METER_FILES, f"hours {number}.xlsx", _wide_workbook(hourly))),
        Step(sending(METER_FILES, f"totals {number}.xml", _register_totals(register), register=True)),
        Step(sending(METER_FILES, f"events {number}.csv", _events(homes))),
        Step(lambda: _start_task(points)),
    ]


def _wide_workbook(point: str) -> bytes:
    headings = ["service_point", "date", *(f"{hour:02}:00" for hour in range(24))]
    rows: list[list[Cell]] = [[point, str(day), *((day.day + hour) % 9 + 0.5 for hour in range(24))] for day in WEEK]
    return b"".join(table_chunks("xlsx", [Column(heading) for heading in headings], rows))


def _register_totals(point: str) -> str:
    reads = (f'<read service_point="{point}" timestamp="{day}" kwh="{8200 + 11 * day.day}"/>' for day in WEEK)
    return lines("<reads>", *reads, "</reads>")


def _events(homes: list[str]) -> str:
    return lines(
        "service_point,timestamp,event", f"{homes[0]},2026-10-06,cover opened", f"{homes[-1]},{WEEK[0]},outage"
    )


def _start_task(points: list[str]) -> None:
    view = views.named(company := Company.objects.get(), "findings")
    tasks.start(TaskRun(company=company, points="\n".join(points), chunk_size=3, view=view), ACTOR)


def outcomes() -> Outcomes:
    reports = (
        (task.figures, [open_stored(chunk.stored).read().decode() for chunk in task.chunks.all()])
        for task in TaskRun.objects.all()
    )
    return {
        "Days": list(DailyReadingSummary.objects.values_list("point__number", "day", "energy")),
        "Like days": list(LikeDayAlgorithm.objects.values_list("point__number", "season", "kind", "days")),
        "Scores": list(Score.objects.values_list("point__number", "score")),
        "Findings": list(Finding.objects.values_list("point__number", "tamper_type", "start_date", "lost_kwh")),
        "Reports": list(reports),
    }
