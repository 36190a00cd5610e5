"""Many small runs, queued at once. Queuing, working and waiting for one must not cost more for the others."""

import pytest

from engine.models import Run
from engine.nodes import sweeps, work
from engine.runs.progress import stuck_behind
from intake.services import covered
from tests.builders import subscriber, xml_file
from tests.growth.steps import outgrowing


@pytest.mark.parametrize("keys", [1, 3, 1000], ids=["one key", "three keys", "a key each"])
def test_queued_runs_grow_in_step_with_their_number(start, keys):
    def scenario(size, measured):
        with measured("queuing"):
            runs = [start(f"key {number % keys}") for number in range(size)]
        with measured("sweeping"):
            for _ in runs:
                sweeps.sweep()
        with measured("working"):
            work.drain()
        assert Run.objects.filter(status="completed").count() == size

    assert not (grown := outgrowing(scenario, 15)), grown


def test_a_line_behind_a_held_run_costs_an_idle_node_and_a_waiting_command_no_more_as_it_grows(start):
    def scenario(size, measured):
        held = start("a")
        Run.objects.update(status="held")
        line = [start("a") for _ in range(size)]
        work.drain()
        line[-1].refresh_from_db()
        for _ in line:
            with measured("looking for work"):
                assert not work.work_one()
            with measured("waiting"):
                assert stuck_behind(line[-1]) == held

    assert not (grown := outgrowing(scenario, 12)), grown


def test_finding_the_enrollment_file_that_claims_wait_for_costs_no_more_as_other_runs_queue_up(company, queue):
    def scenario(size, measured):
        Run.objects.bulk_create(Run(company=company, receipt=-number) for number in range(1, size))
        load = queue(xml_file(subscriber(1))).run
        for _ in range(size // 20):
            with measured("asking"):
                for before, found in [(load.receipt, None), (load.receipt + 1, load)]:
                    assert covered.unfinished_load(company.pk, before) == found
                    assert covered.has_open_load(company.pk, before) == bool(found)

    assert not (grown := outgrowing(scenario, 60)), grown
