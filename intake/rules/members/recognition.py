"""Which member a record is about, where its member id is missing or may be wrong."""

from intake.rules.loading.entries import Entry
from intake.rules.members.data import folded, value_of
from intake.rules.members.families import Families, Family, Person
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import Data, Problem
from intake.rules.schema import Meaning, Schema


def _relatives(family: Family | None) -> list[Person]:
    return family.people if family else []


class Recognition:
    """Matches records to members. Within a family, a birth date and a first name together stand for an id."""

    def __init__(self, schema: Schema, families: Families) -> None:
        self.schema, self.families = schema, families
        self.birth_date, self.first_name = map(schema.by_meaning.get, (Meaning.BIRTH_DATE, Meaning.FIRST_NAME))
        self.last_name = schema.by_meaning.get(Meaning.LAST_NAME)
        self._stored = set(families.people)

    def _name(self, data: Data) -> tuple[str, str]:
        return value_of(data, self.birth_date), folded(value_of(data, self.first_name))

    def _is_another(self, data: Data, values: Data) -> bool:
        """Whether a record is of another person. A first name or a birth date may be corrected, but not both at once.

        Where there are no two birth dates to compare, the last name stands in.
        """
        born, was_born = value_of(values, self.birth_date), value_of(data, self.birth_date)
        if born and born == was_born:
            return False
        telling = self.first_name, self.birth_date if born and was_born else self.last_name
        pairs = ((folded(value_of(data, field)), folded(value_of(values, field))) for field in telling)
        return all(old and new and old != new for old, new in pairs)

    def check_same_person(self, entry: Entry, person: Person) -> None:
        if self._is_another(person.data, entry.incoming["values"]):
            raise Rejection(
                Meaning.MEMBER_ID,
                "The id is that of a member with another first name, and another birth date or last name, so this is"
                " another person. Correct the id. If both were wrong before, correct one at a time.",
            )

    def check_not_renamed(self, entry: Entry, person: Person | None, family: Family | None) -> None:
        """Reject a record whose former identity (NM1*70) is a stored member's, since it would duplicate that member."""
        was = entry.incoming["incorrect"]
        born, name = self._name(entry.incoming["values"])
        former = was["birth_date"] or born, folded(was["first_name"]) or name
        known = was["id"] in self._stored or any(each.number == was["id"] for each in _relatives(family))
        found = known and was["id"] not in ("", entry.member_number)
        if found or (person is None and any(self._name(each.data) == former for each in _relatives(family))):
            raise Rejection(
                Meaning.MEMBER_ID,
                "NM1*70 corrects the id, name or birth date by which a member is known, which would make two members"
                " of one person. End the coverage under the old details, and add the member with the new.",
            )

    def check_may_add(self, entry: Entry, family: Family | None, is_roster: bool) -> None:
        """Reject an 834's change to an unknown member, unless it enrolls someone who can be no known relative."""
        maintenance = entry.incoming["maintenance"]
        action, name = maintenance["action"], self._name(entry.incoming["values"])
        if action in ("add", "audit"):
            return
        if action == "end" or (not maintenance["plans"] and (maintenance["end"] or action == "reinstate")):
            raise Rejection(Meaning.MEMBER_ID, f"It would {action} a member who is not known.")
        alike = all if entry.member_number else any
        for relative in _relatives(family):
            if alike(old and old == new for old, new in zip(self._name(relative.data), name, strict=True)):
                message = f"It would {action} a member who is not known, and who may be one that the family has."
                raise Rejection(Meaning.MEMBER_ID, f"{message} Correct the id or the name, or make the action add.")
        if not (is_roster or any(event["action"] == "add" for event in maintenance["plans"])):
            message = f"It would {action} a member who is not known."
            raise Rejection(Meaning.MEMBER_ID, f"{message} Correct the id or, for a new member, make the action add.")
        message = f"It would {action} a member who is not known, but it enrolls them, so the member is added."
        entry.problems.append(Problem(entry.line, "", message, warning=True))

    def whom(self, entry: Entry) -> object:
        return entry.member_number or (entry.family_number, self._name(entry.incoming["values"]))

    def tell_whom(self, entry: Entry) -> bool:
        """Match a rejected record to its member, so that they are not left out. Returns whether that is certain."""
        values, family = entry.incoming["values"], self.families.by_number.get(entry.family_number)
        relatives = _relatives(family)
        alike = [each for each in relatives if self._name(each.data) == self._name(values)]
        person = self.families.people.get(entry.member_number)
        if person and self._is_another(person.data, values):
            entry.member_id = alike[0].id if alike else None
            return len(alike) == 1
        person = person or next(iter(alike), None)
        entry.member_id = person.id if person else None
        unread = {problem.field for problem in entry.read_problems if not problem.warning}
        telling = (self.schema.member_id, self.schema.subscriber_id, self.birth_date, self.first_name)
        # With the birth date or the first name of a relative, it may be that relative, mistyped.
        resembles = any(set(self._name(each.data)) & set(self._name(values)) for each in relatives)
        sure = len(alike) == 1 or not resembles
        by_name = entry.family_number and all(self._name(values)) and sure and not entry.says_self
        return bool(entry.member_number or (by_name and not any(each and each.path in unread for each in telling)))

    def dependent_by_name(self, entry: Entry, family: Family | None) -> Person | None:
        """Find a dependent by birth date and first name. A record with an id matches only a dependent who has none."""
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
        """The internal id and version for a new member. A deactivated one gets theirs back, with their claims."""
        name, deactivated = self._name(entry.incoming["values"]), self.families.deactivated
        found = [each for each in deactivated.get(entry.member_number, ()) if each.number]
        found = [each for each in found if not self._is_another(each.data, entry.incoming["values"])]
        found += [
            each for each in deactivated.get(family.number, ()) if not each.number and self._name(each.data) == name
        ]
        if not found:
            return entry.id, 0
        deactivated[found[0].number or family.number].remove(found[0])
        return found[0].id, found[0].version
