"""Every column, element and attribute is used, is known to be harmless, or stops."""

from datetime import date

import pytest

from engine.errors import Refused
from engine.nodes import work
from intake.services.loads import release
from tests.builders import errors, members, outcomes, spans, status, subscriber, xml_file

PERSON = "SSN,Relationship,First Name,Last Name,DOB"
AMARA = "900000001,Self,Amara,Okafor,1980-03-14"
COVERED = f"{PERSON},Plan,Coverage Start", f"{AMARA},HLT,2026-01-01"


@pytest.fixture
def send(load, profile):
    return lambda *lines, **options: load("\n".join(lines).encode(), profile=profile, **options)


def with_column(heading, value):
    return f"{COVERED[0]},{heading},Dept", f"{COVERED[1]},{value},Sales"


def test_a_table_whose_plans_stand_in_unknown_columns_is_held(send):
    file = send(f"{PERSON},Plan Chosen,Benefits Begin On", f"{AMARA},HLT,2026-01-01")
    assert (status(file), members()) == ("held", [])
    assert "Plan Chosen, Benefits Begin On" in file.run.message and "cover nobody" in file.run.message


def test_a_table_that_would_cover_nobody_is_held_but_one_of_addresses_is_not(send):
    assert status(send(*COVERED)) == status(send("SSN,City", "900000001,Salem")) == "completed"
    assert status(send(f"{PERSON},Option", "900000002,Self,Lee,Park,1975-07-21,Gold")) == "held"


@pytest.mark.parametrize(
    ("heading", "value", "expected"),
    [
        ("Cancel Dt", "2026-06-30", "held"),
        ("Status", "Terminated", "held"),
        ("", "6/30/2026", "completed_with_errors"),
        ("Status", "Active", "completed"),
        ("Employee Status", "T", "held"),
        ("Active", "N", "held"),
        ("Marital Status", "D", "completed"),
        ("Ethnicity", "Declined", "completed"),
        ("Hire Date", "2020-06-30", "completed"),
    ],
)
def test_an_unknown_column_stops_only_if_it_may_end_coverage(send, heading, value, expected):
    assert status(send(*with_column(heading, value))) == expected


def test_a_release_answers_for_one_file_and_the_profile_for_all(send, sluice):
    release(send(*with_column("Loan End", "2026-06-30")), "tester")
    work.drain()
    assert spans(1) == [("HLT", "2026-01-01")]
    assert status(send(*with_column("Loan End", "2026-07-31"), independent=True)) == "held"
    for option, day, expected in [("--ignore", "01", "completed"), ("--heed", "02", "held")]:
        assert sluice("intake", "profile", "Enrollment", "--group", "2012", option, "loan end").status == 0
        assert status(send(*with_column("Loan End", f"2026-08-{day}"), independent=True)) == expected


def test_rows_with_two_ends_for_one_coverage_are_rejected(send):
    file = send(f"{COVERED[0]},Coverage End", f"{COVERED[1]},2026-03-31", f"{COVERED[1]},2026-06-30")
    assert [field for _, field, _ in errors(file)] == ["EndDate"]


def test_a_last_row_with_only_a_coverage_is_rejected_and_not_taken_for_a_note(send):
    assert outcomes(send(*COVERED, ",,,,,DEN,2026-01-01")) == ["added", "rejected"]


def test_an_as_of_date_on_a_changes_file_is_refused(send):
    with pytest.raises(Refused, match="only for a full file"):
        send(*COVERED, as_of=date(2026, 7, 1))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"<dataIntakeScenario>", b'<dataIntakeScenario xmlns:a="b" a:schemaLocation="c" independent="Yes">'),
        (b"<testFile>", b"<testFile INDEPENDENT='y'>"),
        (b"<testFile>", b'<independent value="Yes"/><testFile>'),
    ],
)
def test_independent_is_honoured_as_an_attribute(load, old, new):
    file = load(xml_file(subscriber(1)).replace(b"<independent>No</independent>", b"").replace(old, new))
    assert (file.independent, status(file)) == (True, "completed")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"<testFile>", b"<fullFile>Yes</fullFile><testFile>", "held"),
        (b"<testFile>", b'<testFile mode="test">', "held"),
        (b"</fields>", b'<field NAME="AsOfDate">2026-07-01</field></fields>', "held"),
        (b"<testFile>", b"<createdBy>HR</createdBy><testFile>", "completed"),
        (b"<Coverage>", b'<Coverage action="delete">', "completed_with_errors"),
        (b"<testRecord>", b'<testRecord type="termination">', "completed_with_errors"),
        (b"<Coverage>", b'<Coverage TYPE="SEGMENT" id="1">', "completed"),
    ],
)
def test_an_unknown_part_of_xml_stops_unless_it_is_known_to_be_harmless(load, old, new, expected):
    assert status(load(xml_file(subscriber(1)).replace(old, new))) == expected
