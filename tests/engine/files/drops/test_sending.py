import os
import stat
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from claims.models import Acknowledgment, Remittance
from claims.services.reference.tables import load_reference
from claims.services.remittance import remitting
from dedupe.models import Hit, Unit
from dedupe.services import review
from dedupe.services.namespaces import define
from engine.admin.pages import url_of
from engine.files import storage
from engine.files.drops import folders
from engine.models import AccessEvent, Company, DropFolder, DroppedFile, OutboxMessage, Run
from engine.nodes import work
from tests.builders import EXAMPLES
from tests.claims.files import claims, file_of
from tests.dedupe.messages import NAMESPACE, message, payment
from tests.engine.files.drops.files import VISITS, contents, names
from tests.staff import signed_in


def stored(model):
    return sorted(storage.open_stored(each.stored).read() for each in model.objects.all())


def collect(folder):
    found = [path for path in folder.iterdir() if not path.name.startswith(".")]
    data = [path.read_bytes() for path in found]
    for path in found:
        path.unlink()
    return data


def a_month_ago():
    """Move all that has happened into the past, and return that time."""
    then = timezone.now() - timedelta(days=30)
    DropFolder.objects.update(outbound_since=then)
    DroppedFile.objects.update(taken_at=then)
    Run.objects.exclude(ended_at=None).update(ended_at=then)
    OutboxMessage.objects.update(made_at=then)
    return then


@pytest.fixture
def outbound(make, root, poll):
    """Its folder has taken a claim file, whose acknowledgments are yet to be sent."""
    make("claims", outbound="out")
    (root / "in/file").write_bytes(file_of(claims(1), acknowledge=True))
    poll()
    work.drain()
    return root / "out"


def test_acknowledgments_appear_once_and_the_group_can_read_them(outbound, poll):
    group = next(iter(set(os.getgroups()) - {os.getgid()}), os.getgid()) if os.getuid() else 4321
    os.chown(outbound, -1, group)
    poll()
    assert sorted(name.split(".")[1] for name in names(outbound)) == ["277", "999", "ta1"]
    assert {(stat.S_IMODE(each.stat().st_mode), each.stat().st_gid) for each in outbound.iterdir()} == {(0o640, group)}
    assert sorted(collect(outbound)) == stored(Acknowledgment)
    poll()
    assert names(outbound) == []
    assert AccessEvent.objects.filter(action="export", mentions__kind="claims.claimfile").count() == 3


def test_an_uploaded_files_acknowledgments_are_not_sent(outbound, poll, load_claims):
    load_claims(file_of(claims(1, "B"), control=2))
    assert len(poll()[0].sent) == 3 < Acknowledgment.objects.count()


@pytest.mark.parametrize("point", ["outbound drafted", "outbound recorded", "outbound published"])
def test_a_crash_neither_loses_nor_repeats_a_file(outbound, poll, killed_at, point):
    killed_at(point)
    collected = collect(outbound)
    for draft in outbound.iterdir():
        os.utime(draft, (100, 100))
    poll()
    assert sorted(collected + collect(outbound)) == stored(Acknowledgment)
    assert names(outbound) == []


def test_a_file_of_the_same_name_is_not_written_over(outbound, poll):
    (outbound / str(Acknowledgment.objects.first())).write_bytes(b"theirs")
    poll()
    assert contents(outbound) == sorted([b"theirs", *stored(Acknowledgment)])


def test_files_wait_for_a_node_that_sees_the_outbound_folder(outbound, poll, company):
    outbound.rmdir()
    assert (poll()[0].skipped, outbound.exists(), list(folders.troubles([company]))) == ({"out"}, False, [])
    outbound.mkdir()
    poll()
    assert contents(outbound) == stored(Acknowledgment)


def test_replies_that_a_folder_could_not_take_for_a_month_are_still_sent(outbound, poll):
    DropFolder.objects.update(outbound_filled_at=a_month_ago())
    outbound.rmdir()
    poll()
    outbound.mkdir()
    poll()
    assert contents(outbound) == stored(Acknowledgment)


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_file_whose_run_went_on_a_month_later_gets_its_replies(make, root, poll, has_ended):
    make("claims", outbound="out")
    (root / "in/file").write_bytes(file_of(claims(1), acknowledge=True))
    poll()
    a_month_ago()
    work.drain()
    if not has_ended:
        Run.objects.update(status="stalled", ended_at=None)
    poll()
    assert contents(root / "out") == stored(Acknowledgment) != []


def test_only_the_companys_new_remittances_are_sent(make, root, poll, company, load, load_claims):
    load(EXAMPLES / "families.xml")
    load_reference(company, EXAMPLES.parent / "claims" / "reference", "tester")
    make("claims", "a", outbound="theirs", company=Company.objects.create(name="Other"))
    make("claims", "b", outbound="declined", options={"remittances": False})
    folder = make("claims", "d", outbound="out")
    load_claims(VISITS)
    remitting.start(company, "tester")
    work.drain()
    make("claims", "c", outbound="too-late")
    poll()
    assert [names(root / name) for name in ("theirs", "declined", "too-late")] == [[], [], []]
    assert sorted(collect(root / "out")) == stored(Remittance) != []
    assert list(remitting.write_out(company, root)) == []
    poll()
    assert (names(root / "out"), folder.sent.count()) == ([], Remittance.objects.count())


@pytest.fixture
def remittances(make, company, load, load_claims):
    """They are made, and have not left."""
    load(EXAMPLES / "families.xml")
    load_reference(company, EXAMPLES.parent / "claims" / "reference", "tester")
    make("claims", outbound="out")
    load_claims(VISITS)
    remitting.start(company, "tester")
    work.drain()
    assert Remittance.objects.exists()
    return stored(Remittance)


def test_an_835_that_a_command_writes_meanwhile_is_not_sent_too(remittances, root, poll, company, at):
    (by_command := root / "by-command").mkdir()
    with at("outbound drafted", lambda _: list(remitting.write_out(company, by_command))):
        poll()
    poll()
    assert (sorted(collect(by_command)), list((root / "out").iterdir())) == (remittances, [])


def test_an_835_that_a_folder_has_recorded_is_not_written_by_a_command_too(remittances, root, poll, company, at):
    (by_command := root / "by-command").mkdir()
    with at("outbound recorded", lambda _: list(remitting.write_out(company, by_command))):
        poll()
    assert sorted(collect(by_command) + collect(root / "out")) == remittances


def test_an_835_that_a_command_wrote_but_did_not_note_is_left_to_the_next_command(remittances, root, poll, company, at):
    (by_command := root / "by-command").mkdir()
    with at("exported", lambda _: 1 / 0), pytest.raises(ZeroDivisionError):
        list(remitting.write_out(company, by_command))
    poll()
    assert len(list(remitting.write_out(company, by_command))) == 1
    assert sorted(collect(by_command) + collect(root / "out")) == remittances


def test_a_duplicate_check_gets_its_reply_and_later_its_reviewers_decisions(make, root, poll, company, admin_user):
    define(company, NAMESPACE, "tester")
    make("duplicates", outbound="out")
    (root / "in/check").write_bytes(message([payment(1), payment(2)]))
    poll()
    work.drain()
    poll()
    [reply] = collect(root / "out")
    assert b"<Type>dupResponse</Type>" in reply
    a_month_ago()
    unit = Unit.objects.get()
    review.decide_rest(unit, next(iter(Hit.Decision)), admin_user)
    review.finish(unit, review.tally(unit).decisions, admin_user)
    poll()
    [reply] = collect(root / "out")
    assert b"<Type>dupReviewed</Type>" in reply
    assert unit.replies.filter(sent_at__isnull=False).count() == 2
    unit.replies.update(sent_at=None)  # As an earlier version left them.
    import_module("dedupe.migrations.0004_review").mark_written_replies(apps, None)
    assert signed_in(admin_user).get(url_of(unit)).text.count(">Sent<") == 2


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("duplicates", b"?"),
        ("duplicates", message([payment(1)], Namespace="OTHER")),
        ("duplicates", message([payment(1, amount="x")])),
        ("payments", b"A,B\n1,2\n"),
    ],
)
def test_a_refused_duplicate_check_gets_one_error_reply_which_is_not_answered(make, root, poll, company, kind, data):
    define(company, NAMESPACE, "tester")
    make(kind, outbound="out", options={"namespace": "DUP_PAYMENT"} if kind == "payments" else {})
    (root / "in/check").write_bytes(data)
    poll()
    work.drain()
    poll()
    [reply] = collect(root / "out")
    assert (b"<Type>dupError</Type>" in reply, b"<cause>check" in reply) == (True, True)
    (root / "in/echo").write_bytes(reply)
    poll()
    work.drain()
    poll()
    assert collect(root / "out") == []
