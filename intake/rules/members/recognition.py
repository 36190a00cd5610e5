"""Which member a record is about, where its member id is missing or may be wrong."""

from intake.rules.loading.entries import Entry
from intake.rules.members.data import folded, value_of, with_value
from intake.rules.members.families import Families, Family, Person
from intake.rules.members.ids import is_placeholder
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import Data, Problem
from intake.rules.schema import Meaning, Schema


def _relatives(family: Family | None) -> list[Person]:
    return family.people if family else []


def incorrect_id(entry: Entry) -> str:
    """The id that the record's NM1*70 replaces with another, or ""."""
    if "incorrect" not in entry.incoming:
        return ""
    number = entry.incoming["incorrect"]["id"]
    return "" if number == entry.member_number or is_placeholder(number) else number


class Recognition:
    """Matches records to members. Within a family, a birth date and a first name together stand for an id."""

    def __init__(self, schema: Schema, families: Families) -> None:
        self.schema, self.families = schema, families
        self.birth_date, self.first_name = map(schema.by_meaning.get, (Meaning.BIRTH_DATE, Meaning.FIRST_NAME))
        self.last_name = schema.by_meaning.get(Meaning.LAST_NAME)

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

    def _agrees(self, data: Data, values: Data) -> bool:
        """Whether a record has the member's birth date and first name, as far as both have them."""
        return all(old == new or not (old and new) for old, new in zip(*map(self._name, (data, values)), strict=True))

    def _before_correction(self, entry: Entry) -> Data:
        """The record's values, with the first name and birth date that its NM1*70 calls incorrect."""
        values, was = entry.incoming["values"], entry.incoming["incorrect"]
        for field, value in [(self.first_name, was["first_name"]), (self.birth_date, was["birth_date"])]:
            if field and value:
                values = with_value(values, field, value)
        return values

    def _may_be(self, entry: Entry, person: Person) -> bool:
        if not self._is_another(person.data, entry.incoming["values"]):
            return True
        return "incorrect" in entry.incoming and not self._is_another(person.data, self._before_correction(entry))

    def _former_holder(self, number: str, values: Data) -> Person | None:
        """The member who once had this id. It was a wrong id, perhaps a twin's, so the name must agree as well."""
        holders = self.families.former.get(number, ())
        found = {person for person, then in holders if self._agrees(person.data, values) or self._agrees(then, values)}
        return found.pop() if len(found) == 1 else None

    def use_present_id(self, entry: Entry) -> None:
        """Give a record that has a member's former id their present one."""
        if entry.member_number not in self.families.former or incorrect_id(entry):
            return
        values, holder = entry.incoming["values"], self.families.people.get(entry.member_number)
        if holder and self._agrees(holder.data, values):
            return
        known_as = self._before_correction(entry) if "incorrect" in entry.incoming else values
        if (person := self._former_holder(entry.member_number, known_as)) and person.number:
            if "incorrect" in entry.incoming:
                entry.incoming["incorrect"]["id"] = ""
            entry.member_number = person.number
            entry.incoming["values"] = with_value(values, self.schema.member_id, person.number)
            message = "The id is a former one of the member, who keeps the present one. Tell the sender."
            entry.problems.append(Problem(entry.line, self.schema.member_id.path, message, warning=True))

    def use_present_family(self, entry: Entry, person: Person | None) -> None:
        """Give a record whose family number is a subscriber's former id the number that the family has now."""
        number, field = entry.family_number, self.schema.subscriber_id
        if not field or number == entry.member_number or _relatives(self.families.by_number.get(number)):
            return
        heads = {each.person for each in self.families.former.get(number, ()) if each.person.is_subscriber}
        if len(heads) == 1 and (not entry.says_self or person in heads or not entry.member_number):
            entry.family_number = heads.pop().family.number
            entry.incoming["values"] = with_value(entry.incoming["values"], field, entry.family_number)

    def by_id(self, entry: Entry) -> Person | None:
        """The member who has the record's id, or the id that its NM1*70 corrects."""
        person = self.families.people.get(entry.member_number)
        if person and not self._may_be(entry, person):
            raise Rejection(
                Meaning.MEMBER_ID,
                "The id is that of a member with another first name, and another birth date or last name, so this is"
                " another person. Correct the id. If both were wrong before, correct one at a time.",
            )
        if number := incorrect_id(entry):
            return self._corrected(entry, number, person)
        if person is None and entry.member_number in self.families.former:
            self._check_not_former(entry)
        return person

    def _corrected(self, entry: Entry, number: str, holder: Person | None) -> Person | None:
        """The member whose id was `number`. `holder` has the correct id already, as when a correction is sent twice."""
        if holder and any(holder is each.person for each in self.families.former.get(number, ())):
            return holder
        person = self.families.people.get(number) or self._former_holder(number, self._before_correction(entry))
        if person and not self._may_be(entry, person):
            if holder:
                return holder
            raise Rejection(
                Meaning.MEMBER_ID,
                "The id that NM1*70 calls incorrect is another person's. Ask the sender who is meant.",
            )
        if person and holder and person is not holder:
            raise Rejection(
                Meaning.MEMBER_ID,
                "NM1*70 corrects one member's id to another member's. If the two are one person, merge them."
                " If not, correct the other member's id first.",
            )
        return person or holder

    def _check_not_former(self, entry: Entry) -> None:
        """Reject a record that has a relative's former id, and is too like that relative to be added on a guess."""
        if "maintenance" in entry.incoming and entry.incoming["maintenance"]["action"] == "add":
            return
        for person, _ in self.families.former[entry.member_number]:
            if entry.family_number in ("", entry.member_number, person.family.number) and self._may_be(entry, person):
                raise Rejection(
                    Meaning.MEMBER_ID,
                    "The id is a former one of a member with another first name or birth date. Give that member's"
                    " present id. For another person, add them with no id, and then correct the id on their page.",
                )

    def in_family(self, entry: Entry, family: Family | None, is_subscriber: bool) -> Person | None:
        """The member whom a record is about, where no member has its id."""
        if "incorrect" in entry.incoming and (person := self._by_incorrect_name(entry, family, is_subscriber)):
            return person
        if not is_subscriber:
            return self._dependent_by_name(entry, family)
        person = family.subscriber if family else None
        if person and not (person.number and entry.member_number) and self._may_be(entry, person):
            return person
        return None

    def _by_incorrect_name(self, entry: Entry, family: Family | None, is_subscriber: bool) -> Person | None:
        name = self._name(self._before_correction(entry))
        relatives = [each for each in _relatives(family) if each.is_subscriber == is_subscriber]
        found = [each for each in relatives if all(name) and self._name(each.data) == name]
        if len(found) > 1:
            raise Rejection(Meaning.MEMBER_ID, "Several of the family have the name that NM1*70 corrects. Give its id.")
        if found and found[0].number and entry.member_number:
            raise Rejection(
                Meaning.MEMBER_ID,
                "NM1*70 names a member whose id is neither the correct nor the incorrect one. Ask the sender for it.",
            )
        return found[0] if found else None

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
        if "incorrect" in entry.incoming and (incorrect_id(entry) or entry.member_number not in self.families.people):
            return False  # The member may be stored under the id or the name that it corrects.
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

    def _dependent_by_name(self, entry: Entry, family: Family | None) -> Person | None:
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
