"""Many routed batches, files or dropped files that wait at once. Each must not cost more for the others."""

from datetime import timedelta

import pytest
from django.utils import timezone

from engine.files.drops import looking, polling
from engine.jobs import job_types, routing
from engine.models import DropFolder, DroppedFile, Run
from engine.monitoring import alerts
from engine.nodes import sweeps, work
from engine.runs import kinds, leases, lifecycle
from tests.builders import subscriber, xml_file
from tests.engine.numbers import Note, Numbers
from tests.growth.steps import outgrowing

JOB = "X12BatchEDIProcessor"


class Routed(Note):
    def batches(self, run):
        return routing.assign(JOB, [({}, range(1, run.parameters["items"] + 1))], size=1)

    def compute(self, lease):
        return []


@pytest.fixture
def start_routed(company, monkeypatch):
    kind = Numbers()
    kind.stages = (Routed(),)
    monkeypatch.setitem(kinds._kinds, "numbers", kind)
    monkeypatch.setattr(routing, "SWEPT_ONE_BY_ONE", 8)
    job_types.add_missing_rows()

    def start(items):
        with lifecycle.starting(kind, company, company, "Numbers", "tester", parameters={"items": items}) as run:
            return run

    return start


def test_runs_whose_batches_are_routed_grow_in_step_with_their_number(start_routed):
    def scenario(size, measured):
        runs = [start_routed(1) for _ in range(size)]
        with measured("working"):
            work.drain()
        runs[-1].refresh_from_db()
        assert runs[-1].status == "completed"

    assert not (grown := outgrowing(scenario, 20)), grown


def test_batches_behind_busy_agents_cost_a_look_and_a_sweep_no_more_as_they_grow(start_routed):
    def scenario(size, measured):
        start_routed(size)
        while leases.claim(None):
            pass
        for _ in range(size // 10):
            with measured("looking for work"):
                assert not work.work_one()
            with measured("sweeping"):
                sweeps.sweep()

    assert not (grown := outgrowing(scenario, 40)), grown


def test_taking_dropped_files_and_telling_them_from_repeats_grows_in_step_with_them(
    profile, tmp_path, settings, monkeypatch
):
    settings.DROP_ROOT = str(tmp_path)
    monkeypatch.setattr(looking, "STEADY_SECONDS", 0)

    def scenario(size, measured):
        (folder := tmp_path / str(size)).mkdir()
        DropFolder.objects.create(company=profile.group.company, kind="enrollment", path=folder.name)
        for number in range(1, size + 1):
            (folder / f"{number}.xml").write_bytes(xml_file(subscriber(number)))
        with measured("taking"):
            [visit] = polling.poll()
        assert len({file.run for file in visit.taken} - {None}) == size

    assert not (grown := outgrowing(scenario, 6)), grown


@pytest.mark.parametrize("kind", ["claims", "duplicates"])
def test_a_poll_and_the_alerts_cost_no_more_as_a_folders_history_grows(kind, company, tmp_path, settings):
    settings.DROP_ROOT = str(tmp_path)
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
    then = timezone.now() - timedelta(days=30)
    folder = DropFolder.objects.create(company=company, kind=kind, path="in", outbound="out", outbound_since=then)
    ended = {"company": company, "status": "completed", "ended_at": then}
    taken = {"folder": folder, "size": 1, "modified": 1, "arrived_at": then, "taken_at": then, "settled": True}

    def scenario(size, measured):
        runs = Run.objects.bulk_create(Run(receipt=number, **ended) for number in range(size))
        DroppedFile.objects.bulk_create(DroppedFile(run=run, **taken) for run in runs)
        polling.poll()
        for _ in range(size // 20):
            with measured("polling and alerting"):
                assert polling.poll()[0].troubles == {"in": "", "out": ""}
                assert not list(alerts._refused_files())

    assert not (grown := outgrowing(scenario, 60)), grown
