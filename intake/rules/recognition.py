"""Whom a record is about, where its member id alone does not say."""

from intake.rules.entries import Entry, Rejection
from intake.rules.families import Families, Family, Person
from intake.rules.members import folded, value_of
from intake.rules.records import Data
from intake.rules.schema import Meaning, Schema


class Recognition:
    """Within a family, a birth date and a first name stand for an id."""

    def __init__(self, schema: Schema, families: Families) -> None:
        self.schema, self.families = schema, families
        self.birth_date, self.first_name = map(schema.by_meaning.get, (Meaning.BIRTH_DATE, Meaning.FIRST_NAME))

    def _name(self, data: Data) -> tuple[str, str]:
        return value_of(data, self.birth_date), folded(value_of(data, self.first_name))

    def whom(self, entry: Entry) -> object:
        return entry.member_number or (entry.family_number, self._name(entry.incoming["values"]))

    def tell_whom(self, entry: Entry) -> bool:
        """A member whose record was rejected is not left out. Tells whether it is sure whom the record is about."""
        values, family = entry.incoming["values"], self.families.by_number.get(entry.family_number)
        relatives = list(filter(None, [family.subscriber, *family.dependents.values()])) if family else []
        alike = [each for each in relatives if self._name(each.data) == self._name(values)]
        person = self.families.people.get(entry.member_number) or next(iter(alike), None)
        entry.member_id = person.id if person else None
        unread = {problem.field for problem in entry.read_problems if not problem.warning}
        telling = (self.schema.member_id, self.schema.subscriber_id, self.birth_date, self.first_name)
        # With the birth date or the first name of a relative, it may be that relative, mistyped.
        resembles = any(set(self._name(each.data)) & set(self._name(values)) for each in relatives)
        sure = len(alike) == 1 or not resembles
        by_name = entry.family_number and all(self._name(values)) and sure and not entry.says_self
        return bool(entry.member_number or (by_name and not any(each and each.path in unread for each in telling)))

    def dependent_by_name(self, entry: Entry, family: Family | None) -> Person | None:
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

    def former_self(self, entry: Entry, family: Family) -> tuple[int, int]:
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
