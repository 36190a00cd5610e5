"""Whether a record's member is a subscriber or a dependent, of which family, and whether that family allows it."""

from intake.rules.loading.entries import Entry, has_error
from intake.rules.members.data import value_of
from intake.rules.members.families import Families, Family, Person
from intake.rules.readers.problems import SUBSCRIBER_REJECTED, SUBSCRIBER_UNKNOWN, Rejection
from intake.rules.schema import Meaning, Schema

_PLACEHOLDER = " This one is a placeholder, like one repeated digit, which many could share. Give the real one."


class Roles:
    def __init__(self, schema: Schema, families: Families) -> None:
        self.schema, self.families = schema, families
        self.family_field, self.relationship = schema.subscriber_id, schema.relationship
        self.rejected_members: dict[str, Entry] = {}
        self.rejected_subscribers: dict[str, Entry] = {}  # By family number.

    def subscriber_step(self, entries: list[Entry]) -> set[int]:
        """The records that go first, by number: subscribers', those members' earlier ones, and unreadable ones."""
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
            roles[number] = self.is_subscriber(entry, roles.get(number, stored))
            if number and roles[number]:
                last[number] = entry.number
            elif entry.says_self:
                early.add(entry.number)
        return early.union([entry.number for entry in entries if entry.number <= last.get(entry.member_number, 0)])

    def is_subscriber(self, entry: Entry, was: bool | None) -> bool:
        if entry.says_self or self.relationship is None:
            return True
        if value_of(entry.incoming["values"], self.relationship):
            return False
        return self.relationship.default == self.schema.self_code if was is None else was

    def family_number(self, entry: Entry, person: Person | None, is_subscriber: bool) -> str:
        if is_subscriber and not (entry.member_number or person or self._is_known_by_family(entry)):
            why = _PLACEHOLDER if value_of(entry.incoming["values"], self.schema.member_id) else ""
            raise Rejection(Meaning.MEMBER_ID, f"A subscriber needs a member id.{why}")
        if entry.family_number:
            return entry.family_number
        if person and (person.is_subscriber == is_subscriber or self.family_field is None):
            return person.family.number
        if is_subscriber:
            return entry.member_number
        if person is None and not value_of(entry.incoming["values"], self.relationship):
            raise Rejection(Meaning.RELATIONSHIP, "The member is not known, and has no relationship to be added with.")
        why = _PLACEHOLDER if value_of(entry.incoming["values"], self.family_field) else ""
        raise Rejection(Meaning.SUBSCRIBER_ID, f"A dependent needs the number of their family.{why}")

    def _is_known_by_family(self, entry: Entry) -> bool:
        """Whether a subscriber may do without an id. An 834 need give only REF*0F, but a table's gap is a mistake."""
        if not entry.family_number or value_of(entry.incoming["values"], self.schema.member_id):
            return False
        family = self.families.by_number.get(entry.family_number)
        return "maintenance" in entry.incoming or bool(family and family.subscriber and not family.subscriber.number)

    def note_rejected(self, entry: Entry) -> None:
        if not entry.member_number:
            if entry.says_self and self._is_known_by_family(entry):
                self.rejected_subscribers.setdefault(entry.family_number, entry)
            return
        self.rejected_members.setdefault(entry.member_number, entry)
        known = self.families.people.get(entry.member_number)
        role_unread = self.relationship and any(p.field == self.relationship.path for p in entry.read_problems)
        heads_it = entry.says_self or (role_unread and entry.family_number == entry.member_number)
        if heads_it and (entry.family_number or not known):
            self.rejected_subscribers.setdefault(entry.family_number or entry.member_number, entry)

    def check_only_subscriber(self, entry: Entry, person: Person | None, number: str, family: Family | None) -> None:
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

    def check_may_step_down(self, person: Person, new_family: Family | None, entries: list[Entry]) -> None:
        family = person.family
        if new_family is family:
            raise Rejection(
                Meaning.RELATIONSHIP, "The member is this family's subscriber, and cannot be its dependent."
            )
        leaving = {entry.member_number for entry in entries if entry.family_number not in ("", family.number)}
        if any(dependent.number not in leaving for dependent in family.dependents.values()):
            raise Rejection(
                Meaning.RELATIONSHIP,
                "The member is a subscriber, whose dependents would be left with none. Move them in the same file.",
            )

    def check_has_subscriber(self, number: str, family: Family | None) -> None:
        subscriber = family.subscriber if family else None
        if subscriber and subscriber.number:
            rejected = self.rejected_members.get(subscriber.number)
        else:
            rejected = self.rejected_subscribers.get(number)
        if rejected:
            message = f"The subscriber, record {rejected.number}, was rejected."
            raise Rejection(Meaning.SUBSCRIBER_ID, message, SUBSCRIBER_REJECTED, str(rejected.number))
        if subscriber is None:
            message = "The subscriber is unknown: no member or accepted record is the subscriber of this family number."
            raise Rejection(Meaning.SUBSCRIBER_ID, message, SUBSCRIBER_UNKNOWN)
