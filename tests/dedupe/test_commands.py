import json

import pytest

from dedupe.models import Hit, Item
from tests.dedupe.messages import EXAMPLES, NAMESPACE, message, payment
from tests.processes import eventually


def hit(item, uow, earlier):
    return {"item": item, "status": "potential", "matches": [{"uow": f"20261201_000{uow}", "item": earlier}]}


@pytest.fixture
def dedupe(sluice, tmp_path):
    assert sluice("dedupe", "define", EXAMPLES / "namespace.xml").status == 0

    def run(subcommand, data, *options):
        (tmp_path / "in").write_bytes(data)
        return sluice("dedupe", subcommand, tmp_path / "in", *options)

    return run


@pytest.mark.parametrize(
    ("first", "second"), [("1-first.txt", "2-repeats.txt"), ("1-first.big-endian.bin", "2-repeats.little-endian.bin")]
)
def test_the_examples_give_their_stated_results(dedupe, first, second):
    def send(name):
        done = dedupe("send", (EXAMPLES / name).read_bytes(), "--json")
        assert done.status == 0
        return done.json

    assert send(first) == {"type": "dupCheck", "uow": "20261201_0001", "items": 3, "hits": []}
    repeats = send(second)
    assert repeats["hits"] == [hit("2001", 1, "1001"), hit("2003", 1, "1003"), hit("2005", 2, "2004")]
    assert (send("2-repeats.txt"), Item.objects.count()) == (repeats, 8)
    assert send("3-rerun.txt")["hits"] == []
    assert [found["item"] for found in send("4-sent-again.txt")["hits"]] == ["1001", "1002", "1003"]
    assert send("5-delete-unit.txt") == {"type": "dupDelUOW", "removed": 3}
    assert send("6-remove.txt") == {"type": "dupRemove", "removed": 2}
    assert send("7-after-removal.txt")["hits"] == []


def test_without_json_it_prints_the_reply_as_text(dedupe):
    dedupe("send", (EXAMPLES / "1-first.txt").read_bytes())
    out = dedupe("send", (EXAMPLES / "2-repeats.little-endian.bin").read_bytes()).out
    assert out.startswith("<mcd>")
    assert ("<Type>dupResponse</Type>" in out, "<GroupId>G2</GroupId>" in out, out.count('"potential"')) == (
        True,
        True,
        3,
    )


def test_a_part_says_that_the_unit_is_not_complete(dedupe):
    done = dedupe("send", message([payment(1)], total=2), "--json")
    assert (done.status, done.json["items"], done.json["complete"]) == (0, 1, False)
    assert "has 1 of its 2 items" in done.err


@pytest.mark.parametrize(
    "data",
    [
        b"",
        message([], "dupOther"),
        message([], Namespace="X"),
        message([], ClientId=""),
        message([payment(1)], total=0),
    ],
    ids=["empty", "type", "namespace", "client", "total"],
)
def test_a_bad_message_is_refused_whole(dedupe, data):
    done = dedupe("send", data, "--json")
    assert (done.status, done.out, len(done.err.splitlines()), Item.objects.count()) == (1, "", 1, 0)


def test_define_waits_for_its_rekeying_and_names_mistakes_by_line(dedupe):
    dedupe("send", message([payment(1)]))
    assert (
        "Version 2 of DUP_PAYMENT is in force"
        in dedupe("define", NAMESPACE.replace(' type="Integer"', "").encode()).err
    )
    refused = dedupe("define", NAMESPACE.replace("Integer", "Whole").encode())
    assert (refused.status, refused.err[:11]) == (1, "in, line 5:")


@pytest.mark.processes
def test_of_two_units_that_arrive_at_once_exactly_one_has_the_hit(commands, namespace, tmp_path):
    node = commands.start("worker", "--workers", "2")
    eventually(lambda: "running" in node.stderr.readline())
    senders = []
    for group in "ABCD":
        (tmp_path / group).write_bytes(message([payment(group, account="AC" if group in "AC" else "BD")], group=group))
        senders.append(commands.start("dedupe", "send", tmp_path / group, "--json"))
    found = [len(json.loads(sender.communicate()[0])["hits"]) for sender in senders]
    assert (found[0] + found[2], found[1] + found[3], Hit.objects.count()) == (1, 1, 2)
