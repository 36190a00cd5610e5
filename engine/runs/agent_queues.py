"""The routed batches that wait. They stand in queues: a queue's batches have the same job, agent and nodes.

An agent takes its batches in the order in which they were assigned, so only the first of a queue can be next. However
many batches wait, a look therefore reads one of each queue.
"""

from typing import Any

from engine import bulk

WAITING = """status = 'pending' AND job_id IS NOT NULL
    AND (SELECT status = 'running' AND stage = batch.stage FROM engine_run WHERE id = batch.run_id)"""
_BY_QUEUE = "ORDER BY job_id, agent, nodes, id LIMIT"  # Only the index `batches_by_queue` has this order.
_FIRST = f"(SELECT id FROM engine_batch batch WHERE {WAITING} AND {{}} {_BY_QUEUE} 1)"
_IN_A_LATER_QUEUE = (  # Asked to compare the three columns at once, SQLite would walk through the whole queue.
    "job_id = head.job_id AND agent = head.agent AND nodes > head.nodes",
    "job_id = head.job_id AND agent > head.agent",
    "job_id > head.job_id",
)
_NEXT_HEAD = f"COALESCE({', '.join(map(_FIRST.format, _IN_A_LATER_QUEUE))})"
_HEADS = f"""WITH RECURSIVE heads (head_id) AS (
        SELECT {_FIRST.format("TRUE")}
        UNION ALL
        SELECT (SELECT {_NEXT_HEAD} FROM engine_batch head WHERE id = head_id) FROM heads WHERE head_id IS NOT NULL
    )"""


def fronts(columns: str, *parameters: Any, few: int) -> list[Any]:
    """The `columns` of each queue's first batch, which is called `batch`. If under `few` wait, those of them all."""
    select = f"SELECT {columns} FROM engine_batch batch"
    if len(rows := bulk.select_in_index_order(f"{select} WHERE {WAITING} {_BY_QUEUE} {few}", *parameters)) < few:
        return rows
    is_head = f"id {bulk.each_in('SELECT head_id FROM heads')}"
    return bulk.select_in_index_order(f"{_HEADS} {select} WHERE {is_head}", *parameters)
