"""How an app tells the engine about a kind of run. The engine knows no app."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast

from django.db.models import Model

from engine.errors import Refused
from engine.models import Batch, Run
from formats.batching import batched

if TYPE_CHECKING:
    from engine.runs.leases import Lease

Result = TypeVar("Result")
Counts = Mapping[str, int]


class Work(NamedTuple):
    """A batch to be made: how many items it has, and where to find them."""

    size: int = 1
    payload: Mapping[str, Any] = {}
    route: Mapping[str, Any] = {}  # A job's batch gets its agent and nodes from `engine.jobs.routing.assign`.


def in_batches(name: str, items: Iterable[object], size: int) -> Iterator[Work]:
    """Cut `items` into batches. Each batch's payload holds its items under the key `name`."""
    return (Work(len(some), {name: some}) for some in batched(items, size))


@dataclass(frozen=True)
class Done:
    """What a stored batch means for its run. Only a stage's last batch may hold, turn back or complete the run."""

    counts: Counts = field(default_factory=dict)  # Added to the run's counts.
    next_batches: Iterable[Work] = ()  # For the next stage, which must be marked `handed_over`.
    hold: str = ""  # Hold the run for this reason. If the run is released, the stage is done again.
    back_to: str = ""  # Go back to this stage.
    after: Run | None = None  # With `back_to`: wait until this other run has ended or is held.
    complete: bool = False  # Skip the remaining stages.
    through: str = ""  # The batch has also done the work of the stages up to this one. See `Lease.may_go_on`.


def recounted(run: Run, counts: Counts) -> Counts:
    """The differences to add to a run's counts, so that they come to equal `counts`."""
    return {name: counts.get(name, 0) - run.counts.get(name, 0) for name in {*counts, *run.counts}}


class Stage(ABC, Generic[Result]):
    """One step of a run. Its batches are worked in parallel, and the next stage begins when all are done."""

    name: str
    label: str
    ordered = False  # From this stage on, the run waits for the earlier runs of its key.
    handed_over = False  # Its batches come from the stage before, in `Done.next_batches`, and not from `batches`.

    def batches(self, run: Run) -> Iterable[Work]:
        """The stage's batches. They are made in the transaction that ends the stage before. All or none are routed."""
        return [Work()]

    def compute(self, lease: "Lease") -> Result:
        """Work a batch out, outside any transaction and perhaps more than once. Raising Refused refuses the run."""
        return cast(Result, None)  # A `Stage[None]` may do all its work in `store`.

    @abstractmethod
    def store(self, lease: "Lease", result: Result) -> Done:
        """Write the batch's result, in the transaction that marks the batch done."""

    def discard(self, batch: Batch) -> Counts:
        """Reject the one item of a set-aside batch, and return the change to the run's counts."""
        raise Refused(f'"{self.label}" cannot be left out. Retry the run, or cancel it.')


class Kind:
    """A kind of run, such as the load of a claim file: its stages, and what stopping and resuming it do."""

    name: str
    label: str
    stages: Sequence[Stage[Any]]
    exceptions: Sequence[str] = ()  # The outcomes, other than errors, that leave a record for a person to decide.
    rights: Sequence[str] = ()  # Further permissions that retrying takes, for a run that moves money.

    def stage(self, name: str) -> Stage[Any]:
        return next(stage for stage in self.stages if stage.name == name)

    def was_dry_run(self, run: Run) -> bool:
        """Whether a completed run only worked out what it would do."""
        return False

    def shown_subject(self, run: Run) -> Model:
        """What the run's page links to."""
        return run.subject

    def guards(self, run: Run) -> list[str]:
        """The guards that staff's actions on the run take."""
        return []

    def abandon(self, run: Run) -> Counts:
        """Clean up after a run that is cancelled or refused, and return its final counts."""
        return dict(run.counts)

    def resume(self, run: Run) -> Done:
        """Prepare a cancelled run to go on, or raise Refused if it cannot."""
        return Done()


_kinds: dict[str, Kind] = {}


def register(kind: Kind) -> None:
    _kinds[kind.name] = kind


def kind_of(run: Run) -> Kind:
    return _kinds[run.kind]
