"""The move to PostgreSQL and both kinds of backup, by real commands on the demo's data."""

import json
import shutil
import sqlite3
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest

from sluice.database_copy import ROWS_WHEN_NEW
from tests.builders import EXAMPLES
from tests.processes import SERVER, Commands

pytestmark = pytest.mark.processes
on_postgres = pytest.mark.skipif(not SERVER, reason="needs PostgreSQL")

FILL = """
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from engine.access import rights
from engine.models import Company
from sluice import demo

# As in a database that has been upgraded, these get other ids than a new one gives them.
ContentType.objects.filter(model="company").delete()
ContentType.objects.clear_cache()
call_command("migrate", verbosity=0)
with demo.loaded(print):
    ada = User.objects.create_user("ada", password="open sesame", is_staff=True)
rights.grant(rights.ACCESS, ada, Company.objects.get(), Company.objects.get(), "demo")
User.objects.create(pk=500, username="gone").delete()
"""
DIGESTS = """
import hashlib, json
from django.apps import apps

def plain(value):
    return bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)

def digest(model):
    rows = sorted(json.dumps(row, sort_keys=True, default=plain) for row in model._base_manager.values_list())
    return [len(rows), hashlib.sha256("".join(rows).encode()).hexdigest()]

models = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
print(json.dumps({model._meta.label: digest(model) for model in models}))
"""
SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
from engine.access import rights

form = {"username": "ada", "password": "open sesame", "next": "/admin/"}
page = Client(SERVER_NAME="localhost").post("/admin/login/", form, follow=True)
print(page.status_code, page.wsgi_request.user, *rights.companies_of(page.wsgi_request.user))
print(User.objects.create(username="next").pk)
"""


def digests(commands):
    return json.loads(commands.output("shell", "-v0", "-c", DIGESTS))


def lists(commands):
    asked = [("intake", "members", "--group", "2012", "--json"), ("claims", "list", "--json")]
    return [json.loads(commands.output(*arguments)) for arguments in asked]


def assert_in_working_order(commands, listed):
    assert lists(commands) == listed
    assert commands.output("shell", "-v0", "-c", SIGN_IN) == "200 ada Prototype\n501\n"
    commands.output("intake", "profile", "Census", "--definition", "Members", "--group", "77")
    load = ("intake", "load", EXAMPLES / "roster.csv", "--profile", "Census", "--group", "77", "--json")
    loaded = json.loads(commands.output(*load))
    assert loaded["added"] == loaded["records"] > 0


def assert_refused(done, message):
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    assert message in done.stderr


@pytest.fixture(scope="module")
def demo(once, migrated_sqlite):
    def fill(home):
        shutil.copy(migrated_sqlite, home)
        commands = Commands(SLUICE_HOME=str(home), DATABASE_URL="")
        try:
            commands.output("shell", "-v0", "-c", FILL)
            (home / "listed.json").write_text(json.dumps(lists(commands)))
        finally:
            commands.end()

    home = once("demo", fill)
    listed = json.loads((home / "listed.json").read_text())
    assert all(listed)
    return home, listed


@pytest.fixture
def source(demo, machine):
    return machine(sqlite=demo[0] / "sluice.sqlite3")


def sqlite_of(commands):
    return closing(sqlite3.connect(f"{commands.environment['SLUICE_HOME']}/sluice.sqlite3", isolation_level=None))


def test_a_backup_taken_during_a_write_restores_what_was_committed(demo, source, machine, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    with sqlite_of(source) as writer:
        writer.execute("UPDATE auth_user SET first_name = 'Ada'")  # It is only in the write-ahead log so far.
        before = digests(source)
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM engine_filechunk")
        with ThreadPoolExecutor() as pool:
            backup = pool.submit(source.output, "backup", folder / "monday")
            while not (backup.done() or any(path.stat().st_size for path in folder.iterdir())):
                time.sleep(0.05)
            writer.execute("ROLLBACK")  # The copy has begun. Its entry in the access log waits for this write.
            backup.result()
    assert json.loads(source.output("audit", "--json"))[-1]["object"] == "A backup of the database"
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in folder.iterdir()] == [("monday", 0o600)]
    restored = machine(sqlite=folder / "monday")
    assert digests(restored) == before
    assert_in_working_order(restored, demo[1])


def test_a_backup_that_cannot_be_right_is_refused_and_leaves_nothing(source, machine, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    (folder / "monday").write_text("earlier")
    assert_refused(source.run("backup", folder / "monday"), "exists. Name a new file.")
    assert_refused(source.run("backup", folder / "missing" / "tuesday"), "cannot be written: No such file")
    assert_refused(machine().run("backup", folder / "tuesday"), "holds no data")
    with sqlite_of(source) as database:
        database.executescript(
            "CREATE TABLE bad (x CHECK (x > 0)); PRAGMA ignore_check_constraints = 1; INSERT INTO bad VALUES (0)"
        )
    assert_refused(source.run("backup", folder / "tuesday"), "is damaged")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"monday": "earlier"}


def test_the_move_knows_how_many_rows_each_table_of_a_new_database_has(migrated_sqlite):
    with closing(sqlite3.connect(f"file:{migrated_sqlite}?immutable=1", uri=True)) as new:
        tables = {name for (name,) in new.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        tables -= {"django_migrations", "sqlite_sequence"}
        rows = {table: new.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}
    assert {table: count for table, count in rows.items() if count} == ROWS_WHEN_NEW


@pytest.mark.long
@on_postgres
def test_everything_survives_the_move_and_then_a_dump_and_restore(demo, source, machine, new_database, tmp_path):
    url, second_url = new_database(migrated=True), new_database()
    moved, restored, done = machine(url), machine(second_url), source.run("copy-database", url)
    before = digests(source)
    assert json.loads(moved.output("audit", "--json"))[-1]["object"] == "A copy of the database, to PostgreSQL"
    assert f"Copied {sum(rows for rows, _ in before.values()):,} rows" in done.stderr
    assert digests(moved) == before
    assert_refused(source.run("copy-database", url), "already has data")
    assert_refused(moved.run("backup", tmp_path / "dump"), "pg_dump")

    subprocess.run(["pg_dump", "--format=custom", "--file", tmp_path / "dump", url], check=True)
    restore = ["pg_restore", "--single-transaction", "--no-owner", "--dbname", second_url, tmp_path / "dump"]
    subprocess.run(restore, check=True)
    assert digests(restored) == before
    assert_in_working_order(moved, demo[1])
    assert_in_working_order(restored, demo[1])


@pytest.mark.long
@on_postgres
def test_a_move_that_is_refused_or_fails_changes_nothing_and_tells_no_secret(source, machine, new_database):
    url = new_database()
    password = urlsplit(url).password
    wrong = source.run("copy-database", url.replace(password, "open-sesame"))
    assert_refused(wrong, "the user or the password is wrong")
    assert "sesame" not in wrong.stderr
    assert_refused(source.run("copy-database", url), "Run `sluice migrate`")
    with psycopg.connect(url) as database:
        assert database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall() == []
    target = machine(url := new_database(migrated=True))
    before = digests(target)

    node = source.start("worker", "--node", "east", "--workers", "1")
    assert "is running" in node.stderr.readline()
    assert_refused(source.run("copy-database", url), "The node east")
    node.terminate()
    node.communicate()

    with sqlite_of(source) as database:
        database.execute("UPDATE auth_user SET first_name = ? WHERE username = 'ada'", ["Private" * 30])
    failed = source.run("copy-database", url)
    assert_refused(failed, "Copying auth_user failed at row 2, column first_name")
    assert "Private" not in failed.stderr and password not in failed.stderr
    assert digests(target) == before
    with psycopg.connect(url) as database:
        assert database.execute("SELECT count(*) FROM pg_constraint WHERE contype = 'f'").fetchone()[0] > 100
