"""Time-outs on PostgreSQL, directly and through a real PgBouncer in front of the tests' server."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from threading import Thread
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import environ
import psycopg
import pytest
from django.db import OperationalError, connection
from django.db.models.functions import Now
from django.db.utils import ConnectionHandler

from engine import bulk
from engine.models import Batch
from engine.nodes import sweeps, work
from engine.runs import guards, leases
from tests.builders import roster, xml_file
from tests.engine.numbers import noted
from tests.processes import SERVER, eventually

pytestmark = [pytest.mark.skipif(not SERVER, reason="Needs PostgreSQL."), pytest.mark.usefixtures("transactional_db")]
TIME_OUTS = """SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout'),
    current_setting('client_connection_check_interval'), current_setting('statement_timeout')"""


@pytest.fixture
def pooled(tmp_path):
    """Starts PgBouncer, and gives the URL of the test's database through it."""
    if not (program := shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("PgBouncer is not installed. On Debian: sudo apt-get install pgbouncer")
    server, name = urlsplit(SERVER), connection.settings_dict["NAME"]

    def pooled(mode="session", size=20, round_robin=0):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (users := tmp_path / "users").write_text(f'"{server.username}" "{unquote(server.password or "")}"\n')
        (ini := tmp_path / "pgbouncer.ini").write_text(
            f"[databases]\n{name} = host={server.hostname} port={server.port or 5432}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {users}\n"
            f"pool_mode = {mode}\ndefault_pool_size = {size}\nserver_round_robin = {round_robin}\n"
        )
        user = ["--user", "nobody"] if os.getuid() == 0 else []  # It refuses to run as root.
        process = running.enter_context(subprocess.Popen([program, "--quiet", *user, ini]))
        running.callback(process.kill)

        def listens():
            assert process.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listens)
        return f"postgres://{server.username}:{server.password}@127.0.0.1:{port}/{name}"

    with ExitStack() as running:
        yield pooled


def direct():
    return urlsplit(SERVER)._replace(path=connection.settings_dict["NAME"]).geturl()


@contextmanager
def session(url):
    """A connection as Sluice opens it."""
    with closing(ConnectionHandler({"default": environ.Env.db_url_config(url)})["default"]) as opened:
        opened.ensure_connection()
        yield opened.connection


def time_outs_of_another_client(url):
    with psycopg.connect(url, autocommit=True) as other:
        return other.execute(TIME_OUTS).fetchone()


@pytest.mark.processes
def test_a_file_loads_through_pgbouncer(pooled, commands, profile, tmp_path):
    commands.environment["DATABASE_URL"] = pooled()
    (path := tmp_path / "roster.xml").write_bytes(xml_file(*roster(4)))
    commands.output("intake", "load", path)
    assert bulk.select("SELECT status FROM engine_run") == [("completed",)]
    assert bulk.select("SELECT COUNT(*) FROM intake_member") == [(12,)]


@pytest.mark.parametrize("size", [1, 20])
def test_session_pooling_keeps_the_time_outs_and_passes_them_to_nobody(pooled, size):
    with session(url := pooled(size=size)) as ours:
        assert ours.execute(TIME_OUTS).fetchone() == ("20s", "25s", "2s", "0")
    assert time_outs_of_another_client(url) == ("0", "0", "0", "0")


@pytest.mark.parametrize(("mode", "round_robin"), [("transaction", 0), ("transaction", 1), ("statement", 0)])
def test_a_pool_that_shares_sessions_is_refused_before_anything_is_set(pooled, mode, round_robin):
    url = pooled(mode, round_robin=round_robin)
    if round_robin:
        with psycopg.connect(url) as one, psycopg.connect(url) as two, psycopg.connect(url) as three:
            assert len({each.execute("SELECT pg_backend_pid()").fetchone() for each in (one, two, three)}) == 3
    with pytest.raises(OperationalError, match="pool_mode=session"), session(url):
        pass
    assert time_outs_of_another_client(url) == ("0", "0", "0", "0")


def test_options_in_the_url_replace_only_the_time_outs_that_they_name():
    with session(direct() + "?options=-c%20lock_timeout%3D10s") as ours:
        assert ours.execute(TIME_OUTS).fetchone() == ("10s", "25s", "2s", "0")


@pytest.mark.parametrize("through_pgbouncer", [False, True])
def test_a_query_ends_when_its_client_is_gone(pooled, through_pgbouncer):
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with session(pooled() if through_pgbouncer else direct()) as ours:
        ours.pgconn.send_query(b"SELECT pg_sleep(600)")
        eventually(lambda: bulk.select(sleeping))
    eventually(lambda: not bulk.select(sleeping))


def test_statements_are_limited_while_a_batch_is_computed_even_again_and_less_while_it_is_stored(start, at):
    seen = []

    def look(lease):
        seen.append(bulk.select("SHOW statement_timeout")[0][0])
        if len(seen) == 1:
            guards.take(["numbers"])

    start()
    with at("computed", look), at("before commit", look), at("committed", look):
        work.work_one()
    assert seen == ["1min", "1min", "10min", "0"]


def test_a_batch_whose_query_outlasts_its_lease_is_halved_and_set_aside(start, at, monkeypatch):
    def slow_with_seven(lease):
        if 7 in lease.batch.payload.get("numbers", [])[lease.batch.part]:
            bulk.select("SELECT pg_sleep(2)")

    monkeypatch.setattr(leases, "LEASE_SECONDS", SimpleNamespace(get=lambda: 0.3))
    run = start()
    with at("claimed", slow_with_seven):
        for _ in range(20):
            work.work_one()
    assert noted(run) == list(range(7))
    assert "57014" in run.batches.get(status=Batch.Status.SET_ASIDE).error
    assert bulk.select("SHOW statement_timeout") == [("0",)]


def test_a_sweep_neither_waits_for_nor_takes_a_batch_that_is_stored_past_its_lease(start, at):
    swept = []

    def sweep():
        with closing(connection):
            swept.append(sweeps.sweep())

    def sweep_elsewhere(lease):
        (thread := Thread(target=sweep)).start()
        thread.join()

    run = start()
    with (
        at("computed", lambda lease: lease.held.update(lease_until=Now() - timedelta(seconds=1))),
        at("before commit", sweep_elsewhere),
    ):
        work.work_one()
    assert (len(swept), noted(run), run.batches.filter(crashes=1).count()) == (1, [0, 1, 2, 3], 0)
