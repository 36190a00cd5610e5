"""Read a message's items into rows, which belong to no unit yet. One bad item refuses the message."""

from dataclasses import replace
from typing import BinaryIO, NamedTuple

from dedupe.models import Item, Request
from dedupe.rules.digests import DIGEST_LIMIT, digest_of
from dedupe.rules.messages import bodies
from dedupe.rules.values import DELETE_UNIT, REMOVE, Envelope, Outline
from dedupe.services import history
from dedupe.services.checking.admitting import Admit, admit
from dedupe.services.checking.context import BATCH_SIZE, request_of
from engine import bulk
from engine.errors import refusal
from engine.files.storage import open_stored
from engine.runs.kinds import Done, Stage, Work, recounted
from engine.runs.leases import Lease
from formats.errors import FormatError

_NOTE_OUTLINE = """UPDATE dedupe_request SET total = %s, rerun = %s, size = %s, digest = 0, values_digest = 0
    WHERE run_id = %s RETURNING id"""
_ADD_DIGESTS = f"""UPDATE dedupe_request
    SET digest = (digest + %s) %% {DIGEST_LIMIT}, values_digest = (values_digest + %s) %% {DIGEST_LIMIT}
    WHERE run_id = %s RETURNING id"""


def _open(request: Request) -> BinaryIO:
    bulk.follow(request, "message", "stored")
    assert request.message
    return open_stored(request.message.stored)


class Split(Stage[Outline]):
    name, label = "split", "Checking the message"

    def compute(self, lease: Lease) -> Outline:
        request = request_of(lease.run)
        try:
            stream = _open(request)
            outline = bodies.split(stream, Envelope(*request.envelope), BATCH_SIZE.get(), lease.renew)
        except FormatError as error:
            raise refusal(request.source, error) from None
        return outline._replace(chunks=[]) if request.type == DELETE_UNIT else outline

    def store(self, lease: Lease, result: Outline) -> Done:
        work, size = [], 0
        for items, place in result.chunks:
            work.append(Work(items, {"first": size + 1, "place": place}))
            size += items
        bulk.select_often(_NOTE_OUTLINE, result.total, result.rerun, size, lease.run.pk)
        return Done(recounted(lease.run, {"pending": size}), next_batches=work)


class Rows(NamedTuple):
    rows: list[bulk.Row]
    digest: int
    values_digest: int


class Parse(Stage[Rows]):
    name, label = "parse", "Reading items"
    ordered = True  # A re-keying that came first must have ended.
    handed_over = True

    def compute(self, lease: Lease) -> Rows:
        request, batch = request_of(lease.run), lease.batch
        rules, generation = history.in_force(request.namespace_id)
        rows: list[bulk.Row] = []
        request_id, removal_only, line = request.pk, request.type == REMOVE, None
        digest = values_digest = 0
        try:
            items = bodies.read(_open(request), batch.payload["place"])[batch.part]
            for number, (line, raw) in enumerate(items, batch.payload["first"] + batch.skip):  # noqa: B007
                name, values, key, removal_key, mark = rules.prepare(raw, generation, removal_only=removal_only)
                rows.append((name, bulk.as_json(values), key, removal_key, mark, number, request_id, False))
                digest += digest_of((number, raw))
                values_digest += digest_of(values)
        except FormatError as error:
            raise refusal(request.source, FormatError(error.message, error.line or line)) from None
        if len(rows) != batch.size:
            raise AssertionError("The chunk has other items than the split counted.")
        return Rows(rows, digest % DIGEST_LIMIT, values_digest % DIGEST_LIMIT)

    def store(self, lease: Lease, result: Rows) -> Done:
        bulk.insert(Item, [*history.ITEM_COLUMNS, "request_id", "removed"], result.rows)
        bulk.select_often(_ADD_DIGESTS, result.digest, result.values_digest, lease.run.pk)
        return replace(admit(lease.run), through=Admit.name) if lease.may_go_on() else Done()
