"""Which agent works a job's batch, and on which nodes.

A batch keeps the facts that it is routed by, so it can be reassigned when the decision table or the cap changes.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import orjson
from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Now

from engine import bulk, rows
from engine.errors import Refused
from engine.jobs import job_types
from engine.models import Batch, DecisionRow, Run
from engine.nodes import heartbeats
from engine.runs import agent_queues
from engine.runs.eligibility import stored_names
from engine.runs.kinds import Work
from engine.system_settings import FAILOVER

MOST_AGENTS = 64
SWEPT_ONE_BY_ONE = 200  # If more batches wait, a sweep checks only the first of each agent's queue.
_ROWS_OF_JOB = "WHERE table_id = (SELECT id FROM engine_decisiontable WHERE job_id = %s) ORDER BY position, id"

Facts = Mapping[str, Sequence[str]]  # For each condition, the values that meet it.


class Agent(NamedTuple):
    number: int
    nodes: list[str]  # The nodes that may work its batches. Empty means any node.


class Router:
    """A job's decision table and its cap on the number of agents, as they now stand."""

    def __init__(self, job: str) -> None:
        self.cap = job_types.routed(job).agents.get()
        self.rows = bulk.objects(DecisionRow, _ROWS_OF_JOB, job)

    @cached_property
    def _alive(self) -> set[str]:
        return {name.casefold() for name in heartbeats.alive().values_list("name", flat=True)}

    def are_down(self, nodes: Sequence[str]) -> bool:
        return bool(nodes) and self._alive.isdisjoint(map(str.casefold, nodes))

    def agents_for(self, facts: Facts) -> list[Agent]:
        """The agents of the first row that the facts match or, if no row does, all agents on any node."""
        for row in self.rows:
            if all(_meets(facts.get(name, ()), wanted) for name, wanted in row.conditions.items()):
                return self.agents_of(row)
        return [Agent(number, []) for number in range(1, self.cap + 1)]

    def agents_of(self, row: DecisionRow) -> list[Agent]:
        """A row's agents up to the cap. If all are above the cap, lower numbers stand in for them, on their nodes."""
        working = [Agent(number, names) for number, names in row.agents if number <= self.cap]
        return working or [Agent((number - 1) % self.cap + 1, names) for number, names in row.agents]

    def agent_for(self, facts: Facts, turn: int) -> Agent:
        agents = self.agents_for(facts)
        return agents[turn % len(agents)]


def _meets(values: Sequence[str], wanted: str) -> bool:
    return not wanted or wanted.strip().casefold() in [value.casefold() for value in values]


def assign(job: str, groups: Iterable[tuple[Facts, Iterable[int]]], size: int) -> Iterator[Work]:
    """Assign items to agents round-robin, in batches of at most `size`.

    Each group holds items that have the same facts. An item is its number, counted from 1 in order of receipt.
    """
    router, rounds = Router(job), count()

    def batches(facts: Facts, agents: list[Agent], items_by_index: dict[int, list[int]]) -> Iterator[Work]:
        first_turn = next(rounds) * len(agents)
        for index, items in items_by_index.items():
            route = {"job_id": job, "facts": facts, "turn": first_turn + index, "agent": agents[index].number}
            yield Work(len(items), {"items": items}, route | {"nodes": stored_names(agents[index].nodes)})

    for facts, items in groups:
        agents, items_by_index = router.agents_for(facts), defaultdict[int, list[int]](list)
        for item in items:
            index = (item - 1) % len(agents)
            if len(items_by_index[index]) == size:
                yield from batches(facts, agents, items_by_index)
                items_by_index = defaultdict(list)
            items_by_index[index].append(item)
        yield from batches(facts, agents, items_by_index)


def waiting(job: str) -> QuerySet[Batch]:
    return Batch.objects.filter(job=job, status=Batch.Status.PENDING, run__status=Run.Status.RUNNING)


def reassign(job: str, only: Sequence[int] | None = None) -> bool:
    """Reassign waiting batches by today's decision table, cap and living nodes. Returns whether any batch moved."""
    in_list, ids = bulk.each_of(only or [])
    which, parameter = (f"job_id = %s AND {agent_queues.WAITING}", job) if only is None else (f"id {in_list}", ids)
    batches = bulk.select(
        f"""SELECT id, facts, turn, stranded_at <= {rows.from_now(-FAILOVER.get())}, agent, nodes,
        stranded_at IS NOT NULL FROM engine_batch batch WHERE {which}""",
        parameter,
    )
    router = Router(job)
    moves: dict[tuple[int, str, bool], list[int]] = defaultdict(list)
    for pk, facts, turn, is_overdue, *place in batches:
        agent, names = router.agent_for(orjson.loads(facts), turn or 0)
        is_stranded = router.are_down(names)
        new_place = (agent, "" if is_stranded and is_overdue else stored_names(names), is_stranded)
        if new_place != tuple(place):
            moves[new_place].append(pk)
    for (agent, stored, is_stranded), moved in moves.items():
        since = Coalesce("stranded_at", Now()) if is_stranded else None
        pending = Batch.objects.filter(pk__in=moved, status=Batch.Status.PENDING)
        pending.update(agent=agent, nodes=stored, stranded_at=since)
    return bool(moves)


def reassign_all(**signal: object) -> None:
    by_job = defaultdict(list)
    for job, batch_id in agent_queues.fronts("job_id, id", few=SWEPT_ONE_BY_ONE):
        by_job[job].append(batch_id)
    for job in by_job.keys() & job_types.declared():
        reassign_if_outdated(job, by_job[job])


def reassign_if_outdated(job: str, batch_ids: Sequence[int], **signal: object) -> bool:
    """Check some batches, such as the one that a worker is about to take. If any has moved, check all of the job's."""
    if outdated := reassign(job, only=batch_ids):
        reassign(job)
    return outdated


def parse_agents(text: str) -> list[list[Any]]:
    """Read "1: east; 2: west, east", as staff type it, into pairs of an agent's number and its nodes."""
    agents: dict[int, list[str]] = {}
    for part in filter(None, map(str.strip, re.split(r"[;\r\n]", text))):
        numbers, _, names = part.partition(":")
        for number in re.split(r"[,\s]+", numbers.strip()):
            if not (number.isdecimal() and len(number) < 9 and 1 <= int(number) <= MOST_AGENTS):
                raise Refused(
                    f'"{part}" must start with an agent\'s number from 1 to {MOST_AGENTS}, as in "1: east; 2: west".'
                )
            if int(number) in agents:
                raise Refused(f'Agent {number} is given twice. List its nodes together, as in "{number}: east, west".')
            if ":" in names:
                raise Refused(f'"{part}" has two agents. Put ";" between them, as in "1: east; 2: west".')
            agents[int(number)] = list(dict.fromkeys(filter(None, map(str.strip, names.split(",")))))
    if not agents:
        raise Refused('Give at least one agent, as in "1: east; 2: west, east".')
    return [[number, names] for number, names in agents.items()]


def agents_text(pairs: Iterable[Sequence[Any]]) -> str:
    return "; ".join(f"{number}: {', '.join(names)}" if names else str(number) for number, names in pairs)
