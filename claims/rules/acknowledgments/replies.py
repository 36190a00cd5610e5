"""The TA1 and the 277CA of an 837. Each function yields one whole interchange, addressed back to the sender."""

import re
from collections.abc import Iterable, Iterator

from claims.rules.acknowledgments import ack_277
from claims.rules.acknowledgments.echoes import AckSet, d8
from claims.rules.x12.values import GroupEnvelope, InterchangeEnvelope, is_rejected
from formats.x12 import writer as x12
from formats.x12.replies import Stamp, element, one_of, reply_envelope

_TA1_NOTES = {f"{note:03}" for note in range(1, 32)}
_INVALID_CONTENT = "024"


def needs_ta1(interchange: InterchangeEnvelope) -> bool:
    return is_rejected(interchange["faults"]) or element(interchange["header"], 14) == "1"


def write_ta1(stamp: Stamp, interchange: InterchangeEnvelope) -> Iterator[str]:
    day, time, control = (element(interchange["header"], number) for number in (9, 10, 13))
    notes = [
        one_of(fault["code"], _TA1_NOTES, _INVALID_CONTENT) for fault in interchange["faults"] if not fault["warning"]
    ]
    ta1 = x12.segment(
        "TA1",
        (control if re.fullmatch(r"[0-9]{1,9}", control) else "").zfill(9),
        day if d8(f"20{day[:2]}-{day[2:4]}-{day[4:]}") else f"{stamp.received:%y%m%d}",
        time if re.fullmatch(r"([01][0-9]|2[0-3])[0-5][0-9]", time) else "0000",
        *(("R", notes[0]) if notes else ("A", "000")),
    )
    return x12.interchange(reply_envelope(stamp, interchange, []), [ta1], groups=0)


def write_277(
    stamp: Stamp, interchange: InterchangeEnvelope, group: GroupEnvelope, sets: Iterable[AckSet]
) -> Iterator[str]:
    """Write a group's 277CA. `sets` must not be empty, and each must have a claim."""
    envelope = reply_envelope(stamp, interchange, group["header"])
    replies = (
        x12.transaction_set(
            "277", control, ack_277.VERSION, ack_277.Reply(stamp._replace(control=control), envelope, each).segments()
        )
        for control, each in enumerate(sets, stamp.control)
    )
    return x12.interchange(envelope, x12.functional_group(envelope, "HN", ack_277.VERSION, replies))
