"""What each record of a file would do to the members."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from intake.rules import coverage
from intake.rules.families import Families, Family, Person
from intake.rules.members import NOTHING, folded, line_of, updated, value_of, with_value
from intake.rules.records import Data, Incoming, Problem, Record
from intake.rules.schema import Meaning, Schema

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
    record_id: int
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

    def __init__(self, schema: Schema, families: Families, independent: bool) -> None:
        self.schema, self.families, self.independent = schema, families, independent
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
                line = line_of(entry.incoming["values"], field, entry.line)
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

        person = self._accept(
            entry, person, family or self.families.family(family_number, entry.id), is_subscriber, data
        )
        if is_subscriber and maintenance and maintenance["action"] == "end" and maintenance["end"]:
            self.endings[entry.number] = person, maintenance["end"]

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
        born, name = value_of(values, self.birth_date), folded(value_of(values, self.first_name))
        if not (born and name):
            if entry.member_number:
                return None
            raise Rejection(Meaning.MEMBER_ID, "A dependent with no member id needs a birth date and a first name.")
        found = [
            person
            for person in (family.dependents.values() if family else ())
            if not (entry.member_number and person.number)
            and value_of(person.data, self.birth_date) == born
            and folded(value_of(person.data, self.first_name)) == name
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

    def _accept(self, entry: Entry, person: Person | None, family: Family, is_subscriber: bool, data: Data) -> Person:
        number = entry.member_number or (person.number if person else None)
        if person is None:
            person = Person(entry.id, number, family, is_subscriber, NOTHING, 0, "", family.number)
            self.families.add(person)
            entry.outcome = ADDED
        else:
            entry.before = person.data
            place = (number, family.number, is_subscriber)
            same_place = (person.number, person.written_family, person.is_subscriber) == place
            entry.outcome = UNCHANGED if same_place and data == person.data else CHANGED
            self.owed.pop(person, None)
            if not same_place or person.family is not family:
                self._move(entry, person, number, family, is_subscriber)
        if entry.outcome != UNCHANGED:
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
        before, family = (person.data if person.version else None), person.family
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
            )
        )
