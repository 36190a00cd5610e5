"""Records that have no row of their own, since they only added a member or changed nothing."""

import random
from importlib import import_module

import pytest
from django.apps import apps

from engine.admin.pages import url_of
from engine.nodes import work
from engine.runs import lifecycle
from intake.models import DefinitionVersion, IntakeRecord, Member
from intake.services import records
from tests.builders import members, records_in, roster, status, subscriber, xml_file

RECORDS = "/admin/intake/intakerecord/"


def listed(client, file, **query):
    found = client.get(RECORDS, {"file": file.pk, **query}).context["cl"]
    return found.result_count, [(record.number, record.outcome) for record in found.result_list]


@pytest.fixture
def second_week(load, batch_size):
    batch_size(25)
    load(xml_file(*roster(20)))
    child, _, *others = roster(20)
    return load(xml_file(subscriber(1, City="Moved"), child, *others, subscriber(99), subscriber(98, Gender="?")))


def test_only_a_record_that_changes_a_member_or_has_a_problem_has_a_row(second_week):
    assert list(IntakeRecord.objects.order_by("number").values_list("number", flat=True)) == [1, 62]
    found = records_in(second_week)
    assert [record.outcome for record in found] == ["changed", *["unchanged"] * 59, "added", "rejected"]
    assert [record.line for record in found] == sorted({record.line for record in found})
    assert all(Member.objects.get(pk=each.member_id).number == each.member_number for each in found[:-1])


def test_records_are_listed_with_and_without_rows(admin_client, second_week):
    count, page = listed(admin_client, second_week, p=2)
    assert (count, page[0], page[-2:]) == (62, (51, "unchanged"), [(61, "added"), (62, "rejected")])
    assert listed(admin_client, second_week, outcome__exact="unchanged")[0] == 59
    assert listed(admin_client, second_week, outcome__exact="added") == (1, [(61, "added")])


def test_a_plain_record_has_a_page_with_its_member_and_its_id_masked(admin_client, second_week):
    record = records_in(second_week)[30]
    text = admin_client.get(url_of(record)).text
    assert url_of(Member.objects.get(pk=record.member_id)) in text
    assert record.member_number not in text
    assert admin_client.get(f"{RECORDS}{records_in(second_week)[-1].pk + 1}/change/").status_code == 404


def test_records_of_several_files_are_found_by_id(second_week):
    found = records.with_ids([1, 60, 61, 62, 122, 123])
    assert {pk: record.number for pk, record in found.items()} == {1: 1, 60: 60, 61: 1, 62: 2, 122: 62}


def test_a_record_is_listed_before_it_has_an_outcome(admin_client, queue, work_until, batch_size):
    batch_size(1)
    file = queue(xml_file(subscriber(1), subscriber(2)))
    work_until(file, "preview", more=1)
    assert listed(admin_client, file) == (2, [(1, "added"), (2, "pending")])
    assert listed(admin_client, file, outcome__exact="pending") == (1, [(2, "pending")])
    lifecycle.cancel(file.run, "tester")
    assert listed(admin_client, file, outcome__exact="not_applied") == (2, [(1, "not_applied"), (2, "not_applied")])


def test_families_may_be_scattered_over_many_blocks(load, batch_size, monkeypatch):
    monkeypatch.setattr("intake.rules.loading.blocks.MOST_RECORDS", 4)
    batch_size(10)
    scattered = random.Random(1).sample(roster(30), 90)
    assert load(xml_file(*scattered)).run.counts == {"added": 90}
    before = members()
    assert load(xml_file(*roster(30)), full=True).run.counts == {"unchanged": 90}
    assert members() == before


def test_a_copy_is_of_what_the_record_says_whether_or_not_it_has_a_row(load):
    load(xml_file(subscriber(1), subscriber(2)))
    version = DefinitionVersion.objects.get()
    version.record_xml = version.record_xml.replace("Person/Fields/LastName", "Coverage/Fields/PlanCode")
    version.save()
    respelled = [("hlt", "2026-01-01")]
    file = load(xml_file(subscriber(1, respelled), subscriber(2, respelled, City="Moved")))
    copies = [(each.outcome, each.values["Surname"]) for each in records_in(file)]
    assert copies == [("unchanged", "hlt"), ("changed", "hlt")]


def test_a_file_of_version_1_which_has_rows_and_no_blocks_is_shown_whole(admin_client, load):
    file = load(xml_file(subscriber(1), subscriber(2, Gender="?")))
    records.give_rows_to_added(file)
    file.blocks.all().delete()
    assert listed(admin_client, file) == (2, [(1, "added"), (2, "rejected")])
    assert listed(admin_client, file, outcome__exact="added") == (1, [(1, "added")])
    assert url_of(Member.objects.get()) in admin_client.get(url_of(records_in(file)[0])).text


def test_the_upgrade_leaves_no_load_stalled_with_nothing_set_aside(load, at):
    def fail(lease):
        if lease.batch.stage == "preview":
            raise ValueError

    with at("computed", fail):
        file = load(xml_file(subscriber(1)))
    assert status(file) == "stalled"
    import_module("intake.migrations.0017_record_blocks").restart_unadmitted_loads(apps, None)
    work.drain()
    assert (status(file), [each.outcome for each in records_in(file)]) == ("completed", ["added"])
