"""The database's own count of its work for each statement, which unlike time is the same on every run.

SQLite counts the steps of its virtual machine. On PostgreSQL, a step is a row read from a table.
"""

import re
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import cache

from django.db import connection, transaction

STEPS_PER_TICK = 10
MOST_GROWTH = 15  # For ten times the input. Linear work takes about 10 times the steps, and quadratic work up to 100.
FEW_STEPS = 300  # A smaller count is too coarse to compare with.


@cache
def shape(sql):
    """The statement without what varies with its rows: numbers, and the lengths of its lists."""
    sql = re.sub(r"%s|\?|\b\d+\b", "?", " ".join(sql.split()))
    for value_or_row in (r"\?", r"\((?:[^()]|\([^()]*\))*\)"):
        sql = re.sub(rf"({value_or_row})(, \1)+", r"\1", sql)
    return re.sub(r"(WHEN \([^()]*\) THEN (?:\?|NULL) )+", "WHEN … ", sql)


@contextmanager
def _sqlite_steps():
    ticks = []
    connection.connection.set_progress_handler(lambda: ticks.append(None), STEPS_PER_TICK)
    try:
        yield lambda: len(ticks) * STEPS_PER_TICK
    finally:
        connection.connection.set_progress_handler(None, 0)


@contextmanager
def _postgresql_steps():
    own = "SELECT array_agg(oid)::text FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = %s"
    tables, indexes = (connection.connection.execute(own, [kind]).fetchone()[0] for kind in "ri")
    query = f"""SELECT (SELECT SUM(pg_stat_get_xact_tuples_returned(id)) FROM unnest('{tables}'::oid[]) id)
        + (SELECT SUM(pg_stat_get_xact_tuples_fetched(id)) FROM unnest('{tables}'::oid[] || '{indexes}') id)"""
    yield lambda: int(connection.connection.execute(query, prepare=True).fetchone()[0])


@contextmanager
def counting(steps):
    """Adds to `steps`. Those of fetching rows go to the statement that was started last."""
    with _sqlite_steps() if connection.vendor == "sqlite" else _postgresql_steps() as so_far:
        current, counted = "", so_far()

        def start(sql):
            nonlocal current, counted
            before, counted = counted, so_far()
            steps[current] += counted - before
            current = shape(sql)

        def note_statement(execute, sql, *arguments):
            if "SAVEPOINT" not in sql:  # Those read no rows. After an error, PostgreSQL answers only a rollback.
                start(sql)
            return execute(sql, *arguments)

        with connection.execute_wrapper(note_statement):
            yield
        start("")


def _steps_by_kind(scenario, size):
    kinds = defaultdict(Counter)
    with transaction.atomic():
        scenario(size, lambda kind: counting(kinds[kind]))
        transaction.set_rollback(True)
    assert kinds and all(each.total() for each in kinds.values()), "Nothing was counted."
    return kinds


def outgrowing(scenario, size):
    """A line for each statement whose steps grow faster than the input.

    `scenario(size, measured)` does each kind of work within `with measured("its name"):`. It is run at `size` and at
    ten times that, both from the same database.
    """
    small, large = _steps_by_kind(scenario, size), _steps_by_kind(scenario, size * 10)
    return "\n".join(
        f"{kind}: from {small[kind][sql]:,} to {steps:,} steps in {sql}"
        for kind, statements in large.items()
        for sql, steps in statements.most_common()
        if steps > MOST_GROWTH * max(small[kind][sql], FEW_STEPS)
    )
