"""A file's rows between the stage that reads them and the batches that store them."""

import zlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import orjson
from django.db import transaction
from django.db.models import F

from engine import bulk
from engine.models import Batch
from engine.runs.leases import Lease, LeaseLost
from revenue.models import ImportFile, ImportPiece, Rejection

if TYPE_CHECKING:
    from revenue.rules.importing.detection import Piece
    from revenue.rules.importing.rows import Fault, Rows

PENDING, IMPORTED, MISSING, REJECTED, NOT_IMPORTED = "pending", "imported", "missing", "rejected", "not_imported"
REPLACED = "replaced"  # By a later line of the same file.
OUTCOMES = (IMPORTED, REPLACED, MISSING, "added", "changed", "unchanged", REJECTED, NOT_IMPORTED, PENDING)


def replace(file: ImportFile, pieces: Iterable["Piece"], lease: Lease) -> None:
    """Each is committed by itself, so that a long file keeps nobody else from writing."""
    with transaction.atomic():
        _hold(lease)
        file.pieces.all().delete()
    for piece in pieces:
        data = _packed(piece)
        with transaction.atomic():
            _hold(lease)
            file.pieces.create(left=len(piece.lines), data=data)


def rewrite(pk: int, piece: "Piece", lease: Lease) -> None:
    data = _packed(piece)
    with transaction.atomic():
        _hold(lease)
        ImportPiece.objects.filter(pk=pk).update(data=data)


def _packed(piece: "Piece") -> bytes:
    return zlib.compress(orjson.dumps(tuple(piece)), 1)


def _hold(lease: Lease) -> None:
    if not lease.held.update(token=lease.batch.token):
        raise LeaseLost


def rows_of(file: ImportFile, piece: "Piece") -> "Rows":
    from revenue.rules.importing.detection import Settled
    from revenue.rules.importing.rows import Rows

    return Rows(piece, Settled(**file.settled))


def each(file: ImportFile, lease: Lease) -> Iterator[tuple[int, "Piece"]]:
    for pk in list(file.pieces.order_by("pk").values_list("pk", flat=True)):
        lease.renew()
        yield pk, by_id(pk)


def load(batch: Batch) -> "Piece":
    return by_id(batch.payload["piece"])


def by_id(pk: int) -> "Piece":
    from revenue.rules.importing.detection import Piece

    for data in ImportPiece.objects.filter(pk=pk).values_list("data", flat=True):
        return Piece(*orjson.loads(zlib.decompress(data)))
    raise LeaseLost  # Another worker has finished the batch, or the run was cancelled.


def finish(batch: Batch, rows: int, faults: Iterable["Fault"]) -> None:
    """A piece goes with its last row, which after a halving may be in either half."""
    file_id = batch.run.import_file.pk
    bulk.insert(Rejection, ["file_id", "line", "column", "message"], ((file_id, *fault) for fault in faults))
    piece = ImportPiece.objects.filter(pk=batch.payload["piece"])
    if not piece.filter(left=rows).delete()[0]:
        piece.update(left=F("left") - rows)
        piece.filter(left=0).delete()


def give_up(batch: Batch, lines: list[int]) -> dict[str, int]:
    """Reject the rows of a batch that was set aside."""
    from revenue.rules.importing.rows import Fault

    message = "Storing this row kept failing, and it was discarded. Import it again."
    finish(batch, len(lines), [Fault(line, "", message) for line in lines])
    return {PENDING: -len(lines), REJECTED: len(lines)}
