"""A database that a released version wrote opens whole, and its work goes on. README.md says what it holds."""

import json
import lzma
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.postgres import programs
from tests.processes import SERVER

HERE = Path(__file__).parent
pytestmark = [pytest.mark.processes, pytest.mark.database, pytest.mark.long]


def unpacked(path):
    return lzma.decompress(path.read_bytes())


def listing(commands):
    return json.loads(commands.output("shell", "-v0", "-c", (HERE / "listing.py").read_text()))


def cut_to(old, new):
    """`new` without the keys that `old` lacks, since a later version may list more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old.keys() & new.keys()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [cut_to(*pair) for pair in zip(old, new, strict=True)]
    return new


def results(holdings):
    """What companies that were given the same work have in common. A later version may word a pend otherwise."""
    claims = [claim | {"claim_number": None, "pended_for": bool(claim["pended_for"])} for claim in holdings["claims"]]
    payments = [row for row in holdings["duplicates"] if not row[0].startswith("Claims")]
    return holdings | {"claims": claims, "duplicates": payments, "remittances": None}


@pytest.fixture(params=sorted(HERE.glob("version-*")), ids=lambda folder: folder.name)
def version(request):
    return request.param


@pytest.fixture
def upgraded(version, machine, tmp_path, request):
    if SERVER:
        url = request.getfixturevalue("new_database")()
        restore = [programs() / "pg_restore", "--no-owner", "--single-transaction", "--dbname", url]
        subprocess.run(restore, input=unpacked(version / "postgresql.xz"), check=True)
        commands = machine(url)
    else:
        (copy := tmp_path / "copy").write_bytes(unpacked(version / "sqlite.xz"))
        commands = machine(sqlite=copy)
    commands.output("migrate")
    return commands


def test_a_released_database_lists_the_same_and_its_work_goes_on(version, upgraded):
    before = json.loads(unpacked(version / "listed.json.xz"))
    assert cut_to(before, listing(upgraded)) == before

    upgraded.output("shell", "-v0", "-c", (HERE / "going_on.py").read_text())
    after = listing(upgraded)
    finished = results(before["Finished"])
    stopped = [name for name in before if name.startswith("Stopped")]
    assert stopped
    for name in stopped:
        assert cut_to(finished, results(after[name])) == finished, name
    assert after["Remitting"]["remittances"] == before["Finished"]["remittances"] != []
    assert cut_to(before["Prototype"], after["Prototype"]) == before["Prototype"]

    short_roster = json.loads(upgraded.output("intake", "release", 5, "--json"))
    assert short_roster["status"] == "completed"
    assert short_roster["terminated"] > 0
    repeated_members = json.loads(upgraded.run("intake", "release", 3, "--json").stdout)
    assert (repeated_members["status"], repeated_members["records"]) == ("completed_with_errors", 9)
    repeated_claims = json.loads(upgraded.output("claims", "release", 3, "--json"))
    assert (repeated_claims["status"], repeated_claims["accepted"]) == ("completed", 12)


# No payee of version 1 owes anything. This leaves an 835 with only a reversal of 75.00, and 9,187.08 waiting.
OWING = """
    UPDATE claims_decision SET to_remit = 1, remittance_id = NULL WHERE remittance_id = 2 AND id > 22;
    UPDATE claims_decision SET outcome = 'reversed', paid = -7500 WHERE id = 22;
    UPDATE claims_remittance SET claims = 1, paid = 0, carried_forward = 7500 WHERE id = 2;"""


@pytest.mark.skipif(bool(SERVER), reason="It edits a SQLite file.")
def test_a_released_forward_balance_is_taken_back_by_the_next_payment(machine, tmp_path):
    (copy := tmp_path / "copy").write_bytes(unpacked(HERE / "version-1" / "sqlite.xz"))
    with closing(sqlite3.connect(copy)) as database:
        database.executescript(OWING)
    (commands := machine(sqlite=copy)).output("migrate")
    done = commands.output("claims", "remit", "--dry-run", "--company", "Finished", "--json")
    assert [(each["group"], each["paid"]) for each in json.loads(done)["remittances"]] == [("2012", "9112.08")]
