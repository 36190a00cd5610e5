"""What each record of a file would do to the members."""

from collections import defaultdict
from collections.abc import Iterable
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
from intake.rules.loading.followers import Followers
from intake.rules.loading.updating import Updater
from intake.rules.members import employment, past_tiers
from intake.rules.members.data import NOTHING, folded, line_of, value_of, with_value
from intake.rules.members.families import Families, Family, FormerHolder, Person
from intake.rules.members.recognition import Recognition
from intake.rules.members.restating import only_restates
from intake.rules.members.roles import Roles
from intake.rules.members.spans import FileFacts, Notes, Spans, spans_of
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import Data, Problem
from intake.rules.schema import Meaning, Schema


class Previewer:
    """Previews whole family groups. `families` must hold every stored family that the records touch."""

    def __init__(self, schema: Schema, families: Families, independent: bool, facts: FileFacts) -> None:
        self.schema, self.families, self.independent, self.facts = schema, families, independent, facts
        self.doubts: dict[str, list[int]] = defaultdict(list)  # Lines, by kind.
        self.changes: list[Change] = []
        self.step = SUBSCRIBERS
        meaning = schema.by_meaning.get
        self.family_field = schema.subscriber_id
        self.first_name, self.last_name = meaning(Meaning.FIRST_NAME), meaning(Meaning.LAST_NAME)
        self.notes_leavers = Meaning.EMPLOYMENT_END in schema.by_meaning
        self.roles, self.recognition = Roles(schema, families), Recognition(schema, families)
        self.updater, self.followers = Updater(schema, facts, self.recognition), Followers(schema, facts)
        self.entries: list[Entry] = []

    def preview(self, entries: Iterable[Entry]) -> None:
        self.entries = entries = sorted(entries, key=attrgetter("number"))
        for entry in entries if self.families.former else ():
            self.recognition.use_present_id(entry)
        early = self.roles.subscriber_step(entries)
        self.updater.expect(entries)
        for entry in entries:
            if entry.number in early:
                self._preview(entry)
        self.step = DEPENDENTS
        self.followers.follow_endings()
        for entry in entries:
            if entry.number not in early:
                self._preview(entry)
        for person in list(self.followers.to_follow):
            self._follow_subscriber(person)
        for entry in entries if self.facts.full else ():
            if entry.outcome == REJECTED and not self.recognition.tell_whom(entry):
                self.doubts[holds.UNTOLD].append(entry.line)
        if self.updater.clearing:
            self.doubts[holds.CLEARED] = self.updater.clearing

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
        """Whether a record says only what its member has, in the same family and role, with nothing to follow."""
        values, maintenance, family = entry.incoming["values"], entry.incoming.get("maintenance"), person.family
        if len(entry.incoming) > 1 + bool(maintenance) or self.families.former:  # It is a fix, or an id may be wrong.
            return False
        if entry.problems or person in self.followers.to_follow or person in self.followers.endings:
            return False
        if entry.says_self != person.is_subscriber or entry.family_number not in ("", family.number):
            return False
        if self.family_field and not entry.family_number:
            values = with_value(values, self.family_field, family.number)
        return only_restates(self.schema, self.facts, person, values, maintenance)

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
        following = self.followers.following(subscriber, person)
        data, notes = self.updater.after(entry, person, subscriber, family_number, following)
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
            self.followers.note_ending(entry, person, data)
        self._accept(entry, person, family or self.families.family(family_number, entry.id), is_subscriber, data, notes)

    def _accept(
        self, entry: Entry, person: Person | None, family: Family, is_subscriber: bool, data: Data, notes: Notes | None
    ) -> None:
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
            self.followers.to_follow.pop(person, None)
            if left_number:
                self.families.former.setdefault(left_number, []).append(FormerHolder(person, person.data))
            if not same_place or person.family is not family:
                self._move(entry, person, number, family, is_subscriber)
        if entry.outcome != UNCHANGED:
            person.notes = notes
            self._write(entry, person, data, left_number)
        entry.member_id, entry.after = person.id, data

    def _move(self, entry: Entry, person: Person, number: str | None, family: Family, is_subscriber: bool) -> None:
        # If the family has a new number, the dependents go along.
        if person.is_subscriber and is_subscriber and person.family is not family:
            for dependent in list(person.family.dependents.values()):
                self._move(entry, dependent, dependent.number, family, False)
                self.followers.to_follow[dependent] = entry
        self.families.remove(person)
        person.number, person.family, person.is_subscriber = number, family, is_subscriber
        self.families.add(person)

    def _follow_subscriber(self, person: Person) -> None:
        data, notes, cause = self.updater.in_family(person), person.notes, self.followers.to_follow[person]
        if following := self.followers.following(person.family.subscriber, person):
            spans, since = spans_of(self.schema, self.facts, person, data), cause.since
            following.before_record(spans)
            following.after_record(spans, *(since.records_of(person.id, spans) if since else ()))
            data, notes = spans.result(), spans.kept_notes()
        del self.followers.to_follow[person]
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
