"""Writing an 834's 999s. That is done once, when the file is checked, so a held file's sender need not wait."""

import tempfile
from collections.abc import Sequence
from typing import BinaryIO, cast

from django.db import transaction
from django.utils import timezone

from engine.files import storage
from engine.runs import guards
from formats.blocks import Tick
from formats.errors import FormatError
from formats.x12.ack_999 import write_999
from formats.x12.replies import Stamp
from intake.models import IntakeFile, Reply
from intake.rules.loading import acknowledgments
from intake.services.loading.context import Load


def write(load: Load, tick: Tick, refusal: FormatError | None = None) -> list[Reply]:
    """Store the text of a 999 for each enrollment group, and make the unsaved rows."""
    if load.file.format != IntakeFile.Format.X12 or load.file.replies.exists():
        return []
    replies: list[Reply] = []
    now = timezone.localtime()
    for group in acknowledgments.groups(load.open(), tick, refusal):
        stamp = Stamp(guards.reserve(guards.CONTROL_NUMBERS, 1), now, timezone.localdate(load.run.started_at))
        with tempfile.TemporaryFile() as spool:
            spool.writelines(text.encode() for text in write_999(stamp, group.interchange, group.envelope, group.sets))
            replies.append(Reply(file=load.file, control=stamp.control, stored=storage.store(cast(BinaryIO, spool))))
        tick()
    return replies


def keep(load: Load, replies: Sequence[Reply]) -> None:
    """Save the replies, unless another worker has answered the file meanwhile."""
    if replies:
        with transaction.atomic():
            if not load.locked_file().replies.exists():
                Reply.objects.bulk_create(replies)
