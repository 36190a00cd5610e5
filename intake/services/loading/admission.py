"""Admission: a previewed file is held, waits, is previewed again, or is admitted to change members.

A file is admitted only if no other file has changed its members since its preview, or is about to change them.
So an admitted file's changes are applied exactly as previewed, and files have the effect of loading one by one.
"""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial
from itertools import chain
from typing import NamedTuple

from engine import bulk
from engine.models import Run
from engine.runs.kinds import Done, Stage
from engine.runs.leases import Lease
from formats.batching import batched
from formats.blocks import Tick
from intake.models import IntakeFile, Member
from intake.rules.loading import envelopes, holds
from intake.rules.loading.entries import ADDED, REJECTED
from intake.rules.loading.holds import Hold
from intake.rules.loading.scratch import ScratchSet
from intake.rules.members.spans import Spans
from intake.services import record_blocks, records
from intake.services.fixing.resolutions import has_fixes
from intake.services.loading.applying import write_back
from intake.services.loading.context import BATCH_SIZE, Load, group_guard
from intake.services.loading.linking import Link, families_of
from intake.services.loading.reading import Split
from intake.services.reports import losing_coverage

OTHERS_OF_GROUP = 'WHERE profile_id IN (SELECT id FROM "ASINTAKEPROFILE" WHERE group_id = %s) AND id <> %s'
UNDER_WAY = f"""finish_sequence IS NULL
    AND (SELECT status FROM engine_run WHERE id = run_id) IN ({", ".join(f"'{each}'" for each in Run.UNDER_WAY)})"""
FAMILIES_OF = "SELECT f.number FROM intake_member m JOIN intake_family f ON f.id = m.family_id WHERE m.id {in_list}"


class Verdict(NamedTuple):
    load: Load
    done: Done
    turn: int | None = None
    admission_sequence: int | None = None
    holds: Mapping[str, int] = {}
    notice: str = ""
    translations: Mapping[str, Mapping[str, str]] | None = None  # Newer ones, to read the file again by.


class Admission(Stage[Verdict]):
    name, label = "admission", "Admission"

    def compute(self, lease: Lease) -> Verdict:
        now = lease.guard(group_guard(Load.of(lease.run).group_id)) + 1
        load = Load.of(lease.run)
        unanswered = _unanswered(load, lease.renew)
        newest = load.file.profile.translations
        if newest != load.profile_settings.translations and any(h.kind == holds.UNKNOWN_VALUES for h in unanswered):
            return Verdict(load, Done(back_to=Split.name), translations=newest)  # The answer may have been given.
        reasons = " ".join(hold.reason for hold in unanswered)
        if load.file.dry_run:
            return Verdict(load, Done(complete=True), notice=reasons and f"A real load would be held. {reasons}")
        if unanswered:
            return Verdict(load, Done(hold=reasons), holds={hold.kind: hold.size for hold in unanswered})
        # A file that has to wait or be previewed again keeps its turn, so later files cannot keep overtaking it.
        turn = load.file.turn or now
        for other in _other_files(load, f"turn < %s AND {UNDER_WAY} ORDER BY turn DESC", turn):
            if other.admission_sequence is None or _overlaps(load, other):
                return Verdict(load, Done(back_to=self.name, after=other.run), turn)
        for other in _other_files(load, "finish_sequence > %s", load.file.preview_sequence):
            lease.renew()
            if _overlaps(load, other):
                return Verdict(load, Done(back_to=Link.name), turn)
        return Verdict(load, Done(), turn, admission_sequence=now)

    def store(self, lease: Lease, result: Verdict) -> Done:
        result.load.note(turn=result.turn, admission_sequence=result.admission_sequence, holds=result.holds)
        if result.translations is not None:
            result.load.note(profile_settings=result.load.file.profile_settings | {"translations": result.translations})
        if result.notice:
            result.load.note(notices=[*result.load.file.notices, result.notice])
        if result.done.complete:
            write_back(result.load)
        return result.done


def _other_files(load: Load, condition: str, value: int) -> list[IntakeFile]:
    return bulk.objects(IntakeFile, f"{OTHERS_OF_GROUP} AND {condition}", load.group_id, load.file.pk, value)


def _overlaps(load: Load, other: IntakeFile) -> bool:
    if load.file.full:  # It rests on every member, by listing them or not.
        return other.changes.exists()
    rows = other.changes.values_list("member_number", "family_number", "left_family_number", "left_number")
    return ScratchSet(filter(None, chain.from_iterable(rows.iterator()))).has_any(_rests_on(load))


def _rests_on(load: Load) -> Iterator[str]:
    """The member ids and family numbers that a file's records state, and the numbers of their members' families."""
    for _, names in record_blocks.names_of(load.file.pk):
        yield from names.members + names.families
        yield from (family for family, _ in families_of(load.group_id, names.members).values())
    for members in batched(records.members_of(load.file), BATCH_SIZE.get()):
        in_list, ids = bulk.one_of(members)
        yield from (family for (family,) in bulk.select(FAMILIES_OF.format(in_list=in_list), ids))


def _unanswered(load: Load, tick: Tick) -> list[Hold]:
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
    if ending and file.from_page and has_fixes(file):
        yield holds.for_ending_fix(ending)
    else:
        yield from holds.for_endings(load.profile_settings, ending, partial(_covered, load, tick))
    if counts.get(REJECTED):
        from intake.services.loading import unknown_values  # A clean file need not wait for what it imports.

        yield from unknown_values.holds_of(load, tick)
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
