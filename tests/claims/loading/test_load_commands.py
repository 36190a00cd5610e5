import pytest

from claims.services.loading.conversion import JOB
from engine.jobs import job_types
from engine.models import Company, Job
from tests.claims.visits import CLAIMS, UNBALANCED, VISITS, sent


@pytest.fixture
def claims(sluice, tmp_path):
    def run(subcommand, data, *options):
        (tmp_path / "in.837").write_bytes(data)
        return sluice("claims", subcommand, tmp_path / "in.837", *options)

    return run


@pytest.mark.parametrize(
    ("data", "status", "exit_status"),
    [(VISITS, "completed", 0), (sent(1, UNBALANCED), "completed_with_errors", 3)],
    ids=["good", "bad"],
)
def test_load_says_what_check_says_and_adds_file_and_status(claims, data, status, exit_status):
    checked, loaded = claims("check", data, "--json"), claims("load", data, "--json")
    assert checked.status == loaded.status == exit_status
    assert loaded.json == {**checked.json, "file": loaded.json["file"], "status": status, "notices": [], "reason": ""}
    assert Company.objects.get().name == "Default"


def test_list_gives_new_claims_in_order_of_receipt(claims, sluice):
    assert sluice("claims", "list", "--json").json == []
    job_types.switch(Job.objects.get(name="CE_ProcessNewClaims"), on=False)
    loaded = claims("load", VISITS)
    assert (loaded.status, "accepted 12" in loaded.out) == (3, True)
    assert "CE_ProcessNewClaims)”, which is switched off" in loaded.err
    listed = sluice("claims", "list", "--json").json
    assert [claim["claim_number"] for claim in listed] == [str(number) for number in range(1, CLAIMS + 1)]
    assert listed[0].items() >= {"patient_control": "A1", "status": "new", "charged": "150.00", "paid": "0.00"}.items()
    assert listed[0]["lines"] == [{"code": "99213", "charged": "150.00", "paid": "0.00", "adjustments": {}}]
    assert "2900.00          0.00  A2" in sluice("claims", "list").out


def test_acks_are_written_and_a_repeat_writes_the_same_ones(claims, tmp_path):
    claims("load", VISITS, "--acks", tmp_path / "first")
    again = claims("load", VISITS, "--acks", tmp_path / "again", "--json")
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("first", "again")
    )
    assert (again.status, again.json["status"], again.json["claims"]) == (0, "already_loaded", 0)
    assert sorted(first) == ["000000001.999", "000000002.277"]
    assert first == second


@pytest.mark.parametrize(("ending", "total"), [("release", 2 * CLAIMS), ("discard", CLAIMS)])
def test_a_held_file_exits_3_until_a_person_decides(claims, sluice, ending, total):
    claims("load", VISITS)
    held = claims("load", sent(1, ("CLM*A", "CLM*B")), "--json")
    assert (held.status, held.json["status"]) == (3, "held")
    assert f"sluice claims release {held.json['file']}" in held.err
    assert sluice("claims", ending, held.json["file"]).status == 0
    assert len(sluice("claims", "list", "--json").json) == total
    assert sluice("claims", ending, held.json["file"]).status == 1


def test_with_the_job_off_a_load_says_what_its_claims_wait_for(claims):
    job_types.switch(Job.objects.get(name=JOB.name), on=False)
    done = claims("load", VISITS)
    assert done.status == 3
    assert "X12BatchEDIProcessor)”, which is switched off" in done.err


def test_with_several_companies_it_asks_which(claims, company):
    Company.objects.create(name="Other")
    assert "--company: Other, Prototype" in claims("load", VISITS).err
    assert claims("load", VISITS, "--company", "other").status == 0


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (VISITS[:900], ()),
        (VISITS, ("--acks", __file__)),
        (VISITS, ("--company", "X")),
    ],
    ids=["cut", "acks", "company"],
)
def test_a_refusal_exits_1_and_loads_nothing(claims, company, sluice, data, options):
    done = claims("load", data, "--json", *options)
    assert (done.status, done.out, sluice("claims", "list", "--json").json) == (1, "", [])


def test_the_first_company_is_created_by_name(claims):
    assert "Created the company Acme." in claims("load", VISITS, "--company", "Acme").err
    assert Company.objects.get().name == "Acme"


@pytest.mark.processes
def test_the_last_progress_line_counts_rejected_claims_too(machine, migrated_sqlite, tmp_path):
    (tmp_path / "in.837").write_bytes(sent(1, UNBALANCED))
    assert "12/12" in machine(sqlite=migrated_sqlite).run("claims", "load", tmp_path / "in.837").stderr


def test_a_repeat_and_a_held_file_tell_what_became_of_the_earlier_one(claims, sluice):
    first = claims("load", sent(1, UNBALANCED), "--json").json["file"]
    earlier = f"came before, in file {first} (11 accepted, 1 rejected)"
    assert f"{earlier}, and was not loaded again" in claims("load", sent(1, UNBALANCED)).err
    assert f"{earlier}, with other content. This one has 12 claims." in claims("load", VISITS).err
    again = claims("load", VISITS).err
    assert ("is held" in again, "has not finished" in again) == (True, False)
    for ending in ("release", "discard"):
        assert f"File {first} is completed. Only a held file" in sluice("claims", ending, first).err


def test_the_earlier_one_may_be_test_data_or_in_the_same_file(claims):
    assert "came earlier in this file, and was not" in claims("load", sent(1, ("*P*:", "*T*:")) * 2).err
    assert "(as test data; 12 accepted, 0 rejected), with other content" in claims("load", VISITS).err
