"""When a run must wait for another. Waiting is worked out and never stored, so nothing has to remember to wake a run.

A run that is in line waits for the earlier runs of its key that have not ended. Any run waits for the one that it goes
`after`, while that one is under way. The SQL here is about a row of `engine_run` that is called `run`.
"""

from django.db.models import BooleanField, Func, Q

from engine import bulk
from engine.models import Run

# Only the first run of each status is read, however long the line.
# Asked for `"key" = run."key"`, PostgreSQL may walk all runs by receipt. Only `runs_in_line` has this order.
_FIRST_OF_ITS_KEY = """CASE WHEN run.in_line THEN (
    SELECT CASE WHEN "key" = run."key" AND receipt < run.receipt THEN id END FROM engine_run
    WHERE status = '{}' AND "key" >= run."key" ORDER BY "key", receipt LIMIT 1) END"""
_UNDER_WAY = ", ".join(f"'{status}'" for status in Run.UNDER_WAY)
_AFTER = f"(SELECT CASE WHEN status IN ({_UNDER_WAY}) THEN id END FROM engine_run WHERE id = run.after_id)"
_AHEAD = ", ".join([*map(_FIRST_OF_ITS_KEY.format, Run.OPEN), _AFTER])  # Each is the id of a run to wait for, or NULL.

MUST_WAIT = f"COALESCE({_AHEAD}) IS NOT NULL"


def waits(path: str = "") -> Q:
    """The rule as a condition for the ORM. `path` leads to the run from the rows being filtered: "run__"."""
    template = f"(SELECT {MUST_WAIT} FROM engine_run run WHERE run.id = %(expressions)s)"
    return Q(Func(f"{path}pk", template=template, output_field=BooleanField()))


def runs_ahead(run: Run) -> list[Run]:
    """The runs that this one waits for. Of its key's runs, only the first of each status is given."""
    found = bulk.select_in_index_order(f"SELECT {_AHEAD} FROM engine_run run WHERE id = %s", run.pk)
    if not (ids := [pk for row in found for pk in row if pk]):
        return []
    in_list, parameter = bulk.one_of(ids)
    return bulk.objects(Run, f"WHERE id {in_list}", parameter)
