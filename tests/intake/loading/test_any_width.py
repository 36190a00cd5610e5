"""The stored result does not depend on batch size, on the order in which batches are worked, or on crashes."""

import random
from collections import Counter

import pytest
from django.db import OperationalError, transaction

from engine.models import Batch
from engine.nodes import work
from engine.runs import eligibility
from intake.models import IntakeFile, Member
from tests.builders import change, dependent, errors, insured, members, outcomes, subscriber, tax_id, x12_file, xml_file

PEOPLE = range(1, 13)


def tangled_record(rng):
    """Few people, who change family and role, come twice, lack ids and have faults."""
    one, other = rng.choice(PEOPLE), rng.choice(PEOPLE)
    extra = rng.choice([{}, {}, {"City": rng.choice("ABC")}, {"Salary": str(one)}, {"Gender": rng.choice("FMQ")}])
    return rng.choice(
        [
            subscriber(one, **extra),
            subscriber(one, SubscriberId=rng.choice(["", tax_id(other), f"F{other}"]), **extra),
            dependent(one, of=other, **extra),
            dependent(one, of=other, SubscriberId=f"F{other}", **extra),
            dependent(None, of=other, FirstName=f"Kit{one}", **extra),
            change(one, **extra),
            change(one, Relationship=rng.choice(["Self", "Child"])),
        ]
    )


def tangled_loop(rng):
    maintenance = [
        ("024", f"DTP*357*D8*20260{rng.randint(2, 9)}01"),
        ("025",),
        ("021", "HD*021**DEN", "DTP*348*D8*20260301"),
    ]
    return insured(rng.choice(PEOPLE), *rng.choice(maintenance), of=rng.choice([None, rng.choice(PEOPLE)]))


def tangled_files(seed):
    rng = random.Random(seed)
    files = [
        xml_file(*(tangled_record(rng) for _ in range(rng.randint(3, 14))), independent=seed % 3 == 0) for _ in "abc"
    ]
    return [*files, x12_file(*(tangled_loop(rng) for _ in range(6)))]


def result_of(load, files):
    with transaction.atomic():
        loaded = [load(data) for data in files]
        for file in loaded:
            assert file.run.status == "completed"
            assert file.run.counts == Counter(outcomes(file))
        for stored in Member.objects.select_related("family"):
            person = stored.data["Person"]
            assert (stored.number, stored.family.number) == (person.get("TaxId"), person["SubscriberId"])
            assert stored.is_subscriber == (person["Relationship"] == "Self")
            assert stored.changes.filter(applied=True).count() == stored.version
        result = members(), [(outcomes(file), errors(file), file.values) for file in loaded]
        transaction.set_rollback(True)
    return result


@pytest.mark.parametrize("seed", range(12))
def test_tangled_files_give_one_result(load, batch_size, monkeypatch, at, seed):
    files, rng = tangled_files(seed), random.Random(seed)
    in_one_batch = result_of(load, files)

    def any_eligible_batch(node, first=eligibility.next_batch):
        if candidate := first(node):
            found = Batch.objects.get(pk=candidate.batch_id)
            others = found.run.batches.filter(stage=found.stage, status="pending").order_by("pk")
            return candidate._replace(batch_id=rng.choice(others).pk)
        return None

    def sometimes_lose_the_database(lease):
        if rng.random() < 0.1:
            raise OperationalError

    batch_size(1 + seed % 2)
    monkeypatch.setattr(eligibility, "next_batch", any_eligible_batch)
    with at("before commit", sometimes_lose_the_database):
        assert result_of(load, files) == in_one_batch


@pytest.mark.parametrize("seed", range(8))
def test_independent_files_give_the_result_of_the_order_in_which_they_were_admitted(load, queue, batch_size, seed):
    files = tangled_files(seed * 3)
    batch_size(3)
    with transaction.atomic():
        queued = {queue(data, independent=True).pk: data for data in files}
        work.drain()
        at_once = members()
        admitted = [
            queued[file.pk]
            for file in IntakeFile.objects.filter(run__status="completed").order_by("admission_sequence")
        ]
        transaction.set_rollback(True)
    assert len(admitted) == len(files)
    for data in admitted:
        load(data, independent=True)
    assert members() == at_once
