"""What each record of a file would do to the members."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from intake.rules.loading import holds
from intake.rules.loading.entries import (
    ADDED,
    CHANGED,
    DEPENDENTS,
    REJECTED,
    SUBSCRIBERS,
    UNCHANGED,
    Change,
    Entry,
    has_error,
)
from intake.rules.members import cancellations, employment, overlaps, past_tiers, plan_names
from intake.rules.members.coverage import check_plans, check_spans
from intake.rules.members.data import NOTHING, as_rows, cleared, folded, line_of, updated, value_of, with_value
from intake.rules.members.dependents import Following
from intake.rules.members.elections import Elections
from intake.rules.members.families import Families, Family, FormerHolder, Person
from intake.rules.members.lines import has_lines
from intake.rules.members.maintenance import check_has_end, maintain
from intake.rules.members.recognition import Recognition
from intake.rules.members.restating import only_restates
from intake.rules.members.roles import Roles
from intake.rules.members.spans import FileFacts, Notes, Spans
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import Data, Problem
from intake.rules.schema import Meaning, Schema


def _brings_back(entry: Entry) -> bool:
    maintenance = entry.incoming.get("maintenance")
    actions = [maintenance["action"], *(event["action"] for event in maintenance["plans"])] if maintenance else []
    return "reinstate" in actions or (entry.says_self and "add" in actions)


@dataclass
class _Ending:
    """What the file does to a subscriber's coverage, for the dependents to follow."""

    before: Spans
    cause: Entry
    terminated: str = ""
    elects: bool = False  # The subscriber continues under COBRA, which says nothing of the dependents.


class Previewer:
    """Previews whole family groups. `families` must hold every stored family that the records touch."""

    def __init__(self, schema: Schema, families: Families, independent: bool, facts: FileFacts) -> None:
        self.schema, self.families, self.independent, self.facts = schema, families, independent, facts
        self.doubts: dict[str, list[int]] = defaultdict(list)  # Lines, by kind.
        self.records_of: dict[object, list[Entry]] = defaultdict(list)  # In a full file, by whom they are about.
        self.changes: list[Change] = []
        self.step = SUBSCRIBERS
        meaning = schema.by_meaning.get
        self.family_field, self.relationship = schema.subscriber_id, schema.relationship
        self.first_name, self.last_name = meaning(Meaning.FIRST_NAME), meaning(Meaning.LAST_NAME)
        self.notes_leavers = Meaning.EMPLOYMENT_END in schema.by_meaning
        self.roles, self.recognition = Roles(schema, families), Recognition(schema, families)
        # The subscriber's record that a dependent has yet to follow, to an end of coverage or another family number.
        # The change is made with the dependent's own next record, if there is one, which thus counts as changed.
        self.to_follow: dict[Person, Entry] = {}
        self.endings: dict[Person, _Ending] = {}  # By subscriber.
        self.entries: list[Entry] = []

    def preview(self, entries: Iterable[Entry]) -> None:
        self.entries = entries = sorted(entries, key=attrgetter("number"))
        for entry in entries if self.families.former else ():
            self.recognition.use_present_id(entry)
        early = self.roles.subscriber_step(entries)
        for entry in entries if self.facts.full else ():
            self.records_of[self.recognition.whom(entry)].append(entry)
        for entry in entries:
            if entry.number in early:
                self._preview(entry)
        self.step = DEPENDENTS
        for subscriber, ending in self.endings.items():
            self.to_follow |= dict.fromkeys(subscriber.family.dependents.values(), ending.cause)
        for entry in entries:
            if entry.number not in early:
                self._preview(entry)
        for person in list(self.to_follow):
            self._follow_subscriber(person)
        for entry in entries if self.facts.full else ():
            if entry.outcome == REJECTED and not self.recognition.tell_whom(entry):
                self.doubts[holds.UNTOLD].append(entry.line)

    def _preview(self, entry: Entry) -> None:
        if not (entry.read_problems and has_error(entry.read_problems)):
            try:
                self._try(entry)
            except Rejection as rejection:
                field = self.schema.by_meaning.get(rejection.meaning) or self.schema.member_id
                line = (
                    entry.line if self.schema.repeats(field) else line_of(entry.incoming["values"], field, entry.line)
                )
                entry.problems.append(
                    Problem(line, field.path, rejection.message, False, rejection.code, rejection.value)
                )
        if entry.outcome == REJECTED and self.step == SUBSCRIBERS:
            self.roles.note_rejected(entry)

    def _restates(self, entry: Entry, person: Person) -> bool:
        """Whether a record says no more than values, and only those that its member has, in the same place."""
        values, family = entry.incoming["values"], person.family
        if len(entry.incoming) > 1 or entry.problems or self.families.former or person in self.to_follow:
            return False
        if entry.says_self != person.is_subscriber or entry.family_number not in ("", family.number):
            return False
        if self.family_field and not entry.family_number:
            values = with_value(values, self.family_field, family.number)
        return only_restates(self.schema, self.facts, person, values)

    def _try(self, entry: Entry) -> None:
        if (person := self.families.people.get(entry.member_number)) and self._restates(entry, person):
            if not (person.is_subscriber or self.independent):
                self.roles.check_has_subscriber(person.family.number, person.family)
            entry.outcome, entry.member_id = UNCHANGED, person.id
            entry.before = entry.after = person.data
            return
        if self.families.former:  # An earlier record of this file may have corrected the id.
            self.recognition.use_present_id(entry)
        person = self.recognition.by_id(entry)
        if entry.family_number in self.families.former and entry.family_number not in self.roles.rejected_subscribers:
            self.recognition.use_present_family(entry, person)
        is_subscriber = self.roles.is_subscriber(entry, person.is_subscriber if person else None)
        family_number = self.roles.family_number(entry, person, is_subscriber)
        family = self.families.by_number.get(family_number)
        if person is None:
            person = self.recognition.in_family(entry, family, is_subscriber)
        if is_subscriber:
            self.roles.check_only_subscriber(entry, person, family_number, family)
        else:
            if person and person.is_subscriber:
                self.roles.check_may_step_down(person, family, self.entries)
            if not self.independent:
                self.roles.check_has_subscriber(family_number, family)
        if person is None and "maintenance" in entry.incoming:
            self.recognition.check_may_add(entry, family, self.facts.full)

        subscriber = family.subscriber if family and not is_subscriber else None
        data, notes = self._outcome(entry, person, subscriber, family_number)
        if entry.since and not has_error(entry.problems):
            entry.problems += entry.since.conflicts(person, family, data, entry.line)
        if entry.problems and has_error(entry.problems):
            return
        before = person.data if person else NOTHING
        if person:
            notes, warnings = past_tiers.noted(self.schema, before, data, notes, entry.incoming, self.facts.today)
            entry.problems += [warning._replace(line=entry.line) for warning in warnings]
        # An 834 says by its own codes whether coverage ends.
        if (
            self.notes_leavers
            and "maintenance" not in entry.incoming
            and employment.leaves_covered(self.schema, before, data)
        ):
            self.doubts[holds.LEAVERS].append(entry.line)
        if person and is_subscriber and self.schema.coverage_end:
            self._note_ending(entry, person, data)
        self._accept(entry, person, family or self.families.family(family_number, entry.id), is_subscriber, data, notes)

    def _outcome(
        self, entry: Entry, person: Person | None, subscriber: Person | None, family_number: str
    ) -> tuple[Data, Notes | None]:
        """The member's data and notes after the record."""
        data = self._in_family(person) if person else NOTHING
        if maintenance := entry.incoming.get("maintenance"):
            check_has_end(maintenance, entry.line, entry.problems)
        following = self._following(subscriber, person)
        elections = Elections(self.schema) if has_lines(self.schema, entry.incoming["values"]) else None
        if elections:
            entry.incoming = elections.resolved(entry.incoming, (person, subscriber), entry.problems)
        may_end = elections and (person or elections.has_history)
        if not (following or may_end or self._needs_spans(entry, person, data)):
            return self._updated(entry, person, data, family_number), elections.first_notes() if elections else None
        spans = self._spans(person, data)
        entry.incoming = plan_names.resolved(entry.incoming, spans, self._spans(subscriber) if subscriber else None)
        if following:
            following.before_record(spans)
        ends_cleared = spans.reopen(entry.incoming) if spans.spans else ()
        if maintenance:
            entry.incoming = cancellations.backdated(entry.incoming, spans)
            maintain(spans, entry.incoming["maintenance"], entry.line, entry.problems)
        data = self._updated(entry, person, spans.result(), family_number)
        if not spans.end or has_error(entry.problems):
            return data, spans.kept_notes()
        self._end_spans(entry, person, spans, data, elections)
        if following:
            following.after_record(spans, entry.incoming)
        if elections:
            elections.check_settled(spans)
        if spans.has_no_end(ends_cleared):
            self.doubts[holds.CLEARED].append(entry.line)
        return spans.result(), spans.kept_notes()

    def _updated(self, entry: Entry, person: Person | None, data: Data, family_number: str) -> Data:
        values, member_id = entry.incoming["values"], self.schema.member_id
        if person and self.facts.full:
            data = cleared(self.schema.root, data, values, (member_id, self.family_field, self.relationship))
        if self.family_field and not entry.family_number:
            values = with_value(values, self.family_field, family_number)
        if not entry.member_number and value_of(values, member_id):  # A placeholder is not stored.
            values = with_value(values, member_id, "")
        data = updated(self.schema.root, data, values, entry.line, entry.problems)
        check_plans(self.schema, values, entry.line, entry.problems)
        check_spans(self.schema, data, values, entry.line, entry.problems)
        return data

    def _spans(self, person: Person | None, data: Data | None = None) -> Spans:
        if person is None:
            return Spans(self.schema, self.facts, NOTHING, None, self.facts.profile_id)
        return Spans(self.schema, self.facts, data or person.data, person.notes, person.added_by)

    def _needs_spans(self, entry: Entry, person: Person | None, data: Data) -> bool:
        """Whether the coverage rules must run. Most records only add or restate coverage, which ends nothing."""
        if self.schema.coverage is None:
            return False
        if person and (self.facts.full or person.notes or person.added_by != self.facts.profile_id):
            return True
        if self.facts.replacing_plans or "maintenance" in entry.incoming:
            return True
        return overlaps.may_collide(self.schema, data, entry.incoming["values"])

    def _end_spans(
        self, entry: Entry, person: Person | None, spans: Spans, data: Data, elections: Elections | None
    ) -> None:
        """End the spans that a record replaces or, at a member's last record in a full file, that no record lists."""
        records = (self.facts.full and self.records_of.get(self.recognition.whom(entry))) or [entry]
        listed, stated = spans.take(data), set[str]()
        waived = elections.apply(spans, entry.incoming, listed) if elections else set()
        if self.facts.replacing_plans or self.facts.full:
            listed = listed.union(*(spans.listed(each.incoming) for each in records))
        if len(spans.spans) > 1 and overlaps.may_collide(self.schema, data, NOTHING):
            stated = spans.changed().union(*(dict(spans.stated(each.incoming)) for each in records))
        if self.facts.replacing_plans:
            spans.replace(listed)
        if self.facts.full and entry is records[-1] and all(each.outcome != REJECTED for each in records[:-1]):
            listed |= waived
            spans.leave_out(listed | entry.since.still_listed(person.id, spans) if entry.since and person else listed)
        if stated:
            overlaps.separate(spans, stated)
        if spans.notes and not entry.incoming.get("maintenance", NOTHING).get("end"):
            spans.forget_termination()

    def _note_ending(self, entry: Entry, subscriber: Person, data: Data) -> None:
        assert self.schema.coverage and self.schema.coverage_end
        maintenance, name = entry.incoming.get("maintenance", NOTHING), self.schema.coverage.name
        day = maintenance.get("end", "")
        if subscriber in self.endings and _brings_back(entry):
            self.endings[subscriber].terminated = ""
        if data.get(name) == subscriber.data.get(name):
            is_repeat = any(span.get(self.schema.coverage_end.name) == day for span in as_rows(data.get(name)))
            if not day or is_repeat:
                return
        ending = self.endings.setdefault(subscriber, _Ending(self._spans(subscriber), entry))
        ending.cause, ending.terminated = entry, day or ending.terminated
        ending.elects |= "continuation" in maintenance and maintenance["action"] != "end"

    def _following(self, subscriber: Person | None, dependent: Person | None) -> Following | None:
        """How the dependent follows the subscriber's coverage, or None if that coverage has no end to follow."""
        end = self.schema.coverage_end
        if subscriber is None or end is None:
            return None
        if ending := self.endings.get(subscriber):
            before = ending.before if dependent in self.to_follow else None
            return Following(self._spans(subscriber), before, ending.terminated, ending.elects)
        for span in as_rows(subscriber.data.get(end.entities[0])):
            if end.name in span:
                return Following(self._spans(subscriber))
        return None

    def _accept(
        self, entry: Entry, person: Person | None, family: Family, is_subscriber: bool, data: Data, notes: Notes | None
    ) -> Person:
        number = entry.member_number or (person.number if person else None)
        left_number = person.number if person and person.number != number else None
        if person is None:
            pk, version = self.recognition.former_self(entry, family) if self.families.deactivated else (entry.id, 0)
            person = Person(
                pk, number, family, is_subscriber, NOTHING, version, "", family.number, self.facts.profile_id
            )
            self.families.add(person)
            entry.outcome = ADDED
        else:
            entry.before = person.data
            place = (number, family.number, is_subscriber)
            same_place = (person.number, person.written_family, person.is_subscriber) == place
            entry.outcome = UNCHANGED if same_place and data == person.data and notes == person.notes else CHANGED
            self.to_follow.pop(person, None)
            if left_number:
                self.families.former.setdefault(left_number, []).append(FormerHolder(person, person.data))
            if not same_place or person.family is not family:
                self._move(entry, person, number, family, is_subscriber)
        if entry.outcome != UNCHANGED:
            person.notes = notes
            self._write(entry, person, data, left_number)
        entry.member_id, entry.after = person.id, data
        return person

    def _move(self, entry: Entry, person: Person, number: str | None, family: Family, is_subscriber: bool) -> None:
        # If the family has a new number, the dependents go along.
        if person.is_subscriber and is_subscriber and person.family is not family:
            for dependent in list(person.family.dependents.values()):
                self._move(entry, dependent, dependent.number, family, False)
                self.to_follow[dependent] = entry
        self.families.remove(person)
        person.number, person.family, person.is_subscriber = number, family, is_subscriber
        self.families.add(person)

    def _in_family(self, person: Person) -> Data:
        """The member's data, with the number that the family has by now."""
        if person.written_family != person.family.number and self.family_field:
            return with_value(person.data, self.family_field, person.family.number)
        return person.data

    def _follow_subscriber(self, person: Person) -> None:
        data, notes = self._in_family(person), person.notes
        if following := self._following(person.family.subscriber, person):
            spans, since = self._spans(person, data), self.to_follow[person].since
            following.before_record(spans)
            following.after_record(spans, *(since.records_of(person.id, spans) if since else ()))
            data, notes = spans.result(), spans.kept_notes()
        cause = self.to_follow.pop(person)
        if data != person.data or person.written_family != person.family.number:
            person.notes = notes
            self._write(cause, person, data)
            if cause.outcome == UNCHANGED:
                cause.outcome = CHANGED

    def _write(self, entry: Entry, person: Person, data: Data, left_number: str | None = None) -> None:
        before, family = (None if person.data is NOTHING else person.data), person.family
        name = folded(f"{value_of(data, self.last_name)} {value_of(data, self.first_name)}")
        left = "" if person.written_family == family.number else person.written_family
        person.data, person.written_family, person.search_name = data, family.number, name or person.search_name
        person.version += 1
        self.changes.append(
            Change(
                entry.id,
                entry.family_group,
                self.step,
                person.id,
                person.version,
                person.number,
                family.id,
                family.number,
                left,
                person.is_subscriber,
                person.search_name,
                before,
                data,
                person.notes,
                before is not None and self._loses_coverage(before, data, person.notes),
                left_number,
            )
        )

    def _loses_coverage(self, before: Data, after: Data, notes: Notes | None) -> bool:
        end = self.schema.coverage_end
        if end is None or before.get(end.entities[0]) == after.get(end.entities[0]):
            return False
        return Spans(self.schema, self.facts, after, notes, 0).has_lost(before)
