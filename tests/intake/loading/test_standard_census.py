"""An employer's own census under the standard definition: waivers, leavers, and tiers that change."""

import io
from datetime import date

import pytest

from engine.admin.pages import url_of
from intake.models import IntakeRecord, Member
from intake.rules.members.lines import is_waiver, may_be_waiver
from intake.services.definitions.first_profile import set_up
from intake.services.exports import coverage
from intake.services.file_type import ENROLLMENT_FILES
from intake.services.fixing.resolutions import dismiss
from intake.services.loading import column_matching
from intake.services.reports import problems_in
from tests.builders import errors, insured, spans, status, x12_file
from tests.intake.previews import until

PERSON = "SSN,Subscriber ID,Relationship,First Name,Last Name,DOB"
AMARA = "900000001,900000001,Self,Amara,Okafor,1980-03-14"


@pytest.fixture
def profile(company):
    return set_up(company, "2012", "", "Enrollment", "tester")


@pytest.fixture
def send(load, profile):
    def send(headings, cells, **options):
        return load(f"{PERSON},{headings}\n{AMARA},{cells}\n".encode(), profile=profile, **options)

    return send


def billed(profile, month):
    """The tier, COBRA status, start and end of each row of a month's export."""
    return [tuple(row[-4:]) for row in coverage.in_month(profile.group, date(2026, month, 1)).rows]


@pytest.mark.parametrize(
    "text",
    ["Waive Medical 2026", "Waived - spouse's plan", "Declined due to cost", "Gold PPO (declined)", "I opt-out", "WV"],
)
def test_a_waiver_may_name_its_line_or_its_reason(text):
    assert is_waiver(text)


@pytest.mark.parametrize(
    "text", ["Deductible Waiver PPO", "Waiver of Premium Life", "PPO (deductible waived)", "PPO Deductible-Waived"]
)
def test_a_plan_that_waives_a_cost_is_no_waiver(text):
    assert not (is_waiver(text) or may_be_waiver(text))


def test_a_plan_with_waiver_in_its_name_loads_and_a_doubtful_one_is_rejected(send):
    send("Medical Plan,Effective Date", "Deductible Waiver PPO,2026-01-01")
    [(_, _, message)] = errors(send("Medical Plan,Effective Date", "Waive Gold,2026-03-01"))
    assert "may be a plan or a waiver" in message
    assert spans(1) == [("Deductible Waiver PPO", "2026-01-01")]


def test_a_missing_start_names_its_line(send):
    found = errors(send("Medical Plan,Medical Start,Dental Plan,Dental Start", "PPO,2026-01-01,DEN,"))
    assert [message for _, _, message in found] == ["Coverage Start is required for Dental, and has no value."]


def test_the_match_page_guesses_translates_and_warns_of_a_leaver(profile, admin_client):
    profile.translations = {"Member/Coverage/Fields/PlanCode": {"Gold": "HLT"}}
    profile.save()
    text = f"{PERSON},Medical Plan,Effective Date,Separation Date\n{AMARA},Gold,2026-01-01,2026-05-15\n"
    table = column_matching.keep(io.BytesIO(text.encode()), "staff.csv", profile, "tester")
    page = admin_client.get(url_of(table)).text
    assert "HLT" in page.partition("</table>")[2]
    assert "whose employment ends" in page


def test_the_match_page_shows_no_waiver_as_a_rejected_records_coverage(profile, admin_client):
    text = f"{PERSON},Medical Plan,Dental Plan,Effective Date\n{AMARA}x,PPO,Waived,2026-01-01\n"
    table = column_matching.keep(io.BytesIO(text.encode()), "staff.csv", profile, "tester")
    [record] = admin_client.get(url_of(table)).context["trial"].records
    assert (record.outcome, record.coverage) == ("rejected", [["PPO", "2026-01-01", ""]])


def test_a_merge_tells_masked_ids_and_birth_dates_apart(load, profile, admin_client):
    other = "900000002,900000002,Self,Amara,Okafor,1980-04-13"
    rows = [f"{PERSON},Plan,Effective Date", f"{AMARA},PPO,2026-01-01", f"{other},DEN,2026-01-01"]
    load("\n".join(rows).encode(), profile=profile)
    kept, duplicate = Member.objects.order_by("number")
    page = admin_client.get(f"{url_of(kept, 'merge')}?duplicate={duplicate.pk}").text
    assert all(text in page for text in ("•0001", "•0002", "born 1980", "different birth dates"))
    assert not any(text in page for text in ("900000001", "900000002", "1980-03-14", "1980-04-13"))


def test_a_long_table_starts_no_plan_from_a_waiver(send):
    assert "takes no plan" in errors(send("Plan,Effective Date", "Waive Coverage,2026-01-01"))[0][2]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("2026-01-01,,N,2026-05-15", "held"),
        ("2026-01-01,2026-05-31,N,2026-05-15", "completed"),
        ("2026-01-01,,Y,2026-05-15", "completed"),
        ("2026-06-01,,N,2026-05-15", "completed"),
        ("2026-01-01,,N,9999-12-31", "completed"),
    ],
)
def test_a_file_that_leaves_a_former_employee_covered_is_held(send, cells, expected):
    assert status(send("Medical Plan,Effective Date,Term Date,COBRA,Employment End", f"PPO,{cells}")) == expected


def test_a_leaver_who_was_released_is_not_asked_about_again(send):
    headings = "Medical Plan,Effective Date,Employment End,Department"
    held = send(headings, "PPO,2026-01-01,2026-05-15,Mill")
    assert "employment ends" in held.run.message
    ENROLLMENT_FILES.release(held, "tester")
    assert status(send(headings, "PPO,2026-01-01,2026-05-15,Retired")) == "completed"


def test_a_new_tier_under_the_old_start_leaves_earlier_months_as_they_were(send, profile, admin_client):
    headings = "Medical Plan,Medical Tier,Effective Date"
    send(headings, "PPO,EE,2026-01-01")
    file = send(headings, "PPO,Family,2026-01-01", full=True, as_of=date(2026, 6, 15))
    assert ["taken to change on 2026-06-15" in each.message for _, each in problems_in(file, warnings=True)] == [True]
    send(headings, "PPO,FAM,2026-01-01")
    single, family = ("Employee only", "", "2026-01-01", "2026-06-14"), ("Family", "", "2026-06-15", "")
    assert [billed(profile, month) for month in (5, 6, 7)] == [[single], [single, family], [family]]
    assert "Until 2026-06-14: Employee only" in admin_client.get(url_of(Member.objects.get())).text


def test_an_834_dates_a_new_tier_and_cobra_and_can_correct_a_tier_from_its_start(load, profile):
    def change(day, tier, start, *, cobra=False):
        loop = insured(1, "001", f"HD*001**HLT**{tier}", until(start, "303"))
        assert errors(load(x12_file(["INS*Y*18*001**C", *loop[1:]] if cobra else loop, made=f"202609{day}*0800"))) == []

    load(x12_file(insured(1, "021", "HD*021**HLT**EMP", until("0101", "348"))))
    change("02", "FAM", "0301")
    change("03", "FAM", "0601", cobra=True)
    assert [billed(profile, month)[0][:2] for month in (2, 5, 6)] == [
        ("Employee only", "No"),
        ("Family", "No"),
        ("Family", "Yes"),
    ]
    added = [tuple(row[-5:-1]) for row in coverage.retroactive(profile.group, date(2026, 4, 1)).rows]
    assert added == [("Employee only", "No", "2026-01-01", "2026-02-28"), ("Family", "No", "2026-03-01", "2026-03-31")]
    change("04", "ESP", "0101")
    assert billed(profile, 2) == [("Employee and spouse", "No", "2026-01-01", "")]


def test_a_file_shows_as_completed_once_its_errors_are_dealt_with(send, admin_client):
    file = send("Medical Plan,Effective Date", "PPO,never")
    assert ENROLLMENT_FILES.status(file).shown == "completed_with_errors"
    dismiss(IntakeRecord.objects.get(), "tester")
    assert (ENROLLMENT_FILES.status(file).shown, status(file)) == ("completed", "completed_with_errors")
    assert url_of(file) in admin_client.get("/admin/intake/intakefile/?status=completed").text
