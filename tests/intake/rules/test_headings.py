"""What a table's headings are taken to mean."""

from datetime import date

import pytest

from intake.rules.definitions import read_schema
from intake.rules.readers.tables.column_guesses import guesses
from intake.rules.readers.unread import looks_like_coverage
from tests.intake.profile_helpers import V1


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("Employee Last Nm", "LastName"),
        ("Relatoinship", "Relationship"),
        ("D.O.B. (mm/dd/yyyy)", "BirthDate"),
        ("EE SSN", "TaxId"),
        ("Subscriber SSN", "SubscriberId"),
        ("Home Addr 1", "Street"),
        ("TermDt", "EndDate"),
        ("Base Salary", "Salary"),
        ("Address 2", None),
        ("Hire Date", None),
        ("Middle Name", None),
        ("Status", None),
    ],
)
def test_a_heading_is_guessed_from_near_spellings_and_payroll_words(heading, name):
    guess = guesses([heading], [None], read_schema(V1, date(2026, 1, 1))).get(0)
    assert (guess and guess.name) == name


@pytest.mark.parametrize(
    "heading",
    [
        "Medical Plan",
        "Dental",
        "TermDt",
        "TERMDATE",
        "Termnation Date",
        "Cov Thru",
        "Last Day Worked",
        "Benefit End",
        "Exit Date",
        "Date Left",
        "DOT",
        "Eff To",
        "To",
        "Drop Date",
        "Life",
        "LTD",
    ],
)
def test_a_heading_may_be_of_a_plan_or_an_end_date(heading):
    assert looks_like_coverage(heading)


@pytest.mark.parametrize(
    "heading",
    [
        "Hire Date",
        "Department",
        "Dependent No",
        "Gender Identity",
        "Coverage Tier",
        "Medicare ID",
        "Job Start",
        "Plant",
        "Reports To",
        "Life Event",
    ],
)
def test_an_ordinary_heading_is_harmless(heading):
    assert not looks_like_coverage(heading)
