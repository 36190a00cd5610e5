"""Prepared statements on PostgreSQL."""

import pytest
from django.db import DataError, connection, transaction

from engine import bulk, prepared
from engine.nodes import work
from tests.processes import SERVER

pytestmark = [pytest.mark.skipif(not SERVER, reason="Needs PostgreSQL."), pytest.mark.usefixtures("transactional_db")]
VERSION = 'SELECT version FROM engine_guard WHERE "key" = %s'
SETTINGS = "SELECT current_setting('enable_sort'), current_setting('enable_seqscan')"


def add_guards(first, last):
    bulk.execute("INSERT INTO engine_guard SELECT n, n FROM generate_series(%s::int, %s) n", first, last)


def test_a_plan_that_was_kept_for_a_tiny_table_does_not_read_the_grown_one(monkeypatch):
    monkeypatch.setattr(prepared, "PLAN_SECONDS", 3600)
    scanned = "SELECT pg_stat_get_xact_tuples_returned('engine_guard'::regclass)"
    add_guards(1, 2)
    bulk.execute("ANALYZE engine_guard")
    for _ in range(10):
        bulk.select_often(VERSION, "1")
    kept = "SELECT generic_plans > 0 FROM pg_prepared_statements WHERE statement LIKE %s"
    assert bulk.select(kept, "%AS SELECT version FROM engine_guard%") == [(True,)]
    add_guards(3, 2000)
    with transaction.atomic():
        before = bulk.select(scanned)
        assert bulk.select_often(VERSION, "1999") == [(1999,)]
        assert bulk.select(scanned) == before


def test_a_statement_works_after_an_error_a_rollback_and_a_new_connection():
    share = "SELECT 6 / %s::int"
    with pytest.raises(DataError), transaction.atomic():
        bulk.select_often(share, 0)
    assert bulk.select_often(share, 2) == [(3,)]
    connection.close()
    assert bulk.select_often(share, 3) == [(2,)]


def test_text_stays_text():
    text = "'; %s $1 \\"
    assert bulk.select_often("SELECT '%%' || %s", text) == [(f"%{text}",)]


def test_the_planner_is_restricted_for_one_statement_even_if_it_fails():
    assert bulk.select_in_index_order(SETTINGS) == [("off", "off")]
    with pytest.raises(DataError):
        bulk.select_in_index_order("SELECT 1 / %s::int", 0)
    assert bulk.select(SETTINGS) == [("on", "on")]


def test_storing_a_batch_waits_for_the_disk_although_taking_it_does_not(start, at):
    seen = []
    start()
    with at("before commit", lambda lease: seen.extend(bulk.select("SHOW synchronous_commit"))):
        work.work_one()
    assert seen == [("on",)]
