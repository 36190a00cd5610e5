"""What each record of a file would do to the members."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from intake.rules import coverage, holds
from intake.rules.families import Families, Family, Person
from intake.rules.members import NOTHING, cleared, folded, line_of, updated, value_of, with_value
from intake.rules.records import Data, Incoming, Problem, Record
from intake.rules.schema import Meaning, Schema
from intake.rules.spans import Notes, Spans, Terms

SUBSCRIBERS, DEPENDENTS, LEFT_OUT, REVERSAL = 1, 2, 3, 4
ADDED, CHANGED, UNCHANGED, REJECTED = "added", "changed", "unchanged", "rejected"


@dataclass(slots=True)
class Entry:
    """A record, and what the plan makes of it."""

    incoming: Incoming
    read_problems: list[Problem]
    id: int
    number: int
    line: int
    unit: str
    member_number: str
    family_number: str
    says_self: bool
    outcome: str = REJECTED
    problems: list[Problem] = field(default_factory=list)
    member_id: int | None = None
    before: Data | None = None
    after: Data | None = None


@dataclass(slots=True)
class Change:
    record_id: int | None
    unit: str
    step: int
    member_id: int
    version: int
    member_number: str | None
    family_id: int
    family_number: str
    left_family_number: str
    is_subscriber: bool
    search_name: str
    before: Data | None
    after: Data
    notes: Notes | None = None
    ends_coverage: bool = False


class Rejection(Exception):
    def __init__(self, meaning: Meaning, message: str) -> None:
        self.meaning, self.message = meaning, message


def identity(schema: Schema, record: Record) -> tuple[str, str, bool]:
    """A record's member id, its family number, and whether it says Self. An id that its field refused names nobody."""
    values, member_id = record.incoming["values"], schema.member_id
    refused = record.problems and any(p.field == member_id.path and not p.warning for p in record.problems)
    return (
        "" if refused else value_of(values, member_id),
        value_of(values, schema.subscriber_id),
        schema.relationship is None or value_of(values, schema.relationship) == schema.self_code,
    )


def _brings_back(entry: Entry) -> bool:
    maintenance = entry.incoming.get("maintenance")
    actions = [maintenance["action"], *(event["action"] for event in maintenance["plans"])] if maintenance else []
    return "reinstate" in actions or (entry.says_self and "add" in actions)


def has_error(problems: list[Problem]) -> bool:
    return not all(problem.warning for problem in problems)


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
        self.birth_date = meaning(Meaning.BIRTH_DATE)
        self.rejected_members: dict[str, Entry] = {}
        self.rejected_subscribers: dict[str, Entry] = {}  # By family number.
        # What a subscriber's record does to a dependent: an end date, or "" for following to another family number.
        # It goes in with the dependent's own next record if there is one, which thus counts as a change.
        self.owed: dict[Person, list[tuple[Entry, str]]] = {}
        self.endings: dict[int, tuple[Person, str]] = {}  # By the number of the subscriber's record.
        self.ended: dict[int | None, str] = {}  # By member: the subscribers whom the file has ended, so far.
        self.entries: list[Entry] = []

    def plan(self, entries: Iterable[Entry]) -> None:
        self.entries = entries = sorted(entries, key=attrgetter("number"))
        early = self._subscriber_step(entries)
        for entry in entries if self.terms.full else ():
            self.records_of[self._whom(entry)].append(entry)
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
            if entry.outcome == REJECTED:
                self._tell_whom(entry)

    def _name(self, data: Data) -> tuple[str, str]:
        return value_of(data, self.birth_date), folded(value_of(data, self.first_name))

    def _whom(self, entry: Entry) -> object:
        return entry.member_number or (entry.family_number, self._name(entry.incoming["values"]))

    def _tell_whom(self, entry: Entry) -> None:
        """A member whose record was rejected is not left out."""
        values, family = entry.incoming["values"], self.families.by_number.get(entry.family_number)
        relatives = list(filter(None, [family.subscriber, *family.dependents.values()])) if family else []
        alike = [each for each in relatives if self._name(each.data) == self._name(values)]
        person = self.families.people.get(entry.member_number) or next(iter(alike), None)
        entry.member_id = person.id if person else None
        unread = {problem.field for problem in entry.read_problems if not problem.warning}
        telling = (self.schema.member_id, self.family_field, self.birth_date, self.first_name)
        # With the birth date or the first name of a relative, it may be that relative, mistyped.
        resembles = any(set(self._name(each.data)) & set(self._name(values)) for each in relatives)
        sure = len(alike) == 1 or not resembles
        by_name = entry.family_number and all(self._name(values)) and sure and not entry.says_self
        if not (entry.member_number or (by_name and not any(each and each.path in unread for each in telling))):
            self.doubts[holds.UNTOLD].append(entry.line)

    def _subscriber_step(self, entries: list[Entry]) -> set[int]:
        """The records that go first: subscribers', all before them of the same member, and the unreadable."""
        roles: dict[str, bool] = {}
        last: dict[str, int] = {}
        early = set()
        for entry in entries:
            number = entry.member_number
            if entry.read_problems and has_error(entry.read_problems):
                early.add(entry.number)
                continue
            person = self.families.people.get(number)
            stored = person.is_subscriber if person else None
            roles[number] = self._is_subscriber(entry, roles.get(number, stored))
            if number and roles[number]:
                last[number] = entry.number
        return early.union([entry.number for entry in entries if entry.number <= last.get(entry.member_number, 0)])

    def _is_subscriber(self, entry: Entry, was: bool | None) -> bool:
        if entry.says_self or self.relationship is None:
            return True
        if value_of(entry.incoming["values"], self.relationship):
            return False
        return self.relationship.default == self.schema.self_code if was is None else was

    def _plan(self, entry: Entry) -> None:
        if not (entry.read_problems and has_error(entry.read_problems)):
            try:
                self._try(entry)
            except Rejection as rejection:
                field = self.schema.by_meaning.get(rejection.meaning) or self.schema.member_id
                line = (
                    entry.line if self.schema.repeats(field) else line_of(entry.incoming["values"], field, entry.line)
                )
                entry.problems.append(Problem(line, field.path, rejection.message))
        if entry.outcome == REJECTED and self.step == SUBSCRIBERS and entry.member_number:
            self.rejected_members.setdefault(entry.member_number, entry)
            known = self.families.people.get(entry.member_number)
            role_unread = self.relationship and any(p.field == self.relationship.path for p in entry.read_problems)
            heads_it = entry.says_self or (role_unread and entry.family_number == entry.member_number)
            if heads_it and (entry.family_number or not known):
                self.rejected_subscribers.setdefault(entry.family_number or entry.member_number, entry)

    def _try(self, entry: Entry) -> None:
        values, maintenance = entry.incoming["values"], entry.incoming.get("maintenance")
        person = self.families.people.get(entry.member_number)
        is_subscriber = self._is_subscriber(entry, person.is_subscriber if person else None)
        family_number = self._family_number(entry, person, is_subscriber)
        family = self.families.by_number.get(family_number)
        if person is None and not is_subscriber:
            person = self._dependent_by_name(entry, family)
        if is_subscriber:
            self._check_only_subscriber(entry, person, family_number, family)
        else:
            if person and person.is_subscriber:
                self._check_may_step_down(person, family)
            if not self.independent:
                self._check_has_subscriber(family_number, family)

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
        records = self.records_of.get(self._whom(entry)) or [entry]
        listed = spans.take(data).union(*(spans.listed(each.incoming) for each in records))
        try:
            spans.replace(listed)
        except coverage.Unworkable as error:
            raise Rejection(error.meaning, error.message) from None
        if self.terms.full and entry is records[-1] and all(each.outcome != REJECTED for each in records[:-1]):
            spans.leave_out(listed)
        return spans.result()

    def _family_number(self, entry: Entry, person: Person | None, is_subscriber: bool) -> str:
        if is_subscriber and not entry.member_number:
            raise Rejection(Meaning.MEMBER_ID, "A subscriber needs a member id.")
        if entry.family_number:
            return entry.family_number
        if person and (person.is_subscriber == is_subscriber or self.family_field is None):
            return person.family.number
        if is_subscriber:
            return entry.member_number
        if person is None and not value_of(entry.incoming["values"], self.relationship):
            raise Rejection(Meaning.RELATIONSHIP, "The member is not known, and has no relationship to be added with.")
        raise Rejection(Meaning.SUBSCRIBER_ID, "A dependent needs the number of their family.")

    def _dependent_by_name(self, entry: Entry, family: Family | None) -> Person | None:
        """A record with an id can only be someone who has none yet."""
        if entry.member_number and not (family and family.unnumbered):
            return None
        values = entry.incoming["values"]
        born, name = self._name(values)
        if not (born and name):
            if entry.member_number:
                return None
            raise Rejection(Meaning.MEMBER_ID, "A dependent with no member id needs a birth date and a first name.")
        found = [
            person
            for person in (family.dependents.values() if family else ())
            if not (entry.member_number and person.number) and self._name(person.data) == (born, name)
        ]
        if len(found) > 1:
            raise Rejection(Meaning.MEMBER_ID, "Several of the family have this birth date and first name. Give an id.")
        return found[0] if found else None

    def _check_only_subscriber(self, entry: Entry, person: Person | None, number: str, family: Family | None) -> None:
        if family and family.subscriber:
            if family.subscriber is not person:
                raise Rejection(
                    Meaning.SUBSCRIBER_ID,
                    "The family has a subscriber with another member id. It cannot have a second.",
                )
        elif (first := self.rejected_subscribers.get(number)) and first.member_number != entry.member_number:
            raise Rejection(
                Meaning.SUBSCRIBER_ID,
                f"Record {first.number} is the family's subscriber. It cannot have a second.",
            )

    def _check_may_step_down(self, person: Person, new_family: Family | None) -> None:
        family = person.family
        if new_family is family:
            raise Rejection(
                Meaning.RELATIONSHIP, "The member is this family's subscriber, and cannot be its dependent."
            )
        leaving = {entry.member_number for entry in self.entries if entry.family_number not in ("", family.number)}
        if any(dependent.number not in leaving for dependent in family.dependents.values()):
            raise Rejection(
                Meaning.RELATIONSHIP,
                "The member is a subscriber, whose dependents would be left with none. Move them in the same file.",
            )

    def _check_has_subscriber(self, number: str, family: Family | None) -> None:
        subscriber = family.subscriber if family else None
        if subscriber:
            rejected = self.rejected_members.get(subscriber.number or "")
        else:
            rejected = self.rejected_subscribers.get(number)
        if rejected:
            raise Rejection(Meaning.SUBSCRIBER_ID, f"The subscriber, record {rejected.number}, was rejected.")
        if subscriber is None:
            raise Rejection(
                Meaning.SUBSCRIBER_ID,
                "The subscriber is unknown: no member or accepted record is the subscriber of this family number.",
            )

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
            pk, version = self._former_self(entry, family) if self.families.deactivated else (entry.id, 0)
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

    def _former_self(self, entry: Entry, family: Family) -> tuple[int, int]:
        """A deactivated member who comes back keeps their internal id, and with it their claims and balances."""
        name, deactivated = self._name(entry.incoming["values"]), self.families.deactivated
        found = [each for each in deactivated.get(entry.member_number, ()) if each.number]
        found += [
            each for each in deactivated.get(family.number, ()) if not each.number and self._name(each.data) == name
        ]
        if not found:
            return entry.id, 0
        deactivated[found[0].number or family.number].remove(found[0])
        return found[0].id, found[0].version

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
