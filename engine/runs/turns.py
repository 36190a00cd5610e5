"""Whose turn it is: of the runs that are free to go and have an unrouted batch, the one that was served longest ago.

Thousands of runs may be queued, so indexes find that run without a visit to each. Every statement here tests the whole
`waiting_rule` on the runs that it reads, and nothing is stored that could strand one.
"""

from typing import Any

from engine import bulk
from engine.runs.waiting_rule import MUST_WAIT

Turn = tuple[Any, int]  # When a run was last served, and its next batch.
FIRST_REACH = 8  # How many runs, or keys, a look reads before it reads more.

# A stage's batches are all routed or all unrouted, so the first tells which.
_TURNS = f"""SELECT run.served_at, CASE WHEN {MUST_WAIT} THEN NULL ELSE (
        SELECT CASE WHEN job_id IS NULL THEN id END FROM engine_batch
        WHERE run_id = run.id AND status = 'pending' AND stage = run.stage ORDER BY id LIMIT 1
    ) END, run.in_line"""

_OF_ONE_RUN = f"{_TURNS} FROM engine_run run WHERE id = %s AND status = 'running'"

_BY_TURN = """SELECT * FROM (
    SELECT id, "key", receipt, stage, in_line, after_id, served_at FROM engine_run
    WHERE in_line = {} AND status = 'running' ORDER BY served_at, receipt LIMIT {{}}) AS few"""
# The limits go in its text, since PostgreSQL keeps no plan for a limit that it does not know.
_LONGEST_WAITING = f"{_TURNS} FROM ({_BY_TURN.format('FALSE')} UNION ALL {_BY_TURN.format('TRUE')}) AS run"

_FIRST_RUNNING = """SELECT id FROM engine_run WHERE status = 'running' AND {} ORDER BY "key", receipt LIMIT 1"""
_NEXT_KEY = '"key" > (SELECT "key" FROM engine_run WHERE id = heads.head)'
_FIRST_OF_EACH_KEY = f"""WITH RECURSIVE heads (head, place) AS (
        SELECT ({_FIRST_RUNNING.format("TRUE")}), 1
        UNION ALL
        SELECT ({_FIRST_RUNNING.format(_NEXT_KEY)}), place + 1 FROM heads WHERE head IS NOT NULL AND place < %s
    )
    {_TURNS} FROM engine_run run WHERE id {bulk.each_in("SELECT head FROM heads")}"""


def _ready(rows: list[Any]) -> list[Turn]:
    return [(served_at, batch_id) for served_at, batch_id, _ in rows if batch_id is not None]


def any_is_running() -> bool:
    """A far cheaper question than whose turn it is, for a node that mostly has nothing to do."""
    return bool(bulk.select_in_index_order(_FIRST_RUNNING.format("TRUE")))


def of_run(run_id: int) -> list[Turn]:
    """The run's turn, if it is free to go and has a batch to take."""
    return _ready(bulk.select_in_index_order(_OF_ONE_RUN, run_id))


def foremost(rival: Turn | None = None) -> list[Turn]:
    """Some turns that may be taken now. The earliest of all is among them, unless the `rival` is earlier still.

    The runs that are in line, and the others, are each read longest waiting first, until one is free. Of the runs in
    line, only the first of a key can be free. So a long line is passed by reading one run of each key instead. Both
    ways reach further by turns, and the shorter one gives the answer.
    """
    found: list[Turn] = []
    reaches = {False: FIRST_REACH, True: FIRST_REACH}  # By `in_line`. Zero once those runs have given their answer.
    while any(reaches.values()):
        rows = bulk.select_in_index_order(_LONGEST_WAITING.format(*reaches.values()))
        for in_line, reach in reaches.items():
            runs = [row for row in rows if row[2] == in_line]
            answer = _answer(runs, in_line, reach, rival) if reach else []
            found += answer or []
            reaches[in_line] = reach * 4 if answer is None else 0
    return found


def _answer(runs: list[Any], in_line: bool, reach: int, rival: Turn | None) -> list[Turn] | None:
    """The turns that a look has found, or None if the look must reach further."""
    if (ready := _ready(runs)) or len(runs) < reach or (rival and runs[-1][0] >= rival[0]):
        return ready
    if in_line and len(heads := bulk.select_in_index_order(_FIRST_OF_EACH_KEY, reach)) < reach:
        return _ready(heads)
    return None
