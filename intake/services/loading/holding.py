"""The holds that a previewed file meets."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from formats.blocks import Tick
from intake.models import Member
from intake.rules.loading import envelopes, holds
from intake.rules.loading.entries import ADDED, REJECTED
from intake.rules.loading.holds import Hold
from intake.rules.members.spans import Spans
from intake.services.loading.context import Load
from intake.services.reports import losing_coverage


def unanswered(load: Load, tick: Tick) -> list[Hold]:
    """All of a file's holds, or none if staff have released each one at this size or a larger one."""
    found = list(_holds(load, tick))
    return found if any(hold.size > load.file.released_holds.get(hold.kind, 0) for hold in found) else []


def _holds(load: Load, tick: Tick) -> Iterator[Hold]:
    file, counts = load.file, load.run.counts
    if file.repeats_id:
        reason = f"It has the same content as the older file {file.repeats_id}, so it could undo newer changes."
        yield Hold("repeat", 1, reason)
    yield from _envelope_holds(load)
    ending = losing_coverage(file)
    if ending and not counts:
        yield Hold("empty", ending, "It is a full file with no records, so it would end everybody's coverage.")
    yield from holds.for_endings(load.profile_settings, ending, partial(_covered, load, tick))
    yield from holds.for_rejections(load.profile_settings, counts.get(REJECTED, 0), sum(counts.values()))
    yield from holds.for_unread(file.unread, bool(ending or counts.get(ADDED)))
    yield from holds.for_doubts(file.doubts)


def _envelope_holds(load: Load) -> Iterator[Hold]:
    """Hold an 834 by sponsor or age. The profile's applied files are the standard, so a release teaches it."""
    if (envelope := load.file.envelope) is None:
        return
    files = load.file.profile.files.filter(envelope__isnull=False, admission_sequence__isnull=False, reversed_at=None)
    rows = files.order_by("-admission_sequence").values_list("pk", "envelope", "run__started_at")
    applied = [(pk, each, received) for pk, each, received in rows if each]
    yield from envelopes.for_sponsors(envelope["sponsors"], [one for _, each, _ in applied for one in each["sponsors"]])
    # A file that is dated after its own arrival holds only the next one, or a mistyped year would hold them all.
    made = [
        (each["last_made"], pk)
        for pk, each, received in applied
        if pk == applied[0][0] or each["last_made"] < str(received + timedelta(days=1))
    ]
    yield from envelopes.for_age(envelope["first_made"], made)


def _covered(load: Load, tick: Tick) -> int:
    """Count the covered members. For a full file only its own profile's count, so dental is not held to medical."""
    count, members = 0, Member.objects.filter(group=load.group_id, active=True)
    for data, notes, added_by in members.values_list("data", "notes", "added_by").iterator():
        spans = Spans(load.schema, load.facts, data, notes, added_by or 0)
        count += any(spans.is_open(span) and (spans.is_own(span) or not load.file.full) for span in spans.spans)
        tick()
    return count
