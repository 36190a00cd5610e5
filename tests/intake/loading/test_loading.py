import json

import pytest

from engine.errors import Refused
from intake.models import GroupCustomer, Member, MemberChange
from intake.services.definitions.profiles import create_profile
from tests.builders import (
    EXAMPLES,
    change,
    dependent,
    errors,
    member,
    members,
    outcomes,
    records_in,
    spans,
    status,
    subscriber,
    tax_id,
    xml_file,
)
from tests.intake.loading.steps import edit

FAMILIES = (EXAMPLES / "families.xml").read_bytes()


@pytest.mark.parametrize("size", [1, 2, 1000])
def test_the_example_gives_its_stated_result(load, batch_size, size):
    batch_size(size)
    file = load(FAMILIES)
    assert file.run.counts == {"added": 6, "rejected": 3}
    assert members() == json.loads((EXAMPLES / "families.members.json").read_text())
    assert [error[:2] for error in errors(file)] == [(4, "BirthDate"), (5, "SubscriberId"), (7, "Gender")]
    assert file.values == {"ExpectedRecordCount": "9", "RejectedCount": "3", "Payroll": "163500.50"}


def test_an_independent_files_dependents_need_no_subscriber(load):
    file = load(FAMILIES.replace(b">No<", b">y<"))
    assert file.run.counts == {"added": 7, "rejected": 2}
    assert {found["id"]: found["subscriber"] for found in members()}["900110005"] == "900110004"


def test_subscribers_are_applied_before_any_dependent(load, at, batch_size):
    batch_size(1)
    seen = []
    with at("committed", lambda lease: seen.append(list(Member.objects.values_list("is_subscriber", flat=True)))):
        load(xml_file(dependent(2, of=1), subscriber(1), dependent(4, of=3), subscriber(3)))
    assert [True, True] in seen
    assert all(roles.count(True) == 2 for roles in seen if False in roles)


def test_records_write_back_to_their_own_fields(load):
    load(xml_file(subscriber(1)))
    file = load(xml_file(change(1, LastName="Ito", Salary="2000000"), subscriber(2, Gender="Q")))
    assert [record.values for record in records_in(file)] == [
        {
            "Surname": "Ito",
            "Warnings": "1",
            "WhatChanged": "Member/Person/Fields/LastName, Member/Person/Fields/Salary",
        },
        None,
    ]


def test_a_field_that_is_left_out_or_empty_keeps_its_value(load):
    load(xml_file(subscriber(1, Salary="10", City="Boston")))
    file = load(xml_file(change(1, Salary="", State="MA"), change(1, Salary="10.0")))
    assert outcomes(file) == ["changed", "unchanged"]
    assert member(1)["data"]["Person"]["Salary"] == "10.00"
    assert member(1)["data"]["Address"] == {"City": "Boston", "State": "MA"}


def test_a_change_keeps_the_before_image(load):
    load(xml_file(subscriber(1)))
    before = member(1)["data"]
    load(xml_file(change(1, LastName="Ito")))
    history = MemberChange.objects.filter(applied=True).order_by("version")
    assert [(step.before, step.after) for step in history] == [(None, before), (before, member(1)["data"])]


def test_required_is_checked_on_the_member_as_it_would_be(load):
    load(xml_file(subscriber(1)))
    file = load(xml_file(change(1, City="Austin"), subscriber(2, LastName=""), change(1, [("DEN",)])))
    assert outcomes(file) == ["changed", "rejected", "rejected"]
    assert [error[:2] for error in errors(file)] == [(2, "LastName"), (3, "StartDate")]


def test_an_errors_line_is_that_of_its_field(sluice, profile, tmp_path):
    records = subscriber(1, LastName=""), dependent(3, of=2), subscriber(4, [("HLT", "2026-02-01", "2026-01-01")])
    text = xml_file(*records).decode().replace("><", ">\n<")
    (tmp_path / "a.xml").write_text(text)
    found = sluice("intake", "load", tmp_path / "a.xml", "--json").json["errors"]
    assert [text.splitlines()[error["line"] - 1] for error in found] == [
        "<LastName>",
        f"<SubscriberId>{tax_id(2)}</SubscriberId>",
        "<EndDate>2026-01-01</EndDate>",
    ]


def test_a_default_fills_a_gap_and_replaces_nothing(load, profile):
    edit(profile, "<Meaning>State</Meaning>", "<Meaning>State</Meaning><DefaultValue>MA</DefaultValue>")
    load(xml_file(subscriber(1), subscriber(2, State="TX")))
    load(xml_file(change(2, City="Austin")))
    assert [member(number)["data"]["Address"]["State"] for number in (1, 2)] == ["MA", "TX"]


def test_coverage_is_updated_by_its_key_and_kept_sorted(load):
    load(xml_file(subscriber(1, [("VIS", "2026-01-01"), ("HLT", "2026-01-01"), ("", "", "")])))
    load(xml_file(change(1, [("HLT", "2026-07-01"), ("HLT", "2026-01-01", "2026-06-30"), ("DEN", "2026-01-01")])))
    assert spans(1) == [
        ("DEN", "2026-01-01"),
        ("HLT", "2026-01-01", "2026-06-30"),
        ("HLT", "2026-07-01"),
        ("VIS", "2026-01-01"),
    ]


def test_a_nested_entity_with_a_numeric_key_is_sorted_by_value(load, profile):
    rank = "<Field><Name>Rank</Name><DataType>Integer</DataType></Field>"
    phones = f'<Entity TYPE="PHONE" NAME="Phone" KEY="Rank"><Fields>{rank}</Fields></Entity>'
    edit(profile, "</Entity>", f"{phones}</Entity>")
    ranks = "".join(f"<Phone><Fields><Rank>{rank}</Rank></Fields></Phone>" for rank in (10, 9))
    load(xml_file(subscriber(1).replace("</Person>", f"{ranks}</Person>")))
    assert member(1)["data"]["Person"]["Phone"] == [{"Rank": "9"}, {"Rank": "10"}]


def test_an_entity_that_gains_a_key_keeps_what_was_stored(load, profile):
    load(xml_file(subscriber(1, Street="1 Elm St")))
    keyless = (
        '<Entity TYPE="JOB" NAME="Job"><Fields><Field><Name>Title</Name><DataType>Text</DataType></Field></Fields>'
    )
    edit(profile, "</RecordSchema>", f"{keyless}</Entity></RecordSchema>")
    load(xml_file(change(1) + "<Job><Fields><Title>Cook</Title></Fields></Job>"))
    edit(profile, 'NAME="Job"', 'NAME="Job" KEY="Title"')
    load(xml_file(change(1) + "<Job><Fields><Title>Baker</Title></Fields></Job>"))
    edit(profile, ' KEY="Title"', "")
    file = load(xml_file(change(1) + "<Job><Fields><Title>Chef</Title></Fields></Job>"))
    assert member(1)["data"]["Job"] == [{"Title": "Baker"}, {"Title": "Cook"}]
    assert "as an entity that repeats" in errors(file)[0][2]


@pytest.mark.parametrize("size", [1, 1000])
def test_records_for_one_member_apply_in_the_order_of_the_file(load, batch_size, size):
    batch_size(size)
    file = load(
        xml_file(dependent(2, of=1), change(2, City="A"), subscriber(1), change(2, City="B"), change(1, City="C"))
    )
    assert outcomes(file) == ["added", "changed", "added", "changed", "changed"]
    assert [member(number)["data"]["Address"]["City"] for number in (1, 2)] == ["C", "B"]


def test_an_id_with_hyphens_is_the_same_id(load):
    load(xml_file(subscriber(1)))
    file = load(xml_file(subscriber(1, TaxId="900-00-0001"), dependent(2, of=1, SubscriberId="900-00-0001")))
    assert outcomes(file) == ["unchanged", "added"]


def test_a_subscribers_empty_family_number_is_their_own_id(load):
    file = load(xml_file(dependent(2, of=1), subscriber(1, SubscriberId=""), subscriber(3, TaxId="")))
    assert outcomes(file) == ["added", "added", "rejected"]
    assert member(1)["data"]["Person"]["SubscriberId"] == member(2)["subscriber"] == tax_id(1)


def test_a_second_subscriber_is_rejected_and_harms_nobody_else(load):
    file = load(xml_file(subscriber(1), subscriber(2, SubscriberId=tax_id(1)), dependent(3, of=1)))
    assert outcomes(file) == ["added", "rejected", "added"]
    assert outcomes(load(xml_file(subscriber(4, SubscriberId=tax_id(1)), dependent(5, of=1)))) == ["rejected", "added"]


def test_a_rejected_subscribers_family_does_not_pass_to_a_second_one(load):
    file = load(xml_file(subscriber(1, Gender="Q"), subscriber(2, SubscriberId=tax_id(1)), dependent(3, of=1)))
    assert outcomes(file) == ["rejected"] * 3


def test_a_dependent_is_rejected_with_a_stored_subscriber_whose_record_is(load):
    load(xml_file(subscriber(1), dependent(2, of=1)))
    file = load(xml_file(change(2, City="Austin"), change(1, Gender="Q"), dependent(4, of=3)))
    assert errors(file)[0] == (1, "SubscriberId", "The subscriber, record 2, was rejected.")
    assert errors(file)[2][2].startswith("The subscriber is unknown")


def test_a_dependent_without_an_id_is_known_by_name_and_takes_an_id_later(load):
    load(xml_file(subscriber(1), dependent(None, of=1, FirstName="Zoë"), dependent(None, of=1, FirstName="Ada")))
    file = load(xml_file(dependent(None, of=1, FirstName="ZOE", City="Austin"), dependent(2, of=1, FirstName="Ada")))
    assert outcomes(file) == ["changed", "changed"]
    assert outcomes(load(xml_file(dependent(None, of=1, FirstName="Ada")))) == ["unchanged"]
    assert [found["id"] for found in members()] == ["", tax_id(1), tax_id(2)]


def test_a_record_that_could_be_either_of_two_dependents_is_rejected(load):
    load(xml_file(subscriber(1), dependent(2, of=1, FirstName="Ada"), dependent(3, of=1, FirstName="Ada")))
    assert "Give an id" in errors(load(xml_file(dependent(None, of=1, FirstName="Ada"))))[0][2]


def test_dependents_follow_a_subscriber_to_a_new_family_number(load):
    load(xml_file(subscriber(1), dependent(2, of=1), dependent(3, of=1), dependent(None, of=1)))
    file = load(xml_file(dependent(None, of=1, SubscriberId="F7"), change(1, SubscriberId="F7"), change(2, City="A")))
    assert outcomes(file) == ["changed"] * 3
    assert [(found["subscriber"], found["data"]["Person"]["SubscriberId"]) for found in members()] == [
        (tax_id(1), "F7")
    ] * 4


def test_a_dependent_can_become_the_subscriber_of_a_family_of_their_own(load):
    load(xml_file(subscriber(1), dependent(2, of=1)))
    assert outcomes(load(xml_file(dependent(3, of=2), change(2, Relationship="Self")))) == ["added", "changed"]
    assert [found["subscriber"] for found in members()] == [tax_id(1), tax_id(2), tax_id(2)]


def test_profiles_of_one_group_share_members_and_other_groups_do_not(load, profile):
    create_profile(profile.group, "Dental", profile.definition, "tester")
    create_profile(
        GroupCustomer.objects.create(company=profile.group.company, number="7"), "A", profile.definition, "t"
    )
    load(xml_file(subscriber(1)))
    assert outcomes(load(xml_file(change(1, [("DEN", "2026-01-01")]), profile="Dental"))) == ["changed"]
    assert outcomes(load(xml_file(subscriber(1), profile="A", group="7"))) == ["added"]
    assert [span[0] for span in spans(1)] == ["DEN", "HLT"]


def test_a_profile_may_lack_a_field_that_the_file_sums(load, profile):
    edit(profile, "<Name>Salary</Name>", "<Name>Pay</Name>")
    file = load(xml_file(subscriber(1), subscriber(2, Salary="5")))
    assert errors(file)[0][:2] == (2, "Salary")
    assert file.values["Payroll"] == "0.00"


def test_no_message_holds_a_sensitive_value(load):
    records = subscriber(1, BirthDate="1984-02-31"), dependent(2, of=1), subscriber(3, TaxId="90000000333")
    file = load(xml_file(*records, subscriber(4), subscriber(5, SubscriberId=tax_id(4)), dependent(7, of=6)))
    assert len(errors(file)) == 5
    assert not [message for _, _, message in errors(file) if "9000000" in message or "02-31" in message]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (FAMILIES[:-400], "cut short"),
        (FAMILIES.replace(b"Ada</FirstName>", b"Ada</First>"), "line 54: This is not well-formed"),
        (FAMILIES.replace(b'">9<', b'">10<'), "ExpectedRecordCount is 10, but the file has 9"),
        (FAMILIES.replace(b'">9<', b'">nine<'), "not a whole number"),
    ],
    ids=["cut", "malformed", "count", "count-in-words"],
)
def test_a_broken_file_is_refused_before_any_member_changes(load, batch_size, data, cause):
    batch_size(2)
    file = load(data)
    assert (status(file), members()) == ("refused", [])
    assert cause in file.run.message
    assert status(load(FAMILIES)) == "completed_with_errors"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b">Enrollment<", b">Other<", 'no profile "Other". It has: Enrollment'),
        (b">2012<", b">9<", 'no group customer "9"'),
        (b"Fields/TaxId</path", b"Fields/LastName</path", "has its MemberId at Member/Person/Fields/TaxId"),
        (b"<dataIntakeScenario>", b"<!DOCTYPE a><dataIntakeScenario>", "DTD"),
        (b">No<", b">maybe<", "Yes, No, Y or N"),
    ],
)
def test_a_file_with_a_wrong_header_is_not_taken_in(queue, profile, old, new, cause):
    with pytest.raises(Refused, match=cause):
        queue(FAMILIES.replace(old, new))
    assert not profile.files.exists()


@pytest.mark.parametrize("dates", [{"effective_to": "2001-01-01"}, {"effective_from": "2999-01-01"}])
def test_a_profile_loads_only_while_it_is_effective(queue, profile, dates):
    profile.group.profiles.update(**dates)
    with pytest.raises(Refused, match="effective"):
        queue(FAMILIES)


def test_a_family_past_the_limit_refuses_the_file(load, monkeypatch, batch_size):
    monkeypatch.setattr("intake.rules.loading.family_groups.MOST_RECORDS", 3)
    batch_size(3)
    file = load(xml_file(subscriber(9), subscriber(1), *(dependent(number, of=1) for number in (2, 3, 4))))
    assert (status(file), file.run.counts, members()) == ("refused", {"not_applied": 5}, [])
    assert "one family" in file.run.message


def test_a_subscriber_becomes_a_dependent_only_if_nobody_is_left_behind(load):
    load(xml_file(subscriber(1), dependent(2, of=1), subscriber(3)))
    marries = change(1, SubscriberId=tax_id(3), Relationship="Spouse")
    assert "left with none" in errors(load(xml_file(marries)))[0][2]
    assert (
        "cannot be its dependent"
        in errors(load(xml_file(change(3, Relationship="Spouse", SubscriberId=tax_id(3)))))[0][2]
    )
    assert outcomes(load(xml_file(marries, change(2, SubscriberId=tax_id(3))))) == ["changed", "changed"]


def test_a_dependent_is_told_of_a_subscriber_whose_relationship_cannot_be_read(load):
    file = load(xml_file(subscriber(1, Relationship="Boss"), dependent(2, of=1)))
    assert errors(file)[1][2] == "The subscriber, record 1, was rejected."
