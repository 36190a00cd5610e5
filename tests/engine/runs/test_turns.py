import random
from datetime import UTC, datetime, timedelta

import pytest

from engine.models import Batch, Run
from engine.runs import eligibility, turns
from engine.runs.progress import blocker, with_waiting


def tangled_queue(company, rng):
    keys = rng.choice([1, 3, 12, 40])
    runs = Run.objects.bulk_create(
        Run(
            company=company,
            receipt=receipt,
            key=f"{rng.choice('aB')} {rng.randrange(keys)}",
            stage="one",
            status=rng.choice(["running"] * 12 + Run.Status.values),
            in_line=rng.random() < 0.8,
            served_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=second),
        )
        for receipt, second in zip(rng.sample(range(40), 40), rng.sample(range(40), 40), strict=True)
    )
    for run in rng.sample(runs, 5):
        Run.objects.filter(pk=run.pk).update(after=rng.choice(runs))
    Batch.objects.bulk_create(
        Batch(run=run, stage=rng.choice(["one"] * 5 + ["two"]), status=rng.choice(["pending"] * 5 + ["leased"]))
        for run in runs
    )


def goes_before(other, run):
    is_earlier = other.key == run.key and other.receipt < run.receipt and other.status in Run.OPEN
    return (run.in_line and is_earlier) or (other.pk == run.after_id and other.status in Run.UNDER_WAY)


@pytest.mark.parametrize("seed", range(8))
def test_the_next_batch_is_the_one_that_testing_every_run_would_give(company, monkeypatch, seed):
    monkeypatch.setattr(turns, "FIRST_REACH", 1 + seed % 3)
    tangled_queue(company, random.Random(seed))
    runs = with_waiting(Run.objects.filter(status="running"))
    everyone = list(Run.objects.all())
    expected = [any(goes_before(other, run) for other in everyone) for run in runs]
    assert [blocker(run) is not None for run in runs] == [run.waiting for run in runs] == expected
    pending = Batch.objects.filter(status="pending", stage="one").order_by("run__served_at")
    free = pending.filter(run__in=runs.filter(waiting=False).values("pk"))
    assert {run.pk for run in Run.objects.all() if eligibility.next_batch_of(run.pk)} == {each.run_id for each in free}
    while expected := free.all().first():
        assert eligibility.next_batch("").batch_id == expected.pk
        Run.objects.filter(pk=expected.run_id).update(status="completed")
    assert eligibility.next_batch("") is None
