"""What each record of a file would do to the members."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from intake.rules import coverage, holds
from intake.rules.entries import (
    ADDED,
    CHANGED,
    DEPENDENTS,
    REJECTED,
    SUBSCRIBERS,
    UNCHANGED,
    Change,
    Entry,
    Rejection,
    has_error,
)
from intake.rules.families import Families, Family, Person
from intake.rules.members import NOTHING, cleared, folded, line_of, updated, value_of, with_value
from intake.rules.recognition import Recognition
from intake.rules.records import Data, Problem
from intake.rules.roles import Roles
from intake.rules.schema import Meaning, Schema
from intake.rules.spans import Notes, Spans, Terms


def _brings_back(entry: Entry) -> bool:
    maintenance = entry.incoming.get("maintenance")
    actions = [maintenance["action"], *(event["action"] for event in maintenance["plans"])] if maintenance else []
    return "reinstate" in actions or (entry.says_self and "add" in actions)


class Planner:
    """Plans whole units. `families` must hold every stored family that their records touch."""

    def __init__(self, schema: Schema, families: Families, independent: bool, terms: Terms) -> None:
        self.schema, self.families, self.independent, self.terms = schema, families, independent, terms
        self.doubts: dict[str, list[int]] = defaultdict(list)  # Lines, by kind.
        self.records_of: dict[object, list[Entry]] = defaultdict(list)  # In a full file, by whom they are about.
        self.changes: list[Change] = []
        self.step = SUBSCRIBERS
        meaning = schema.by_meaning.get
        self.family_field, self.relationship = schema.subscriber_id, schema.relationship
        self.first_name, self.last_name = meaning(Meaning.FIRST_NAME), meaning(Meaning.LAST_NAME)
        self.roles, self.recognition = Roles(schema, families), Recognition(schema, families)
        # What a subscriber's record does to a dependent: an end date, or "" for following to another family number.
        # It goes in with the dependent's own next record if there is one, which thus counts as a change.
        self.owed: dict[Person, list[tuple[Entry, str]]] = {}
        self.endings: dict[int, tuple[Person, str]] = {}  # By the number of the subscriber's record.
        self.ended: dict[int | None, str] = {}  # By member: the subscribers whom the file has ended, so far.
        self.entries: list[Entry] = []

    def plan(self, entries: Iterable[Entry]) -> None:
        self.entries = entries = sorted(entries, key=attrgetter("number"))
        early = self.roles.subscriber_step(entries)
        for entry in entries if self.terms.full else ():
            self.records_of[self.recognition.whom(entry)].append(entry)
        for entry in entries:
            if entry.number in early:
                self._plan(entry)
        self.step = DEPENDENTS
        for entry in entries:
            if entry.number not in early:
                self._plan(entry)
            elif entry.number in self.endings:  # It ends the family as that stands at its place in the file.
                subscriber, day = self.endings[entry.number]
                self.ended[subscriber.id] = day
                for dependent in subscriber.family.dependents.values():
                    self.owed.setdefault(dependent, []).append((entry, day))
            elif self.ended and _brings_back(entry):
                self.ended.pop(entry.member_id, None)
        for person in list(self.owed):
            self._settle(person)
        for entry in entries if self.terms.full else ():
            if entry.outcome == REJECTED and not self.recognition.tell_whom(entry):
                self.doubts[holds.UNTOLD].append(entry.line)

    def _plan(self, entry: Entry) -> None:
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
        if entry.outcome == REJECTED and self.step == SUBSCRIBERS and entry.member_number:
            self.roles.note_rejected(entry)

    def _try(self, entry: Entry) -> None:
        values, maintenance = entry.incoming["values"], entry.incoming.get("maintenance")
        person = self.families.people.get(entry.member_number)
        is_subscriber = self.roles.is_subscriber(entry, person.is_subscriber if person else None)
        family_number = self.roles.family_number(entry, person, is_subscriber)
        family = self.families.by_number.get(family_number)
        if person is None and not is_subscriber:
            person = self.recognition.dependent_by_name(entry, family)
        if is_subscriber:
            self.roles.check_only_subscriber(entry, person, family_number, family)
        else:
            if person and person.is_subscriber:
                self.roles.check_may_step_down(person, family, self.entries)
            if not self.independent:
                self.roles.check_has_subscriber(family_number, family)

        data = self._with_debts(person) if person else NOTHING
        spans, clears = None, False
        if self.schema.coverage_end and (self.terms.replacing_plans or (person and self._needs_notes(person))):
            notes, added_by = (person.notes, person.added_by) if person else (None, self.terms.profile_id)
            spans = Spans(self.schema, self.terms, data, notes, added_by)
            clears, data = spans.reopen(entry.incoming), spans.result()
        if person and self.terms.full:
            data = cleared(
                self.schema.root, data, values, (self.schema.member_id, self.family_field, self.relationship)
            )
        if self.family_field and not entry.family_number:
            values = with_value(values, self.family_field, family_number)
        if maintenance:
            if person is None:
                self._check_may_add(entry, maintenance["action"])
            data = coverage.maintained(self.schema, data, maintenance, entry.line, entry.problems)
            if not is_subscriber and family and family.subscriber and not _brings_back(entry):
                day = self.ended.get(family.subscriber.id)
                data = coverage.cut(self.schema, data, day) if day else data
        data = updated(self.schema.root, data, values, entry.line, entry.problems)
        coverage.check_spans(self.schema, data, values, entry.line, entry.problems)
        if entry.problems and has_error(entry.problems):
            return

        if spans:
            data = self._end_spans(entry, spans, data)
        if clears:
            self.doubts[holds.CLEARED].append(entry.line)
        family = family or self.families.family(family_number, entry.id)
        person = self._accept(entry, person, family, is_subscriber, data, spans.kept_notes() if spans else None)
        if is_subscriber and maintenance and maintenance["action"] == "end" and maintenance["end"]:
            self.endings[entry.number] = person, maintenance["end"]

    def _needs_notes(self, person: Person) -> bool:
        return bool(self.terms.full or person.notes or person.added_by != self.terms.profile_id)

    def _end_spans(self, entry: Entry, spans: Spans, data: Data) -> Data:
        """What a member's records leave out is known at the last of them, if none was rejected."""
        records = self.records_of.get(self.recognition.whom(entry)) or [entry]
        listed = spans.take(data).union(*(spans.listed(each.incoming) for each in records))
        try:
            spans.replace(listed)
        except coverage.Unworkable as error:
            raise Rejection(error.meaning, error.message) from None
        if self.terms.full and entry is records[-1] and all(each.outcome != REJECTED for each in records[:-1]):
            spans.leave_out(listed)
        return spans.result()

    def _check_may_add(self, entry: Entry, action: str) -> None:
        if action == "end":
            raise Rejection(Meaning.MEMBER_ID, "It would end a member who is not known.")
        if action in ("change", "reinstate"):
            message = f"It would {action} a member who is not known, so it is taken as adding one."
            entry.problems.append(Problem(entry.line, "", message, warning=True))

    def _accept(
        self, entry: Entry, person: Person | None, family: Family, is_subscriber: bool, data: Data, notes: Notes | None
    ) -> Person:
        number = entry.member_number or (person.number if person else None)
        if person is None:
            pk, version = self.recognition.former_self(entry, family) if self.families.deactivated else (entry.id, 0)
            person = Person(
                pk, number, family, is_subscriber, NOTHING, version, "", family.number, self.terms.profile_id
            )
            self.families.add(person)
            entry.outcome = ADDED
        else:
            entry.before = person.data
            place = (number, family.number, is_subscriber)
            same_place = (person.number, person.written_family, person.is_subscriber) == place
            entry.outcome = UNCHANGED if same_place and data == person.data and notes == person.notes else CHANGED
            self.owed.pop(person, None)
            if not same_place or person.family is not family:
                self._move(entry, person, number, family, is_subscriber)
        if entry.outcome != UNCHANGED:
            person.notes = notes
            self._write(entry, person, data)
        entry.member_id, entry.after = person.id, data
        return person

    def _move(self, entry: Entry, person: Person, number: str | None, family: Family, is_subscriber: bool) -> None:
        if person.is_subscriber and is_subscriber:  # The family has a new number, and the dependents go along.
            for dependent in list(person.family.dependents.values()):
                self._move(entry, dependent, dependent.number, family, False)
                self.owed.setdefault(dependent, []).append((entry, ""))
        self.families.remove(person)
        person.number, person.family, person.is_subscriber = number, family, is_subscriber
        self.families.add(person)

    def _with_debts(self, person: Person) -> Data:
        data = person.data
        for _, day in self.owed.get(person, ()):
            if day:
                data = coverage.ended(self.schema, data, day)
            elif self.family_field:
                data = with_value(data, self.family_field, person.family.number)
        return data

    def _settle(self, person: Person) -> None:
        data = self._with_debts(person)
        cause, _ = self.owed.pop(person)[-1]
        if data != person.data or person.written_family != person.family.number:
            self._write(cause, person, data)
            if cause.outcome == UNCHANGED:
                cause.outcome = CHANGED

    def _write(self, entry: Entry, person: Person, data: Data) -> None:
        before, family = (None if person.data is NOTHING else person.data), person.family
        name = folded(f"{value_of(data, self.last_name)} {value_of(data, self.first_name)}")
        left = "" if person.written_family == family.number else person.written_family
        person.data, person.written_family, person.search_name = data, family.number, name or person.search_name
        person.version += 1
        self.changes.append(
            Change(
                entry.id,
                entry.unit,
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
                before is not None and self._loses_coverage(before, data),
            )
        )

    def _loses_coverage(self, before: Data, after: Data) -> bool:
        end = self.schema.coverage_end
        if end is None or before.get(end.entities[0]) == after.get(end.entities[0]):
            return False
        return Spans(self.schema, self.terms, after, None, 0).has_lost(before)
