"""Which batch a node may take next."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.dispatch import Signal

from engine.models import Batch
from engine.runs import agent_queues, turns

chosen = Signal()  # With `job` and `batch_ids`. A receiver returns whether it moved a batch to another agent or node.

# A `Candidate`, and whether a node may take it. An agent works one batch at a time.
_ROUTED = """(SELECT served_at FROM engine_run WHERE id = batch.run_id), id, job_id,
    (nodes = '' OR REPLACE(nodes, %s, '') <> nodes) AND (SELECT enabled FROM engine_job WHERE name = batch.job_id)
    AND (SELECT id FROM engine_batch
        WHERE status = 'leased' AND job_id = batch.job_id AND agent = batch.agent) IS NULL"""


class Candidate(NamedTuple):
    served_at: Any
    batch_id: int
    job: str | None = None

    def is_reassigned(self) -> bool:
        """Let the routing check a job's batch just before it is taken. If the batch moves, the worker looks again."""
        answers = chosen.send(Batch, job=self.job, batch_ids=[self.batch_id]) if self.job else []
        return any(moved for _, moved in answers)


def stored_names(names: Sequence[str]) -> str:
    """Names of nodes in the form of `Batch.nodes`, where the commas let SQL match a whole name."""
    return f",{','.join(names).casefold()}," if names else ""


def next_batch(node: str) -> Candidate | None:
    """The next batch of the run that has waited longest, so that a small run never waits for a large one."""
    fronts = agent_queues.fronts(_ROUTED, stored_names([node]), few=turns.FIRST_REACH)
    free = [Candidate(*columns) for *columns, is_free in fronts if is_free]
    routed = min(free, key=lambda candidate: candidate.batch_id, default=None)
    unrouted = [Candidate(*turn) for turn in turns.foremost(routed[:2] if routed else None)]
    return min([*unrouted, routed] if routed else unrouted, default=None)


def next_batch_of(run_id: int) -> Candidate | None:
    """The next batch of one run, by the same rules. A job's batches are left to the nodes that they are routed to."""
    found = turns.of_run(run_id)
    return Candidate(*found[0]) if found else None
