"""The field that a column probably is, when its heading is no known spelling. Staff confirm each guess."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from formats.tables.reader import folded
from intake.rules.schema import Field, Meaning, Schema

NEAR = 0.84  # "Frist Name" is near First Name, and "Last Name" is not.
LONGEST_HEADING = 100
PAYROLL_WORDS = {
    Meaning.MEMBER_ID: "ssn, ss#, ss no, soc sec no, social, social security, social security no, tin, tax id, "
    "member id, member no, employee ssn, dependent ssn",
    Meaning.SUBSCRIBER_ID: "subscriber, subscriber no, subscriber ssn, sub id, sub ssn, family, family no, family id, "
    "employee ssn, employee id, employee no, primary ssn, policyholder id",
    Meaning.RELATIONSHIP: "rel, relation, rel code, relationship code, relationship to employee, member type, dep type",
    Meaning.FIRST_NAME: "first, first name, fname, given, given name, forename",
    Meaning.MIDDLE_NAME: "middle, middle name, mname, mi, middle initial",
    Meaning.LAST_NAME: "last, last name, lname, surname, family name",
    Meaning.BIRTH_DATE: "dob, born, birthday, birth date, date of birth, bdate",
    Meaning.GENDER: "sex, gender, m/f, gender code",
    Meaning.STREET: "address, address 1, address line 1, street, street 1, street address",
    Meaning.STREET_2: "address 2, address line 2, street 2, apt, suite",
    Meaning.CITY: "city, town",
    Meaning.STATE: "st, state, province, state code",
    Meaning.POSTAL_CODE: "zip, zip code, postcode, postal, postal code",
    Meaning.EMPLOYMENT_END: "employment end, employment end date, separation date, last day worked",
    Meaning.PLAN_CODE: "plan, plan code, plan id, plan name, benefit, benefit plan, medical plan, product, election",
    Meaning.COVERAGE_START: "start, start date, effective, effective date, begin date, coverage begin, "
    "coverage start date, coverage effective date, benefit start",
    Meaning.COVERAGE_END: "end, end date, term, term date, termination date, stop date, cancel date, "
    "coverage end date, coverage term date, benefit end",
    Meaning.LINE: "line, line of coverage, coverage line, insurance line, benefit type, coverage type",
    Meaning.TIER: "tier, coverage tier, coverage level",
    Meaning.COBRA: "cobra, cobra status, cobra flag",
}
SHORT = {"dt": "date", "eff": "effective", "num": "no", "nbr": "no", "number": "no", "nm": "name", "addr": "address"}
SHORT |= {"cd": "code", "cov": "coverage", "ee": "employee", "emp": "employee", "mbr": "member"}
FILLERS = {"employee", "member", "legal", "home", "mailing", "annual", "base"}


def guesses(headings: Sequence[str], matched: Sequence[Field | None], schema: Schema) -> dict[int, Field]:
    """Guess a field for each unmatched column, by the column's position. No field is given twice."""
    spellings = {field: _spellings(field) for field in schema.fields.values() if field not in matched}
    scored = [
        (score, place, field)
        for place, heading in enumerate(headings)
        if matched[place] is None and len(heading) <= LONGEST_HEADING and (forms := _forms(heading))
        for field, known in spellings.items()
        if (score := _likeness(forms, known))
    ]
    found: dict[int, Field] = {}
    for _, place, field in sorted(scored, key=lambda each: -each[0]):
        if place not in found and field not in found.values():
            found[place] = field
    return found


def _spellings(field: Field) -> set[str]:
    common = PAYROLL_WORDS[field.meaning].split(", ") if field.meaning else []
    return {"".join(words_of(each)) for each in (field.name, field.display, *field.aliases, *common)}


def words_of(heading: str) -> list[str]:
    spaced = re.sub(r"\(.*?\)|(?<=[a-z])(?=[A-Z])", " ", heading).replace("#", " no ")
    return [SHORT.get(word, word) for word in map(folded, re.split(r"[\W_]+", spaced)) if word]


def _forms(heading: str) -> list[str]:
    """The forms of a heading to compare: whole, and without filler words such as Employee."""
    words = words_of(heading)
    return list(filter(None, dict.fromkeys(["".join(words), "".join(word for word in words if word not in FILLERS)])))


def _likeness(forms: Sequence[str], spellings: set[str]) -> float:
    return max(_nearness(form, spelling) * 0.99**rank for rank, form in enumerate(forms) for spelling in spellings)


def _nearness(one: str, other: str) -> float:
    if re.findall(r"\d", one) != re.findall(r"\d", other):  # Address 2 is no misspelling of Address 1.
        return 0
    matcher = SequenceMatcher(None, one, other)
    return ratio if matcher.quick_ratio() >= NEAR and (ratio := matcher.ratio()) >= NEAR else 0
