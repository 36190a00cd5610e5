"""The run of a payment file. It has a stage of its own to read the file, and then those of a message."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple, cast

from django.db.models import Model, Q, QuerySet

from dedupe.models import Item, PaymentFile, Request, Unit
from dedupe.rules.digests import DIGEST_LIMIT
from dedupe.rules.keys import Rules
from dedupe.rules.messages.framing import TEXT
from dedupe.rules.values import CHECK, Envelope, Prepared
from dedupe.services import history
from dedupe.services.checking.admitting import Admit
from dedupe.services.checking.answering import Answer, Reply
from dedupe.services.checking.context import BATCH_SIZE
from dedupe.services.checking.kind import CheckingKind
from dedupe.services.checking.matching import Match
from engine import bulk
from engine.errors import refusal
from engine.files.storage import open_stored
from engine.models import Run
from engine.runs.kinds import Counts, Done, Stage, recounted
from engine.runs.leases import Lease
from formats.batching import batched
from formats.errors import FormatError
from formats.payments.items import Payment

NOT_COMPARED = "not_compared"
NO_KEY = "empty, unreadable or excluded key"
IDS_KEPT = 10  # For each reason not to compare.
MOST_BYTES_IN_MEMORY = 1 << 22


class Reading(NamedTuple):
    file: PaymentFile  # With what the reading found, unsaved.
    spool: IO[bytes]  # Pickled lists of rows of `history.ITEM_COLUMNS`.
    size: int
    digest: int


class ReadFile(Stage[Reading]):
    """A file's totals come last, so its rows wait in a temporary file until all of it has been read."""

    name, label = "read", "Reading the file"
    ordered = True  # A re-keying that came first must have ended.

    def compute(self, lease: Lease) -> Reading:
        from dedupe.rules.files.contents import read_contents  # Other commands start without the readers.

        file = cast(PaymentFile, lease.run.subject)
        rules, generation = history.in_force(file.namespace_id)
        spool, size = SpooledTemporaryFile(MOST_BYTES_IN_MEMORY), 0  # noqa: SIM115
        reasons: dict[str, dict[str, Any]] = {}
        try:
            contents = read_contents(partial(open_stored, file.stored), rules, file.date_order, lease.renew)
            for rows in batched(_rows(contents.items, rules, generation, reasons), BATCH_SIZE.get()):
                pickle.dump(rows, spool)
                size += len(rows)
                lease.renew()
        except FormatError as error:
            spool.close()
            raise refusal(file.name, error) from None
        file.format, file.ignored, file.not_compared = contents.format, contents.ignored, list(reasons.values())
        return Reading(file, spool, size, contents.digest % DIGEST_LIMIT)

    def store(self, lease: Lease, result: Reading) -> Done:
        file, spool, size, digest = result
        file.came_before = _twins_in_history(file, digest).first()
        file.save()
        envelope = _envelope(file)
        columns = {"type": CHECK, "group_id": envelope.usr["GroupId"], "envelope": envelope, "total": size}
        request, _ = Request.objects.update_or_create(
            run=lease.run, defaults=columns | {"namespace": file.namespace, "size": size, "digest": digest}
        )
        with spool:
            end = spool.tell()
            spool.seek(0)
            while spool.tell() < end:
                rows = [(*row, request.pk, False) for row in pickle.load(spool)]
                bulk.insert(Item, [*history.ITEM_COLUMNS, "request_id", "removed"], rows)
        return Done(recounted(lease.run, {"pending": size}))


def _rows(
    items: Iterator[Payment], rules: Rules, generation: int, reasons: dict[str, dict[str, Any]]
) -> Iterator[bulk.Row]:
    """Each item's row. One that is no payment keeps only its id, so that no later change of keys compares it."""
    for number, (place, _, fields, passed) in enumerate(items, 1):
        try:
            item = (
                Prepared(fields[rules.item_id], {}, None, None, None) if passed else rules.prepare(fields, generation)
            )
        except FormatError as error:
            raise FormatError(f"The item at {place} cannot be checked. {error.message}") from None
        name = item.name or place
        if item.key is None:
            reason = passed or NO_KEY
            tally = reasons.setdefault(reason, {"reason": reason, "count": 0, "first": []})
            tally["count"] += 1
            if tally["count"] <= IDS_KEPT:
                tally["first"].append(name)
        yield name, bulk.as_json(item.values), item.key, item.removal_key, item.mark, number


def _twins_in_history(file: PaymentFile, digest: int) -> QuerySet[PaymentFile]:
    """The files with the same bytes or, as when a sender writes a file anew, with the same payments and dates."""
    same = Q(stored__sha256=file.stored.sha256) | (Q(run__dedupe_request__digest=digest) if digest else Q())
    twins = PaymentFile.objects.filter(same, namespace=file.namespace_id)
    return twins.filter(run__dedupe_request__unit__status__in=Unit.IN_HISTORY).order_by("pk")


def _envelope(file: PaymentFile) -> Envelope:
    """What a sender would have put in a message's usr folder. Its GroupId is no other unit's."""
    day = file.day.isoformat()
    usr = {
        "Namespace": file.namespace.name,
        "GroupId": f"file-{file.pk}-{file.stored.sha256[:12]}",
        "ClientId": file.run.started_by,
        "UowName": file.name,
        "BusinessDay": day,
    }
    return Envelope(CHECK, usr, TEXT, True, day, {"echo": [[name, "", False] for name in usr]})


class AnswerFile(Answer):
    def store(self, lease: Lease, result: Reply) -> Done:
        done, file = super().store(lease, result), cast(PaymentFile, lease.run.subject)
        passed = sum(each["count"] for each in file.not_compared)
        return replace(done, counts={**done.counts, "clear": done.counts["clear"] - passed, NOT_COMPARED: passed})


class FileCheckingKind(CheckingKind):
    name, label = "payment file", "Duplicate check of a file"
    stages = (ReadFile(), Admit(), Match(), AnswerFile())

    def shown_subject(self, run: Run) -> Model:
        return run.subject

    def abandon(self, run: Run) -> Counts:
        PaymentFile.objects.filter(run=run).update(not_compared=[], came_before=None)
        return super().abandon(run) if Request.objects.filter(run=run).exists() else {}


FILE_CHECKING = FileCheckingKind()
