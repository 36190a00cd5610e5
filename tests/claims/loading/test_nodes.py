"""Claim files on real nodes."""

import json
import signal

import pytest

from claims.models import Claim
from engine import system_settings
from engine.jobs import routing
from engine.models import DecisionRow, DecisionTable, Node
from tests.builders import EXAMPLES
from tests.claims.visits import CLAIMS, sent
from tests.processes import eventually

pytestmark = pytest.mark.processes


@pytest.fixture
def write(commands, company, tmp_path):
    system_settings.change("ClaimBatchSize", "2", "tester")

    def write(control):
        (tmp_path / f"{control}.837").write_bytes(sent(control))
        return tmp_path / f"{control}.837"

    return write


def route(agents):
    table = DecisionTable.objects.get(name="DetermineX12BatchAgentNumber")
    DecisionRow.objects.create(table=table, position=1, agents=routing.parse_agents(agents))


def converters():
    return [(claim.batch.agent, claim.batch.node.name) for claim in Claim.objects.order_by("number")]


def test_two_nodes_convert_what_is_routed_to_them_with_as_many_agents_as_the_setting_allows(commands, write):
    route("1: east; 2: west; 3: east")
    for name in ("east", "west"):
        commands.start("worker", "--node", name, "--workers", "2")
    eventually(lambda: Node.objects.count() == 2)
    for agents in (3, 2, 1):
        system_settings.change("NumberofAgentsN837", str(agents), "tester")
        assert commands.run("claims", "load", write(agents)).returncode == 0
    one, two, three = (1, "east"), (2, "west"), (3, "east")
    assert converters() == [one, two, three] * 4 + [one, two] * 6 + [one] * CLAIMS


def test_work_for_a_node_that_is_down_is_announced_and_then_moves(commands, write):
    route("1: east")
    system_settings.change("FailoverSeconds", "3", "tester")
    done = commands.run("claims", "load", write(1))
    assert (done.returncode, Claim.objects.count()) == (0, CLAIMS)
    assert "Its nodes are down (east)" in done.stderr


@pytest.mark.parametrize("stage", ["admit", "debatch", "acknowledge", "convert"])
def test_a_killed_load_finishes_when_run_again_with_each_claim_once(commands, write, stage):
    path = write(1)
    crash = (path.with_name("killed"), "command", "before commit", stage)
    assert commands.run(*crash, "claims", "load", path, module="tests.crashing").returncode == -signal.SIGKILL
    eventually(lambda: not commands.living())
    done = commands.run("claims", "load", path, "--json", "--acks", path.with_name("acks"))
    assert (done.returncode, json.loads(done.stdout)["accepted"]) == (0, CLAIMS), done.stderr
    assert list(Claim.objects.order_by("number").values_list("number", flat=True)) == list(range(1, CLAIMS + 1))
    assert len(list(path.with_name("acks").iterdir())) == 2


@pytest.mark.parametrize("victim", ["worker", "command"])
def test_the_cents_are_the_same_after_a_crash(commands, world, write, victim):
    load = ("claims", "load", write(1), "--received", "2026-09-01")
    system_settings.change("ClaimBatchSize", "1", "tester")
    mark = load[2].with_name("killed")
    commands.run(mark, victim, "before commit", "adjudicate", *load, module="tests.crashing")
    assert (mark.exists(), commands.run(*load).returncode) == (True, 0)
    listed = json.loads(commands.run("claims", "list", "--json").stdout)
    expected = json.loads((EXAMPLES.parent / "claims" / "visits.claims.json").read_text())
    assert [{key: found[key] for key in wanted} for found, wanted in zip(listed, expected, strict=True)] == expected
