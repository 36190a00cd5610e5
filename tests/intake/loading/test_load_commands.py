import json
from datetime import UTC, datetime

import pytest

from engine.models import Company, Run
from intake.models import GroupCustomer
from tests.builders import EXAMPLES, change, insured, members, subscriber, x12_file, xml_file


@pytest.fixture
def load_command(sluice, profile, tmp_path):
    def run(data, *options):
        (tmp_path / "in.xml").write_bytes(data)
        return sluice("intake", "load", tmp_path / "in.xml", *options)

    return run


def test_load_prints_the_contracts_json_and_exits_3_for_rejections(sluice, profile):
    done = sluice("intake", "load", EXAMPLES / "families.xml", "--json")
    counts = {"records": 9, "added": 6, "changed": 0, "unchanged": 0, "rejected": 3, "terminated": 0}
    assert done.status == 3
    assert done.json.items() >= {"status": "completed_with_errors", **counts}.items()
    assert [(error["record"], error["line"], error["field"]) for error in done.json["errors"]] == [
        (4, 28, "Member/Person/Fields/BirthDate"),
        (5, 33, "Member/Person/Fields/SubscriberId"),
        (7, 44, "Member/Person/Fields/Gender"),
    ]
    listed = sluice("intake", "members", "--group", "2012", "--json")
    assert listed.json == json.loads((EXAMPLES / "families.members.json").read_text())


def test_without_json_it_tells_a_person_the_same(sluice, profile):
    out = sluice("intake", "load", EXAMPLES / "families.xml").out
    assert "record 5, line 33, Member/Person/Fields/SubscriberId: The subscriber, record 4, was rejected." in out
    assert "9 records: 6 added, 0 changed, 0 unchanged, 3 rejected." in out
    assert "Amara" in sluice("intake", "members", "--group", "2012").out


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_an_error_does_not_quote_a_family_number_if_only_the_member_id_is_marked(load_command, profile, options):
    marked = "<Meaning>SubscriberId</Meaning><Sensitive>Yes</Sensitive>"
    assert marked in profile.current.schema_xml
    profile.versions.update(schema_xml=profile.current.schema_xml.replace(marked, "<Meaning>SubscriberId</Meaning>"))
    table = b"TaxId,Family ID,Relationship\n900110002,90011001,Child\n"
    out = load_command(table, "--profile", "Enrollment", "--group", "2012", *options).out
    assert "The value has 8 digits" in out
    assert "90011001" not in out


def test_a_repeat_is_told_the_local_day_of_the_first_load(load_command, settings):
    settings.TIME_ZONE = "America/Chicago"
    load_command(xml_file(subscriber(1)))
    Run.objects.update(started_at=datetime(2026, 3, 2, 2, tzinfo=UTC))
    assert "already loaded, on 2026-03-01, as file" in load_command(xml_file(subscriber(1))).out


def test_a_repeat_is_already_loaded_and_counts_nothing_twice(load_command):
    first, again = (load_command(xml_file(subscriber(1)), "--json") for _ in range(2))
    assert (first.status, again.status, again.json["status"]) == (0, 0, "already_loaded")
    assert (again.json["file"], again.json["added"], again.json["earlier"]["added"]) == (first.json["file"], 0, 1)


@pytest.mark.parametrize("ending", ["release", "discard"])
def test_a_held_file_and_one_behind_it_exit_3_until_a_person_decides(load_command, sluice, ending):
    load_command(xml_file(subscriber(1)))
    load_command(xml_file(change(1, LastName="Ito")))
    held, behind = load_command(xml_file(subscriber(1)), "--json"), load_command(xml_file(subscriber(2)), "--json")
    assert (held.status, held.json["status"], behind.status, behind.json["status"]) == (3, "held", 3, "waiting")
    assert f"waiting behind file {held.json['file']}, which is held" in behind.err
    decided = sluice("intake", ending, held.json["file"])
    assert decided.status == 0
    assert "which stood behind it: completed" in decided.err
    assert [found["data"]["Person"]["LastName"] for found in members()] == [
        "Rao" if ending == "release" else "Ito",
        "Rao",
    ]


def test_a_dry_run_is_checked_and_release_applies_it(load_command, sluice):
    dry = load_command(xml_file(subscriber(1)), "--dry-run", "--json").json
    assert (dry["status"], dry["added"], members()) == ("checked", 1, [])
    assert sluice("intake", "release", dry["file"], "--json").json["status"] == "completed"


def test_no_wait_only_queues(load_command):
    done = load_command(xml_file(subscriber(1)), "--no-wait", "--json")
    assert (done.status, done.json["status"], members()) == (0, "waiting", [])


def test_an_834_needs_a_profile_and_a_header_must_agree_with_one(load_command):
    data = x12_file(insured(1, "021"))
    assert "--profile and --group" in load_command(data).err
    assert load_command(data, "--profile", "Enrollment").status == 2
    assert load_command(data, "--profile", "enrollment", "--group", "2012").status == 0
    assert (
        load_command(xml_file(subscriber(2), profile="Other"), "--profile", "Enrollment", "--group", "2012").status == 1
    )


def test_a_group_number_that_two_companies_have_needs_the_company(load_command):
    GroupCustomer.objects.create(company=Company.objects.create(name="Other"), number="2012")
    assert "Other, Prototype" in load_command(xml_file(subscriber(1))).err
    assert load_command(xml_file(subscriber(1)), "--company", "prototype").status == 0


@pytest.mark.parametrize(
    "arguments", [("load", "missing.xml"), ("load", "."), ("release", "99"), ("members", "--group", "9", "--json")]
)
def test_a_refusal_exits_1_with_its_cause_on_stderr_alone(sluice, profile, arguments):
    done = sluice("intake", *arguments)
    assert (done.status, done.out, len(done.err.splitlines())) == (1, "", 1)


def test_a_file_refused_by_a_worker_exits_1_too(load_command):
    done = load_command(xml_file(subscriber(1), subscriber(2))[:-40], "--json")
    assert (done.status, done.out, members()) == (1, "", [])
    assert "in.xml, line" in done.err
