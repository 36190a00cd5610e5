"""Drop folders: the kinds that apps register, and what needs a person. Every command imports this, so it is light."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from engine.models import Company, DropFolder, DroppedFile, Run
from engine.runs import stages

if TYPE_CHECKING:
    from engine.files.options import Option

UNSEEN_FOR = timedelta(minutes=30)
GRACE = timedelta(minutes=2)  # A file that comes just in time is only seen by the next poll.
ALL_REJECTED = "All of its records were rejected, so nothing was loaded. Open what it became for the reasons."
NO_ROOT = "SLUICE_DROP_ROOT is not set on this machine, so it polls no folder. Set it to the folder that holds them."


class Outgoing(NamedTuple):
    sort: str
    number: int
    name: str  # Made by Sluice, never from a partner's text.
    content: Iterable[bytes]
    # For what may leave by one way only. It commits with the record of sending, and is false if another way was first.
    take: Callable[[], object] = lambda: True


class Handler:
    """What a kind of drop folder does with its files. Every `FileType` is a handler."""

    label: str
    sends_back = False  # Whether the folder may have an outbound folder.

    def take(self, folder: DropFolder, stream: BinaryIO, name: str, actor: str) -> tuple[Model, Run]:
        """Return what the file became, and its run. This runs in a transaction, which raising Refused rolls back."""
        raise NotImplementedError

    def outgoing(self, folder: DropFolder) -> Iterable[Outgoing]:
        """The files that have yet to be written to the outbound folder."""
        return ()

    def is_trial(self, run: Run) -> bool:
        """Whether the run's file was only checked. Such a file does not count as the one that was expected."""
        return False

    def folder_options(self) -> Sequence["Option"]:
        return ()

    def check_folder(self, folder: DropFolder) -> None:
        """Raise Refused if the folder, with its options, cannot be saved."""


kinds: dict[str, str] = {}  # By `DropFolder.kind`, the dotted path of the handler.


def register(name: str, handler_path: str) -> None:
    kinds[name] = handler_path


def handler_of(kind: str) -> Handler:
    handler: Handler = import_string(kinds[kind])
    return handler


def refused_files() -> QuerySet[DroppedFile]:
    """Those that nobody has dismissed. Some kinds of file are read, and so refused, only by their runs."""
    undismissed = DroppedFile.objects.filter(dismissed_by="")
    at_once, later = undismissed.exclude(cause=""), undismissed.filter(run__status=Run.Status.REFUSED)
    return DroppedFile.objects.filter(pk__in=at_once.values("pk").union(later.values("pk"), all=True))


def troubles(companies: Iterable[Company] | Iterable[int]) -> QuerySet[DropFolder]:
    """The folders that have a refused or a missing file, that cannot be worked, or that no node sees."""
    long_ago = timezone.now() - UNSEEN_FOR
    unseen = Q(seen_at__lt=long_ago) | Q(outbound_seen_at__lt=long_ago) & ~Q(outbound="")
    failing = Q(enabled=True) & (unseen | ~Q(trouble="") | ~Q(outbound_trouble=""))
    failing |= Q(pk__in=[folder.pk for folder in late(timezone.now())])
    return DropFolder.objects.filter(failing | Q(pk__in=refused_files().values("folder")), company__in=companies)


def overdue(now: datetime) -> Iterator[tuple[str, int, str]]:
    """A key for the cause, the company's id and a sentence, for each folder whose expected file has not come."""
    for folder, due in late(now).items():
        text = f"No file has come to the drop folder {folder}. One was expected by {due:%Y-%m-%d %H:%M %Z}."
        yield f"drop folder {folder.pk} by {due.isoformat()}", folder.company_id, text


def late(now: datetime) -> dict[DropFolder, datetime]:
    """With the latest time by which a file was expected, the folders where none has come since the time before it."""
    from croniter import croniter

    found = {}
    for folder in DropFolder.objects.filter(enabled=True).exclude(expected=""):
        times = croniter(folder.expected, timezone.localtime(now - GRACE))
        due, before = times.get_prev(datetime), times.get_prev(datetime)
        if due >= folder.expected_since and not _has_come(folder, before + min(GRACE, (due - before) / 2)):
            found[folder] = due
    return found


def _has_come(folder: DropFolder, since: datetime) -> bool:
    """A file counts unless nothing of it can be loaded. One that is held for a person counts."""
    files = folder.files.filter(arrived_at__gt=since, cause="").select_related("run")
    kept = files.exclude(run__status__in=[Run.Status.REFUSED, Run.Status.CANCELLED])
    is_trial = handler_of(folder.kind).is_trial
    return any(not (file.run and (file.run.has_only_errors or is_trial(file.run))) for file in kept.iterator(20))


def note_rejection(run: Run, **signal: object) -> None:
    """A file whose records were all rejected needs a person, just as a refused one does."""
    if run.status == Run.Status.COMPLETED and run.has_only_errors:
        DroppedFile.objects.filter(run=run, cause="").update(cause=ALL_REJECTED)


stages.ended.connect(note_rejection)
