import os
import shutil
import threading
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from claims.models import ClaimFile
from dedupe.services.namespaces import define
from engine.files import storage
from engine.files.drops import folders, polling, polling_job
from engine.jobs import job_types
from engine.models import Alert, Company, DroppedFile, InboxMessage, Run, Schedule
from engine.monitoring import alerts
from engine.nodes import work
from revenue.models import ImportFile, Reading
from tests.builders import EXAMPLES, members
from tests.dedupe.messages import NAMESPACE, message, payment
from tests.engine.files.drops.files import VISITS, contents, names
from tests.processes import eventually


def taken():
    return list(DroppedFile.objects.order_by("pk").values_list("name", flat=True))


def troubled():
    return [folder.path for folder in folders.troubles(Company.objects.all())]


@pytest.fixture
def inbound(make, root):
    make("claims")
    return root / "in"


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a poll sleeps, when `meanwhile` is called, or by `skip`."""

    class Clock:
        now = timezone.now()
        meanwhile = staticmethod(lambda: None)

        def skip(self, seconds):
            self.now += timedelta(seconds=seconds)
            self.meanwhile()

    clock = Clock()
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    monkeypatch.setattr(polling.time, "sleep", clock.skip)
    return clock


def grow(path):
    with path.open("ab") as stream:
        stream.write(b"more")


def test_the_job_loads_an_enrollment_file_and_moves_it(make, root, profile, clock):
    make("enrollment")
    shutil.copy(EXAMPLES / "families.xml", root / "in")
    job_types.fire(polling_job.JOB.name)
    work.drain()
    assert members()
    assert names(root / "in") == []
    assert names(root / "in/processed") == [f"{DroppedFile.objects.get().pk}-families.xml"]


def test_a_table_is_read_by_the_folders_profile(make, root, profile, poll):
    make("enrollment", options={"profile": profile.pk})
    shutil.copy(EXAMPLES / "roster.csv", root / "in")
    poll()
    assert profile.files.get().name == "roster.csv"


def test_readings_are_imported_with_the_folders_options(make, root, poll):
    make("readings", options={"kwh_column": "Used", "timezone": "UTC"})
    (root / "in/r.csv").write_text("service_point,timestamp,Used\nA,2026-01-01 00:30,1\nA,2026-01-01 01:00,2\n")
    poll()
    work.drain()
    assert (ImportFile.objects.get().options["kwh_column"], Reading.objects.count()) == ("Used", 2)


@pytest.mark.parametrize("case", ["header", "profile", "namespace"])
def test_a_file_cannot_load_into_another_company(make, root, company, profile, poll, case):
    define(company, NAMESPACE, "tester")
    kind, options = "duplicates" if case == "namespace" else "enrollment", {"profile": profile.pk}
    make(kind, company=Company.objects.create(name="Other"), options=options if case == "profile" else {})
    data = message([payment(1)]) if case == "namespace" else (EXAMPLES / "families.xml").read_bytes()
    (root / "in/file").write_bytes(data)
    poll()
    assert (Run.objects.count(), InboxMessage.objects.count()) == (0, 0)
    assert contents(root / "in/refused") == [data]
    assert company.name not in DroppedFile.objects.get().cause
    assert (troubled(), list(folders.troubles([company]))) == (["in"], [])


def test_a_growing_file_waits_and_so_do_later_ones_but_not_for_long(inbound, clock):
    (inbound / "z").write_bytes(b"1")
    clock.meanwhile = lambda: grow(inbound / "z")
    polling.poll()
    (inbound / "a").write_bytes(b"2")
    clock.skip(60)
    assert polling.poll()[0].waiting == 2
    clock.skip(600)
    polling.poll()
    assert taken() == ["a"]
    clock.meanwhile = lambda: None
    polling.poll()
    assert taken() == ["a", "z"]


def test_files_are_taken_in_order_of_arrival(inbound, clock):
    for name, modified in [("a", 300), ("b", 200)]:
        (inbound / name).write_text(name)
        os.utime(inbound / name, (modified, modified))

    def arrive_with_an_old_date():
        clock.meanwhile = lambda: None
        (inbound / "c").write_text("c")
        os.utime(inbound / "c", (100, 100))

    clock.meanwhile = arrive_with_an_old_date
    polling.poll()
    assert taken() == ["b", "a"]
    polling.poll()
    assert taken() == ["b", "a", "c"]


def test_unfinished_names_links_and_pipes_are_left(inbound, poll, tmp_path):
    left = [".hidden", "a.PART", "a.filepart", "a.tmp", "~$a.xlsx"]
    for name in left:
        (inbound / name).write_bytes(VISITS)
    poll()
    assert troubled() == []
    (tmp_path / "outside").write_bytes(VISITS)
    (inbound / "link").symlink_to(tmp_path / "outside")
    os.mkfifo(inbound / "pipe")
    [visit] = poll()
    assert (taken(), names(inbound)) == ([], sorted([*left, "link", "pipe"]))
    assert "link is a link or a special file" in visit.troubles["in"]


@pytest.mark.parametrize(("target", "cause"), [("outside", "leads out of the root"), ("root/in", "another folder")])
def test_a_folder_that_has_become_a_link_to_elsewhere_is_not_polled(inbound, make, root, poll, target, cause):
    make("claims", "a", company=Company.objects.create(name="Other"))
    (root.parent / target).mkdir(exist_ok=True)
    (root.parent / target / "file").write_bytes(VISITS)
    (root / "a").rmdir()
    (root / "a").symlink_to(root.parent / target)
    assert cause in poll()[0].troubles["a"]
    assert troubled() == ["a"]
    assert not ClaimFile.objects.filter(company__name="Other").exists()


def test_nothing_is_taken_while_processed_is_a_link(inbound, poll, tmp_path):
    (inbound / "processed").symlink_to(tmp_path)
    (inbound / "file").write_bytes(VISITS)
    assert "cannot be moved to processed/" in poll()[0].troubles["in"]
    assert (names(inbound), ClaimFile.objects.count()) == (["file"], 0)


@pytest.mark.parametrize("point", ["drop read", "drop submitted", "drop stored", "drop moving", "drop moved"])
def test_a_file_is_taken_once_wherever_its_node_dies(inbound, poll, killed_at, point):
    (inbound / "file").write_bytes(VISITS)
    killed_at(point)
    work.drain()
    poll()
    assert (taken(), ClaimFile.objects.count()) == (["file"], 1)
    assert (names(inbound), contents(inbound / "processed")) == ([], [VISITS])


def test_the_same_name_later_is_a_new_file_even_with_the_same_bytes_and_time(inbound, poll, killed_at):
    for end in (lambda: killed_at("drop moved"), poll):
        (inbound / "file").write_bytes(VISITS)
        os.utime(inbound / "file", (100, 100))
        end()
    assert (taken(), contents(inbound / "processed")) == (["file", "file"], [VISITS, VISITS])


@pytest.mark.parametrize("point", ["drop stored", "drop moving"])
@pytest.mark.parametrize("new", [b"two", b"longer"])
def test_a_file_replaced_between_storing_and_moving_is_not_lost(inbound, poll, at, point, new):
    def put(data):
        (inbound / ".new").write_bytes(data)
        os.utime(inbound / ".new", (100, 100))
        (inbound / ".new").replace(inbound / "file")

    put(b"one")
    with at(point, lambda _: put(new)):
        poll()
    poll()
    assert [storage.open_stored(file.stored).read() for file in ClaimFile.objects.order_by("pk")] == [b"one", new]
    assert contents(inbound / "processed") == [new]


def test_a_file_is_never_moved_over_another(inbound, poll):
    (inbound / "file").write_bytes(b"first")
    poll()
    (inbound / f"processed/{DroppedFile.objects.get().pk + 1}-file").write_bytes(b"kept")
    (inbound / "file").write_bytes(b"second")
    poll()
    assert contents(inbound / "processed") == [b"first", b"kept", b"second"]


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9\n%41.837"), "é" * 125 + ".837", "𝄞" * 63])
def test_any_name_that_the_disk_allows_is_taken(inbound, poll, name):
    (inbound / name).write_bytes(VISITS)
    poll()
    assert (names(inbound), contents(inbound / "processed"), troubled()) == ([], [VISITS], [])


def test_a_file_past_the_limit_is_refused_unread(inbound, poll):
    (inbound / "huge").touch()
    os.truncate(inbound / "huge", storage.MAX_FILE + 1)
    poll()
    assert "Send it in parts" in DroppedFile.objects.get().cause
    assert len(names(inbound / "refused")) == 1


def test_a_file_that_its_run_refuses_needs_a_person(inbound, poll):
    (inbound / "file").write_bytes(b"not a claim")
    poll()
    work.drain()
    assert troubled() == ["in"]


def test_a_node_that_cannot_see_a_folder_skips_it_and_only_long_silence_is_a_trouble(inbound, clock):
    inbound.rmdir()
    assert (polling.poll()[0].skipped, troubled()) == ({"in"}, [])
    clock.skip(3600)
    assert troubled() == ["in"]
    inbound.mkdir()
    polling.poll()
    assert troubled() == []


def test_a_node_with_another_disk_does_not_free_a_stored_file(inbound, poll, killed_at, settings, tmp_path):
    (inbound / "file").write_bytes(VISITS)
    killed_at("drop stored")
    (tmp_path / "other/in").mkdir(parents=True)
    with pytest.MonkeyPatch.context() as elsewhere:
        elsewhere.setattr("socket.gethostname", lambda: "elsewhere")
        settings.DROP_ROOT = str(tmp_path / "other")
        poll()
    settings.DROP_ROOT = str(inbound.parent)
    poll()
    assert (taken(), names(inbound)) == (["file"], [])


@pytest.mark.django_db(transaction=True)
def test_two_racing_pollers_take_each_file_once_and_send_each_reply_once(make, root, company, poll, at):
    define(company, NAMESPACE, "tester")
    make("duplicates", outbound="out")
    files = [f"{number:02}" for number in range(12)]
    for name in files:
        (root / "in" / name).write_bytes(message([payment(name)], group=f"G{name}"))

    def race(point):
        both, met, troubles = threading.Barrier(2, timeout=30), threading.local(), []

        def meet(_):
            if not vars(met):
                met.once = both.wait()

        def run():
            troubles.extend(poll()[0].troubles.values())
            connection.close()

        with at(point, meet):
            threads = [threading.Thread(target=run) for _ in range(2)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
        assert troubles == [""] * 4

    race("drop read")
    assert (taken(), InboxMessage.objects.count(), len(names(root / "in/processed"))) == (files, 12, 12)
    work.drain()
    race("outbound drafted")
    assert len(names(root / "out")) == 12


def test_an_expected_file_is_overdue_until_one_comes(make, root, poll, clock):
    def overdue(day, hour):
        return list(folders.late(datetime(2026, 3, day, hour, tzinfo=UTC)).values())

    make("claims", expected="0 6 * * *", expected_since=datetime(2026, 3, 2, 12, tzinfo=UTC))
    assert overdue(3, 5) == []
    assert overdue(3, 7) == overdue(3, 23) == [datetime(2026, 3, 3, 6, tzinfo=UTC)]
    clock.now = datetime(2026, 3, 4, 5, tzinfo=UTC)
    (root / "in/file").write_bytes(VISITS)
    poll()
    assert overdue(4, 7) == []
    assert overdue(5, 7) == [datetime(2026, 3, 5, 6, tzinfo=UTC)]


def test_the_command_says_what_it_did(make, root, profile, poll, sluice, settings):
    make("enrollment")
    make("claims", "gone")
    (root / "gone").rmdir()
    (root / "in/bad.xml").write_text("<a")
    shutil.copy(EXAMPLES / "families.xml", root / "in")
    done = sluice("drops", "poll")
    assert (done.status, done.out.splitlines()[1]) == (3, "in: 1 taken, 1 refused, 0 waiting, 0 sent.")
    assert "in: refused bad.xml" in done.err
    assert sluice("drops", "poll", "--json").json["folders"][0]["skipped"] == ["gone"]
    settings.DROP_ROOT = ""
    assert poll() == []
    assert "SLUICE_DROP_ROOT is not set" in sluice("drops", "poll").err


@pytest.mark.processes
def test_a_node_polls_its_own_disk_when_another_has_fired_the_job(commands, make, root):
    Schedule.objects.all().delete()
    folder = make("claims")
    (root / "in" / "visits.837").write_bytes((EXAMPLES.parent / "claims" / "visits.837").read_bytes())
    commands.environment["SLUICE_DROP_ROOT"] = str(root)
    commands.start("worker", "--workers", "1")
    job_types.begin(polling_job.JOB.name)
    eventually(lambda: folder.files.filter(run__status="completed").exists())


def test_a_late_folder_needs_a_person_and_a_refused_file_is_an_alert(make, root, company, poll):
    folder = make("enrollment", expected="0 6 * * *", expected_since=datetime(2026, 3, 2, tzinfo=UTC))
    assert list(folders.troubles([company])) == [folder]
    (root / "in/empty.csv").touch()
    poll()
    alerts.find_and_send()
    assert sorted(Alert.objects.values_list("kind", flat=True)) == ["dropped", "late"]
