"""One poll of the folders that this machine can see. Any number of polls may run at once."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from django.conf import settings
from django.utils import timezone

from engine.database import is_outage
from engine.errors import Refused, cause_of, full_disk_message
from engine.failures import describe
from engine.files.drops import looking, places, sending, taking
from engine.models import DropFolder, DroppedFile, OutboundFile
from formats.quoting import printable

SECONDS_PER_FOLDER = 60  # A flood in one folder must not keep the others waiting.
logger = logging.getLogger(__name__)


@dataclass
class Visit:
    """What a poll did in one drop folder."""

    folder: DropFolder
    taken: list[DroppedFile] = field(default_factory=list)
    sent: list[OutboundFile] = field(default_factory=list)
    waiting: int = 0
    skipped: set[str] = field(default_factory=set)
    troubles: dict[str, str] = field(default_factory=dict)


def poll() -> list[Visit]:
    if not settings.DROP_ROOT:
        return []
    visits = [Visit(folder) for folder in DropFolder.objects.filter(enabled=True)]
    for visit in visits:
        _receive(visit)
        if visit.folder.outbound:
            _work_in(visit, visit.folder.outbound, visit.folder.path, "outbound_", _send)
    if unsure := [visit for visit in visits if visit.waiting]:
        time.sleep(looking.STEADY_SECONDS)
        for visit in unsure:
            _receive(visit)
    return visits


def _receive(visit: Visit) -> None:
    _work_in(visit, visit.folder.path, visit.folder.outbound, "", _take)


def _work_in(visit: Visit, path: str, sibling: str, prefix: str, work: Callable[[Visit, int], str]) -> None:
    """Open the folder at `path` and do `work` there.

    A failure stops no other folder. The cause is recorded in the folder's `<prefix>trouble` column.
    """
    try:
        with places.opened(path, [*places.others(visit.folder.pk), *filter(None, [sibling])]) as handle:
            trouble = work(visit, handle)
    except places.OutOfSight:
        visit.skipped.add(path)
        return
    except Refused as refusal:
        trouble = str(refusal)
    except OSError as error:
        advice = "Check its disk, and that Sluice may read and write in it."
        trouble = f"{path} cannot be used: {full_disk_message(error) or f'{error.strerror}. {advice}'}"
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("The folder %s could not be polled.", path)
        trouble = describe(error)
    visit.troubles[path] = trouble
    found = {f"{prefix}seen_at": timezone.now(), f"{prefix}trouble": trouble}
    DropFolder.objects.filter(pk=visit.folder.pk).update(**found)


def _send(visit: Visit, handle: int) -> str:
    visit.sent = sending.send(visit.folder, handle)
    return ""


def _take(visit: Visit, handle: int) -> str:
    """Take the files that have stopped growing, in order of arrival, and return the folder's trouble, if any."""
    folder, ends = visit.folder, time.monotonic() + SECONDS_PER_FOLDER
    taking.move_stored(folder, handle)
    look = looking.look(folder, handle)
    troubles = [f"{printable(name)} is a link or a special file, so it was not taken." for name in look.strays]
    left: list[looking.Sighting] = []
    for seen in look.files:
        if not look.is_steady(seen) or (left and not look.has_waited_long(seen)) or time.monotonic() > ends:
            left.append(seen)
            continue
        try:
            if file := taking.take(folder, handle, seen):
                visit.taken.append(file)
            taking.move_stored(folder, handle)
        except taking.Changed:
            if places.status(handle, seen.name):
                left.append(seen)
        except Exception as error:
            if is_outage(error) or isinstance(error, Refused):  # These are not the file's own troubles.
                raise
            cause = cause_of(error) if isinstance(error, OSError) else describe(error)
            troubles.append(f"{printable(seen.name)} cannot be read: {cause}")
            left.append(seen)
    if left != look.files:
        looking.remember(folder, left)  # Or a new file named like a taken one would inherit its place in line.
    visit.waiting = len(left)
    return "\n".join(troubles[:10])
