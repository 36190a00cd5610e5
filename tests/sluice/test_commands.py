"""The real `sluice`, as a newcomer meets it."""

import os
import re
import signal
import socket
import stat
import subprocess
import sys
import zipfile
from urllib.request import urlopen

import pytest

from engine import system_settings
from engine.models import Node
from tests.processes import ROOT, address_in, eventually, said_until_ready

pytestmark = pytest.mark.processes


@pytest.mark.parametrize("arguments", [("setting",), ("intake", "members", "--group", "1"), ("changepassword", "ada")])
def test_a_command_on_a_new_database_says_to_migrate(newcomer, arguments):
    done = newcomer.run(*arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "Run `sluice migrate`" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [("nonsense",), ("addstatictoken", "ada"), ("intake",), ("intake", "load"), ("worker", "--workers", "0")],
)
def test_wrong_usage_exits_2(newcomer, arguments):
    assert newcomer.run(*arguments).returncode == 2


def test_data_and_the_secret_key_are_private(migrated_sqlite):
    home = migrated_sqlite.parent
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [home, *home.iterdir()]}
    assert modes == {"home": 0o700, "secret_key": 0o600, "sluice.sqlite3": 0o600}


@pytest.mark.parametrize(
    "stop",
    [
        lambda pid: os.killpg(pid, signal.SIGINT),
        lambda pid: os.kill(pid, signal.SIGTERM),
        lambda pid: os.killpg(pid, signal.SIGTERM),
    ],
    ids=["ctrl-c", "sigterm", "sigterm-to-all"],
)
def test_serve_stops_cleanly(commands, stop):
    server = commands.start("serve", "--port", "0")
    assert b"Sluice" in urlopen(address_in(said_until_ready(server))).read()
    stop(server.pid)
    _, err = server.communicate()
    assert (server.returncode, err, Node.objects.get().status) == (0, "Stopped.\n", "stopped")
    eventually(lambda: not commands.living())


def test_serve_refuses_a_port_that_is_taken(newcomer):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = newcomer.run("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 1
    assert "Choose another with --port" in done.stderr


def test_a_node_follows_the_cpu_share_without_a_restart_and_stops_cleanly(commands):
    system_settings.change("CpuSharePercent", "100", "tester")
    node = commands.start("worker", "--node", "one")
    eventually(Node.objects.exists)
    system_settings.change("CpuSharePercent", "1", "tester")
    eventually(lambda: Node.objects.get().workers == 1 and len(commands.living()) == 5)  # With django-q's three.
    node.terminate()
    assert (node.wait(), Node.objects.get().status, commands.living()) == (0, "stopped", [])


@pytest.mark.long
def test_the_demo_runs_from_a_wheel_outside_the_checkout(newcomer, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    where = newcomer.run("shell", "-v0", "-c", "from engine import demo; print(demo.EXAMPLES)", cwd=tmp_path / "site")
    assert where.stdout.startswith(str(tmp_path / "site"))

    demo = newcomer.start("demo", "--port", "0", cwd=tmp_path / "site")
    said = said_until_ready(demo)
    assert re.search(r"Password: \S{12}", said)
    assert urlopen(address_in(said)).read().count(b"sluice.css") == 1
    assert urlopen(f"{address_in(said)}/static/engine/sluice.css").status == 200
    demo.terminate()
    loaded = demo.communicate()[1]
    assert loaded.startswith("families.xml: completed with errors\n")
    assert "changes.834: completed\nfamilies.xml: held\n" in loaded
    assert "roster.csv: completed\nroster-cut-short.csv: held\n" in loaded
    assert "visits.837: completed\nunbalanced.837: completed with errors\n" in loaded
    assert "2-repeats.txt: in review\n" in loaded
    assert "DCR: 6 of 9 events published\n" in loaded
    assert "Nightly analysis: 8 findings\n" in loaded
    assert not list(tmp_path.glob("sluice-demo-*"))


@pytest.mark.parametrize("name", ["DATABASE_URL", "TIME_ZONE"])
def test_a_mistake_in_the_environment_is_named_in_one_line(newcomer, name):
    newcomer.environment[name] = "nonsense"
    done = newcomer.run("setting")
    assert (done.returncode, len(done.stderr.splitlines()), name in done.stderr) == (1, 1, True)
