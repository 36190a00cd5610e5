import io
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from claims.models import Claim
from claims.services.adjudication import examining
from engine.admin.pages import url_of
from engine.errors import Refused
from engine.files import storage
from engine.jobs import job_types, schedules
from engine.messages import inbox, outbox
from engine.models import Batch, Company, FileChunk, IdempotencyKey, Node, OutboxMessage, Run, Schedule, StoredFile
from engine.nodes import heartbeats, work
from engine.runs import lifecycle
from enrichment.models import Event, Stream
from intake.models import IntakeFile, UnmatchedTable
from intake.services import loads
from tests.builders import EXAMPLES, members, subscriber, xml_file
from tests.staff import said

ROSTER = xml_file(subscriber(1))
OLD = timezone.now() - timedelta(days=31)


def age():
    StoredFile.objects.update(stored_at=OLD)
    Run.objects.exclude(ended_at=None).update(ended_at=OLD)


def begin(days=30):
    schedule = Schedule(job_id="Retention", cron="@daily")
    schedules.save(schedule, days)
    schedules.run_now(schedule)


def retain(days=30):
    begin(days)
    work.drain()
    assert set(Run.objects.filter(kind="storage retention").values_list("status", flat=True)) == {"completed"}


def is_kept(owner):
    return FileChunk.objects.filter(file=owner.stored_id).exists()


def test_it_is_off_until_it_is_scheduled(company):
    job_types.fire("Retention")
    assert (Schedule.objects.filter(job="Retention").count(), Run.objects.count()) == (0, 0)


def test_a_run_stored_with_its_days_in_its_key_gets_them_as_a_parameter(company):
    run = Run.objects.create(company=company, kind="storage retention", receipt=1, key=f"retention {company.pk} 45")
    import_module("sluice.migrations.0002_run_subjects").fill(apps, None)
    run.refresh_from_db()
    assert (run.subject, run.parameters) == (company, {"days": 45})


def test_an_old_file_is_removed_and_is_back_when_it_is_sent_again(load, queue, admin_client):
    file = load(ROSTER)
    age()
    retain(days=32)
    assert is_kept(file)
    retain()
    assert (is_kept(file), file.run.batches.count(), len(members())) == (False, 0, 1)
    assert said(admin_client.get(url_of(file, "download"), follow=True)) == [storage.REMOVED]
    assert [admin_client.get(url_of(each)).status_code for each in (file, file.run)] == [200, 200]
    assert queue(ROSTER) == file
    assert b"".join(admin_client.get(url_of(file, "download")).streaming_content) == ROSTER
    assert StoredFile.objects.count() == 1


@pytest.mark.parametrize("status", ["held", "stalled", "cancelled"])
def test_an_unfinished_run_keeps_its_file_and_batches(load, status):
    file = load(ROSTER)
    Run.objects.update(status=status)
    age()
    retain()
    assert is_kept(file)
    assert file.run.batches.exists()


def test_a_dry_run_can_still_be_released(load):
    file = load(ROSTER, dry_run=True)
    age()
    retain()
    loads.release(file, "tester")
    work.drain()
    assert len(members()) == 1


def test_a_file_with_a_record_to_fix_is_kept_but_an_applied_correction_is_not(load):
    faulty, correction = load(xml_file(subscriber(2, BirthDate="soon"))), load(ROSTER)
    IntakeFile.objects.filter(pk=correction.pk).update(format=IntakeFile.Format.CORRECTION)
    age()
    retain()
    assert (is_kept(faulty), is_kept(correction)) == (True, False)


@pytest.mark.parametrize("other", ["failed message", "unsent reply", "table to match"])
def test_bytes_that_another_owner_needs_are_kept(load, monkeypatch, other):
    file = load(ROSTER)
    if other == "failed message":
        monkeypatch.setitem(inbox._channels, "test", lambda message, actor: lifecycle.cancel(file.run, actor))
        assert inbox.receive("test", io.BytesIO(ROSTER), "file", "tester").error
    elif other == "unsent reply":
        outbox.post("test", Company.objects.create(name="Other").pk, outbox.write("Reply", {}, [ROSTER]))
    else:
        UnmatchedTable.objects.create(profile=file.profile, stored=file.stored)
    age()
    retain()
    assert is_kept(file)


def test_an_upload_saves_its_twin_from_a_removal_that_was_planned(load):
    file = load(ROSTER)
    age()
    begin()
    work.work_one()
    assert Batch.objects.get(stage="files").payload["ids"] == [file.stored_id]
    twin = storage.store(io.BytesIO(ROSTER))
    work.drain()
    assert storage.open_stored(twin).read() == ROSTER


def test_a_twin_that_is_removed_just_as_it_is_found_is_stored_again(load, at):
    file = load(ROSTER)
    age()
    with at("twin sought", lambda lease: retain()):
        twin = storage.store(io.BytesIO(ROSTER))
    assert (twin, storage.open_stored(twin).read()) == (file.stored, ROSTER)


@pytest.mark.parametrize("kept", [True, False])
def test_a_claim_file_stays_while_a_claim_is_open(load_claims, admin_client, kept):
    file = load_claims(EXAMPLES.parent / "claims" / "visits.837")
    pended = list(Claim.objects.filter(status="pended"))
    for claim in pended[kept:]:
        examining.deny(claim, "PR-31", "Not a member.", "tester", seen=0)
    age()
    retain()
    assert (is_kept(file), file.conversion.batches.exists()) == (kept, kept)
    assert {is_kept(each) for each in file.acknowledgments.all()} == {True}
    assert admin_client.get(url_of(Claim.objects.first())).status_code == 200


def test_a_sent_output_is_removed_and_cannot_be_sent_again(load, company):
    [reply] = outbox.post("test", company.pk, outbox.write("Output", {}, [b"{}"]), due=False)
    OutboxMessage.objects.update(sent_at=OLD)
    Event.objects.create(stream=Stream.objects.create(company=company, name="s"), run=load(ROSTER).run, reply=reply)
    age()
    retain()
    with pytest.raises(Refused, match="removed by the Retention job"):
        outbox.send_again(reply, "tester")


def test_a_dead_node_stays_until_someone_has_seen_to_it(company):
    for status in ("stopped", "dead"):
        Node.objects.filter(pk=heartbeats.join(status, 1, False).pk).update(status=status, heartbeat_at=OLD)
    retain()
    assert [node.name for node in Node.objects.all()] == ["dead"]


def test_bytes_with_no_owner_are_removed_unless_an_open_run_may_have_stored_them(queue):
    storage.store(io.BytesIO(b"refused"))
    age()
    run = queue(xml_file(subscriber(1))).run
    Run.objects.update(status="held", started_at=OLD)
    retain()
    assert FileChunk.objects.filter(data=b"refused").exists()
    Run.objects.filter(pk=run.pk).update(started_at=timezone.now())
    retain()
    assert not FileChunk.objects.filter(data=b"refused").exists()


def test_old_idempotency_keys_are_removed(company, admin_user):
    IdempotencyKey.objects.create(user=admin_user, key="old", used_at=OLD)
    IdempotencyKey.objects.create(user=admin_user, key="new")
    retain()
    assert IdempotencyKey.objects.get().key == "new"
