import csv
from datetime import date, timedelta

import pytest
from django.utils import timezone

from engine.cron import check_cron
from engine.errors import Refused
from engine.jobs import schedules
from engine.models import Run, Schedule
from engine.nodes import work
from engine.runs import lifecycle
from revenue import samples
from revenue.models import Baseline, Finding, Score, ServicePoint, TaskRun, TaskTemplate
from revenue.services import points, tasks
from revenue.services.cases import steps

HEAD = "service_point,timestamp,kwh\n"
TAMPERED = ["SP-0001", "SP-0002", "SP-0003", "SP-0004"]


def flagged():
    return sorted(
        Finding.objects.filter(current=True, status__in=Finding.FLAGGED).values_list("point__number", flat=True)
    )


def results():
    scores = Score.objects.order_by("pk").values_list("pk", "score")
    return list(scores), list(Finding.objects.order_by("point").values_list("tamper_type", "start_date", "lost_kwh"))


def test_the_tampered_samples_are_found_and_counts_add_up(analysed):
    assert flagged() == TAMPERED
    assert analysed.run.counts == {"flagged": 4, "not_flagged": 36}
    assert analysed.end_date == samples.LAST_DAY
    assert set(Baseline.objects.values_list("end_date", flat=True)) == {samples.LAST_DAY - timedelta(90)}


def test_chunks_subsets_and_subtasks_give_the_result_of_one_run(analysed, task):
    whole = results()
    Finding.objects.all().delete()
    Score.objects.all().delete()
    task(subtask="baseline", chunk_size=7)
    task(subtask="analyze", points="SP-0001\nSP-0009")
    assert Score.objects.count() == 2
    task(subtask="analyze", chunk_size=3)
    assert results() == whole


@pytest.mark.parametrize("status", ["confirmed", "dismissed"])
def test_a_decided_finding_is_updated_and_not_raised_again(meters, task, status):
    meters(samples.readings_csv())
    task(end_date=samples.LAST_DAY - timedelta(15))
    finding = Finding.objects.get(point__number="SP-0002")
    steps.decide(finding, status, "tester", "Visited.")
    task()
    later = Finding.objects.get(point__number="SP-0002")
    assert (later.pk, later.status, later.note, later.start_date) == (
        finding.pk,
        status,
        "Visited.",
        finding.start_date,
    )
    assert later.lost_kwh > finding.lost_kwh and later.last_date == samples.LAST_DAY
    assert ("SP-0002" in flagged()) == (status == "confirmed")


def test_a_flagged_period_is_not_learned(analysed, task):
    before = Finding.objects.get(point__number="SP-0001")
    task(baseline_end_date=samples.LAST_DAY - timedelta(10))
    after = Finding.objects.get(point__number="SP-0001")
    assert flagged() == TAMPERED
    assert after.lost_kwh == pytest.approx(before.lost_kwh, rel=0.2)


def test_a_finding_that_corrected_readings_explain_is_cleared(analysed, meters, task):
    lines = samples.readings_csv().decode().splitlines(keepends=True)
    meters(HEAD + "".join(line.replace("SP-0010", "SP-0002") for line in lines if "SP-0010" in line))
    assert task().figures["findings_cleared"] == 1
    assert Finding.objects.get(point__number="SP-0002").status == "cleared"


def test_events_and_inactive_points_raise_findings_and_a_new_opening_is_a_new_one(analysed, meters, task, company):
    meters("service_point,timestamp,event\nSP-0010,2026-11-02,cover opened\nSP-0011,2026-11-02,reverse flow\n")
    points.change(company.pk, "SP-0012", {"active": False, "inactive_since": date(2026, 11, 1)}, "tester")
    task()
    found = dict(Finding.objects.exclude(point__number__in=TAMPERED).values_list("point__number", "tamper_type"))
    assert found == {"SP-0010": "meter-event", "SP-0011": "reverse-flow", "SP-0012": "inactive-use"}
    steps.decide(Finding.objects.get(point__number="SP-0010"), "dismissed", "tester")
    assert task().figures["findings_raised"] == 0
    meters("service_point,timestamp,event\nSP-0010,2026-11-09,cover opened\n")
    assert task().figures["findings_raised"] == 1


def test_an_inactive_point_with_no_date_is_not_given_one(analysed, task):
    ServicePoint.objects.filter(number="SP-0012").update(active=False, inactive_since=None)
    task()
    assert Finding.objects.get(point__number="SP-0012").reason.startswith(
        "The point is inactive, with no date recorded"
    )


def test_a_meter_that_only_runs_backwards_has_one_finding_with_the_whole_loss(meters, task):
    meters(HEAD + "".join(f"A,{samples.LAST_DAY - timedelta(back)},{-3 if back < 47 else 10}\n" for back in range(200)))
    task()
    finding = Finding.objects.get()
    assert (finding.tamper_type, finding.lost_kwh) == ("reverse-flow", pytest.approx(47 * 13, abs=0.1))
    assert finding.reason.endswith("141.0 kWh in all. On 47 days it recorded no use, when 10.0 kWh a day was expected.")


def test_a_point_that_has_always_exported_is_not_raised(meters, task):
    meters(samples.readings_csv(points=10))
    weeks = (samples.LAST_DAY - timedelta(weeks=back) for back in range(30))
    meters("service_point,timestamp,event\n" + "".join(f"SP-0010,{day},reverse flow\n" for day in weeks))
    task()
    assert flagged() == TAMPERED


def test_a_baseline_is_kept_until_it_is_old_or_its_end_date_is_changed(meters, task):
    def built(**parameters):
        return task(subtask="baseline", baseline_interval=30, **parameters).figures["baselines_built"]

    meters(samples.readings_csv(points=5))
    task(subtask="etl")
    assert [built(end_date=date(2026, 11, day)) for day in (20, 30)] == [5, 0]
    assert [built(baseline_end_date=date(2026, 8, day)) for day in (1, 1, 2)] == [5, 0, 5]
    Baseline.objects.update(built_at=timezone.now() - timedelta(31))
    assert built(baseline_end_date=date(2026, 8, 2)) == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--subtask", "analyze"], "no baseline"),
        (["--baseline-end-date", "2026-12-15"], "must end before the end date, 2026-11-30"),
        (["--start-date", "2026-01-01"], "only for a full ETL"),
        (["--point", "nobody"], "no service point nobody"),
        (["--view", "none"], "scores"),
        (["--export", "report.pdf"], "ends in .csv"),
    ],
)
def test_a_run_that_cannot_work_is_refused(meters, sluice, arguments, cause):
    meters(samples.readings_csv(points=1))
    done = sluice("revenue", "run", *arguments)
    assert done.status == 1 and cause in done.err


def test_the_command_exports_a_score_for_every_point(meters, sluice, tmp_path):
    meters(samples.readings_csv(points=12) + b"NEW,2026-11-30,4\n")
    done = sluice("revenue", "run", "--full-etl", "--view", "scores", "--export", tmp_path / "s.csv", "--json")
    assert (done.status, done.json["points"], done.json["flagged"], done.json["too_little_data"]) == (0, 13, 4, 1)
    rows = list(csv.DictReader((tmp_path / "s.csv").open()))
    assert [row["service_point"] for row in rows if row["flagged"] == "yes"] == TAMPERED
    assert (rows[0]["service_point"], rows[0]["score"]) == ("NEW", "")


def test_a_task_that_is_started_again_is_resumed_and_a_cancelled_one_can_be_retried(meters, company):
    meters(samples.readings_csv(points=3))
    first, second = (tasks.start(TaskRun(company=company, subtask="etl", chunk_size=1), "tester") for _ in range(2))
    assert first == second
    work.work_one(), work.work_one()
    lifecycle.cancel(first.run, "tester")
    lifecycle.retry(first.run, "tester")
    work.drain()
    assert Run.objects.get(pk=first.run_id).counts == {"refreshed": 2}


def test_a_schedule_starts_its_template_once_at_a_time(company):
    template = TaskTemplate.objects.create(company=company, name="Nightly", subtask="etl", cron="0 2 * * *")
    tasks.reschedule(template)
    schedule = Schedule.objects.get(cron="0 2 * * *")
    scheduled = tasks.with_next_run(TaskTemplate.objects.filter(pk=template.pk))
    assert (schedule.company, timezone.localtime(scheduled.get().due_at).hour) == (company, 2)
    schedules.run_now(schedule), schedules.run_now(schedule)
    assert (template.runs.count(), schedule.outcome) == (1, "skipped")
    schedule.cron = "0 3 * * *"
    schedules.save(schedule, template)
    assert TaskTemplate.objects.get().cron == "0 3 * * *"
    template.cron = ""
    tasks.reschedule(template)
    assert scheduled.get().due_at is None


@pytest.mark.parametrize("text", ["nightly", "* * * *", "61 * * * *", "0 0 31 2 *", "* * * * * *", "@never"])
def test_a_bad_cron_expression_is_refused(text):
    with pytest.raises(Refused):
        check_cron(text)


def test_an_analysis_of_earlier_days_leaves_findings_as_they_are(analysed, task):
    before = results()[1]
    task(end_date=samples.LAST_DAY - timedelta(20))
    assert results()[1] == before


def test_a_finding_is_not_cleared_for_want_of_a_baseline(analysed, meters, task):
    meters("service_point,timestamp,event\nSP-0002,2026-11-02,cover opened\n")
    assert task(baseline_end_date=date(2024, 1, 1)).figures["findings_cleared"] == 0
