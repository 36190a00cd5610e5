"""What an 834's envelope says: a test, a comparison, its sponsor, when it was made, and its as-of date."""

from datetime import date

import pytest

from engine.admin.pages import url_of
from engine.errors import Refused
from engine.runs.progress import shown_status
from intake.models import IntakeProfile
from intake.services.loading.reversal import reverse
from intake.services.loads import release
from tests.builders import insured, members, spans, status, x12_file
from tests.intake.loading.steps import released
from tests.intake.previews import hd, until

OTHER = "N1*P5*MILL*FI*990007788"


def added(*numbers, **options):
    return x12_file(*(insured(number, "021", *hd("021", "HLT", "0101")) for number in numbers), **options)


def test_a_test_file_is_a_dry_run_that_cannot_be_released(load, admin_client):
    file = load(added(1, usage="T"))
    assert (status(file), members()) == ("checked", [])
    with pytest.raises(Refused, match="ISA15 = T"):
        release(file, "tester")
    page = admin_client.get(url_of(file)).content.decode()
    assert "ISA15 = T" in page and url_of(file, "release") not in page


def test_a_verify_file_is_a_dry_run_that_can_be_released_unless_the_profile_means_replace(load):
    file = load(added(1, purpose="4"))
    assert (status(file), members()) == ("checked", []) and "BGN08 = 4" in file.notices[0]
    assert (status(file := released(file)), file.notices, len(members())) == ("completed", [], 1)
    IntakeProfile.objects.update(verify_replaces=True)
    assert (status(load(added(1, 2, purpose="4"))), len(members())) == ("completed", 2)


def test_another_sponsor_holds_the_file_and_is_remembered_once_released(load, admin_client):
    load(added(1))
    file = load(added(2, sponsor=OTHER))
    assert (status(file), len(members())) == ("held", 1)
    assert "sponsor MILL (id ending in 7788)" in admin_client.get(url_of(file)).content.decode()
    files = [released(file), load(added(3, sponsor=OTHER))]
    assert [status(each) for each in (*files, load(added(4)))] == ["completed"] * 3
    for each in reversed(files):
        reverse(each, "tester")
    assert status(load(added(5, sponsor=OTHER))) == "held"


def test_a_file_made_before_the_last_is_held_and_the_command_says_why(load, sluice, tmp_path):
    load(added(1, made="20260915*0900"))
    (path := tmp_path / "late.834").write_bytes(added(2, made="20260915*0830"))
    held = sluice("intake", "load", path, "--profile", "Enrollment", "--group", "2012", "--json")
    assert (held.status, held.json["status"]) == (3, "held") and "made on 2026-09-15 08:30" in held.json["reason"]
    assert sluice("intake", "release", held.json["file"], "--json").json["status"] == "completed"


@pytest.mark.parametrize(("as_of", "end"), [(None, "2026-09-07"), (date(2026, 10, 1), "2026-09-30")])
def test_the_files_effective_date_is_its_as_of_date_unless_staff_give_one(load, as_of, end):
    load(added(1, 2))
    load(added(1, purpose="RX", header=[until("0908", "007")]), as_of=as_of)
    assert spans(2) == [("HLT", "2026-01-01", end)]


def test_a_dry_runs_run_shows_as_checked_until_it_is_released(load):
    file = load(added(1, purpose="4"))
    assert shown_status(file.run) == "checked"
    assert shown_status(released(file).run) == "completed"
