"""Loads by real worker processes, some of which are killed."""

import json
import os
import signal

import psutil
import pytest

from engine.models import Batch, Node, Run
from intake.models import IntakeFile, Member, MemberChange
from tests.builders import change, members, roster, xml_file
from tests.processes import eventually

FAMILIES = 60
RECORDS = FAMILIES * 3
pytestmark = pytest.mark.processes


@pytest.fixture
def path(commands, profile, batch_size, tmp_path):
    batch_size(10)
    (tmp_path / "roster.xml").write_bytes(xml_file(*roster(FAMILIES, Salary="10")))
    return tmp_path / "roster.xml"


def assert_applied_once():
    file = IntakeFile.objects.get()
    assert (file.run.status, file.run.counts) == ("completed", {"added": RECORDS})
    assert file.values["Payroll"] == f"{FAMILIES * 10}.00"
    assert Member.objects.filter(version=1).count() == MemberChange.objects.count() == len(members()) == RECORDS


@pytest.mark.parametrize(
    ("point", "stage"), [("computed", "parse"), ("before commit", "preview"), ("committed", "dependents")]
)
def test_a_load_outlives_a_killed_worker(commands, path, point, stage):
    mark = path.with_name("killed")
    done = commands.run(mark, "worker", point, stage, "intake", "load", path, "--json", module="tests.crashing")
    assert mark.exists()
    assert (done.returncode, json.loads(done.stdout)["added"]) == (0, RECORDS), done.stderr
    assert_applied_once()
    eventually(lambda: not commands.living())


@pytest.mark.parametrize(
    ("point", "stage"),
    [("chunks stored", "-"), ("computed", "split"), ("before commit", "admission"), ("before commit", "subscribers")],
)
def test_a_killed_command_leaves_no_process_and_finishes_when_run_again(commands, path, point, stage):
    mark = path.with_name("killed")
    killed = commands.run(mark, "command", point, stage, "intake", "load", path, module="tests.crashing")
    assert killed.returncode == -signal.SIGKILL
    eventually(lambda: not commands.living())
    assert Member.objects.count() < RECORDS
    done = commands.run("intake", "load", path, "--json")
    assert (done.returncode, json.loads(done.stdout)["added"]) == (0, RECORDS), done.stderr
    assert_applied_once()
    assert not Batch.objects.exclude(crashes=0).exists()


def test_a_command_uses_a_live_node_and_takes_over_when_that_is_killed(commands, path):
    node = commands.start(
        path.with_name("killed"), "command", "computed", "preview", "worker", "--node", "one", module="tests.crashing"
    )
    eventually(Node.objects.exists)
    assert commands.run("intake", "load", path).returncode == 0
    assert node.wait() == -signal.SIGKILL
    assert_applied_once()
    assert set(Batch.objects.filter(stage="parse").values_list("node__name", flat=True)) == {"one"}
    assert list(Node.objects.order_by("pk").values_list("status", flat=True)) == ["dead", "stopped"]


def test_a_node_recovers_when_its_idle_workers_are_killed(commands, path):
    node = commands.start("worker", "--workers", "2")
    cluster = eventually(lambda: len(found := psutil.Process(node.pid).children(recursive=True)) == 5 and found)
    for worker in sorted(cluster, key=lambda process: process.pid)[1:3]:  # One of them holds the queue's read lock.
        worker.kill()
    assert commands.run("intake", "load", path).returncode == 0
    assert_applied_once()
    assert Node.objects.count() == 1


def test_ctrl_c_stops_a_load_and_keeps_its_run(commands, path, batch_size):
    batch_size(1)
    load = commands.start("intake", "load", path)
    eventually(Batch.objects.filter(stage="parse", status="done").exists)
    os.killpg(load.pid, signal.SIGINT)
    _, err = load.communicate()
    assert (load.returncode, Run.objects.get().status, commands.living()) == (130, "running", [])
    assert "Traceback" not in err
    assert not Batch.objects.filter(status="leased").exists()


def test_two_commands_that_touch_the_same_members_at_once_lose_no_update(commands, path):
    assert commands.run("intake", "load", path).returncode == 0
    loads = []
    for name, value in [("City", "Austin"), ("State", "TX"), ("Street", "1 Elm St")]:
        records = (change(number, **{name: value}) for number in range(1, RECORDS + 1))
        path.with_name(name).write_bytes(xml_file(*records, independent=True))
        loads.append(commands.start("intake", "load", path.with_name(name), "--json"))
    assert [json.loads(load.communicate()[0])["changed"] for load in loads] == [RECORDS] * 3
    assert all(len(found["data"]["Address"]) == 3 for found in members())
