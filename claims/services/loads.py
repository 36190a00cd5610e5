"""Taking in a claim file, and releasing or discarding one that is held."""

from datetime import date
from typing import BinaryIO, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from claims.models import ClaimFile
from claims.services.loading.context import ACCEPTED, company_key
from claims.services.loading.kind import LOAD
from engine.errors import Refused
from engine.files import storage
from engine.models import Company, Run
from engine.runs import guards, lifecycle
from formats.quoting import printable


class Submission(NamedTuple):
    file: ClaimFile
    resumed: bool = False


def submit(stream: BinaryIO, name: str, *, company: Company, actor: str, received: date | None = None) -> Submission:
    """Store the file and queue its load. It is not read here, so that even a refusal is on record."""
    today = timezone.localdate()
    stored = storage.store(stream)
    with transaction.atomic():
        key = company_key(company.pk)
        guards.take([key])  # Two people may send the same file at once.
        if file := _unfinished(company, stored.sha256):
            for run in (file.conversion, file.adjudication):
                if run and run.status == Run.Status.CANCELLED:
                    lifecycle.retry(run, actor)
            return Submission(file, resumed=True)
        file = ClaimFile(company=company, name=printable(name), stored=stored, received=received or today)
        with lifecycle.starting(LOAD, company, file, file.name, actor, key) as file.run:
            file.save()
    return Submission(file)


def _unfinished(company: Company, sha256: str) -> ClaimFile | None:
    undecided = Q(run__counts__has_key=ACCEPTED) & ~Q(adjudication__status=Run.Status.COMPLETED)
    files = ClaimFile.objects.filter(Q(run__status__in=Run.OPEN) | undecided)
    return files.filter(company=company, stored__sha256=sha256).first()


def release(file: ClaimFile, actor: str) -> None:
    _expect_held(file)
    with lifecycle.holding(file.run):
        file.released_by = actor
        file.save(update_fields=["released_by"])
        lifecycle.reopen(file.run, LOAD.resume(file.run), f"Released by {actor}.")


def discard(file: ClaimFile, actor: str) -> None:
    _expect_held(file)
    lifecycle.discard_held(file.run, actor)


def _expect_held(file: ClaimFile) -> None:
    file.run.refresh_from_db()
    if file.run.status != Run.Status.HELD:
        raise Refused(f"File {file.pk} is {file.run.status}. Only a held file can be released or discarded.")
