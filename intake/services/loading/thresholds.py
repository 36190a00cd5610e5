"""The holds that a file's plan meets."""

from collections.abc import Iterator
from functools import partial

from formats.blocks import Tick
from intake.models import Member
from intake.rules import holds
from intake.rules.entries import REJECTED
from intake.rules.holds import Hold
from intake.rules.spans import Spans
from intake.services.loading.context import Load
from intake.services.reports import losing_coverage


def unanswered(load: Load, tick: Tick) -> list[Hold]:
    """All of them, unless staff have released each at this size or a larger one."""
    found = list(_holds(load, tick))
    return found if any(hold.size > load.file.waived.get(hold.kind, 0) for hold in found) else []


def _holds(load: Load, tick: Tick) -> Iterator[Hold]:
    file, counts = load.file, load.run.counts
    if file.repeats_id:
        reason = f"It has the same bytes as the older file {file.repeats_id}, so it could undo newer changes."
        yield Hold("repeat", 1, reason)
    ending = losing_coverage(file)
    if ending and not counts:
        yield Hold("empty", ending, "It is a full file with no records, so it would end everybody's coverage.")
    yield from holds.for_endings(load.policy, ending, partial(_covered, load, tick))
    yield from holds.for_rejections(load.policy, counts.get(REJECTED, 0), sum(counts.values()))
    yield from holds.for_doubts(file.doubts)


def _covered(load: Load, tick: Tick) -> int:
    """For a full file, only by its own profile: a dental roster is not measured against the medical one."""
    count, members = 0, Member.objects.filter(group=load.group_id, active=True)
    for data, notes, added_by in members.values_list("data", "notes", "added_by").iterator():
        spans = Spans(load.schema, load.terms, data, notes, added_by or 0)
        count += any(spans.is_open(span) and (spans.is_own(span) or not load.file.full) for span in spans.spans)
        tick()
    return count
