from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models.functions import Now

from dedupe.models import Hit, Item, ItemKey, Request, Unit
from dedupe.services import direct, retention
from dedupe.services.history import in_force
from dedupe.services.namespaces import define
from engine import system_settings
from engine.errors import Refused
from engine.files.storage import open_stored
from engine.jobs import job_types
from engine.messages import inbox
from engine.models import Company, OutboxMessage
from engine.nodes import work
from engine.runs import lifecycle
from tests.dedupe.messages import NAMESPACE, hits, message, payment

WITHOUT_AMOUNT = NAMESPACE.replace('"AMOUNT" key="primary"', '"AMOUNT"')


def text_of(reply):
    return open_stored(reply.stored).read().decode()


def removal(*ids, group="R", uow=None):
    return message([{"PAYMENT_ID": str(id)} for id in ids], "dupRemove", group, uow)


def test_values_are_compared_by_type_and_empty_keys_match_nothing(send):
    blank = dict.fromkeys(["ACCOUNT", "ROUTING_TRANSIT", "AMOUNT"], "")
    items = [payment(1), payment(2, amount=" 0100"), payment(3, account="01"), payment(4) | blank, payment(5) | blank]
    request = send(message(items))
    assert (hits(request), request.run.counts) == ({"2": ["1"]}, {"hit": 1, "clear": 4})
    assert (request.unit.status, request.unit.hit_count) == ("in_review", 1)


def test_a_unit_keeps_all_thirteen_usr_elements(send):
    usr = {name: name.lower() for name in ("PresGrpId", "PresId", "DebitAmount", "CreditAmount", "PresReceiptTime")}
    unit = send(message([], BatchMode="false", BusinessDay="20261201", PartnerId="p", ProductName="n", **usr)).unit
    assert (unit.batch_mode, unit.business_day, unit.partner, unit.product) == (False, "2026-12-01", "p", "n")
    assert [
        unit.presentment_group,
        unit.presentment,
        unit.debit_amount,
        unit.credit_amount,
        unit.presentment_received,
    ] == list(usr.values())
    assert unit.status == "finished"


def test_with_review_off_a_hit_is_a_duplicate_at_once(send, company):
    define(company, NAMESPACE.replace('review="Yes"', 'review="No"'), "tester")
    request = send(message([payment(1), payment(2)]))
    assert (request.unit.status, Hit.objects.get().status) == ("finished", "dup")
    assert 'status="dup"' in text_of(request.reply)


def test_many_identical_items_keep_only_their_ten_earliest_matches(send):
    found = hits(send(message([payment(number) for number in range(300)])))
    assert (len(found), found["299"]) == (299, [str(number) for number in range(10)])


def test_a_unit_is_checked_when_its_last_part_comes(send):
    first, last = message([payment(1), payment(2, amount=5)], total=3), message([payment(3)], total=3)
    assert (send(first).reply, send(first).run.counts) == (None, {"repeated": 2})
    assert hits(send(message([payment(9)], group="G9"))) == {}
    complete = send(last)
    assert hits(complete) == {"1": ["9"], "3": ["9", "1"]}
    assert text_of(send(first).reply) == text_of(complete.reply)
    assert Item.objects.count() == 4


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (message([payment(2), payment(3)], total=2), "2 more do not fit"),
        (message([payment(2)], total=5), "must give that name and that total"),
        (message([payment(2)], total=2, uow="Other"), "must give that name and that total"),
        (message([payment(2)], total=2, BatchMode="false"), "whose BatchMode is true"),
        (message([payment(2, amount="many")], total=2), "line 5"),
        (message([{"PAYMENT_ID": "2"}], total=2), "ACCOUNT"),
    ],
    ids=["too-many", "other-total", "other-name", "other-mode", "bad-value", "missing-key"],
)
def test_a_part_that_does_not_fit_is_refused_whole_and_the_unit_waits_on(send, second, cause):
    send(message([payment(1)], total=2))
    refused = send(second)
    assert (refused.run.status, refused.reply, Item.objects.count()) == ("refused", None, 1)
    assert cause in refused.run.message
    assert hits(send(message([payment(2)], total=2))) == {"2": ["1"]}


def test_a_message_for_a_namespace_that_comes_later_can_be_replayed(receive, company):
    failed = receive(message([payment(1)], Namespace="LATER"))
    assert (failed.run, 'no namespace "LATER"' in failed.error) == (None, True)
    define(company, NAMESPACE.replace("DUP_PAYMENT", "LATER"), "tester")
    inbox.replay(failed, "tester")
    work.drain()
    assert Unit.objects.get().namespace.name == "LATER"


def test_namespaces_share_no_history_and_no_name(send, company):
    define(company, NAMESPACE.replace("DUP_PAYMENT", "OTHER"), "tester")
    send(message([payment(1)]))
    assert hits(send(message([payment(2)], Namespace="OTHER"))) == {}
    with pytest.raises(Refused, match="Another company"):
        define(Company.objects.create(name="Other"), NAMESPACE, "tester")


def test_a_changed_item_of_a_rerun_meets_all_of_history(send):
    send(message([payment(1), payment(2, amount=5)], uow="A"))
    send(message([payment(3), payment(4, amount=7)], group="G2"))
    rerun = send(message([payment(2, amount=7), payment(1)], group="G3", uow="A", rerun=True))
    assert (hits(rerun), rerun.unit.replaces.status) == ({"2": ["4"]}, "replaced")


@pytest.mark.parametrize(("mode", "status", "reviewed"), [("true", "in_review", 0), ("false", "finished", 1)])
def test_an_unchanged_item_of_a_rerun_keeps_its_decision(send, mode, status, reviewed):
    items = [payment(1), payment(2)]
    send(message(items, BatchMode=mode))
    Hit.objects.update(decision="nodup", decided_by="ada")
    unit = send(message([*items, payment(3, amount=5)], rerun=True, BatchMode=mode)).unit
    assert (unit.status, list(unit.hits.values_list("decision", "decided_by"))) == (status, [("nodup", "ada")])
    assert OutboxMessage.objects.filter(title__startswith="dupReviewed").count() == reviewed


def test_a_rerun_that_fits_several_units_is_refused(send):
    send(message([payment(1)], uow="A")), send(message([payment(2)], group="G2", uow="A"))
    refused = send(message([payment(3)], group="G3", uow="A", rerun=True))
    assert "several units are named A (GroupId G1, G2)" in refused.run.message
    assert Unit.objects.count() == Item.objects.count() == 2


def test_removing_a_units_only_hit_ends_its_review(send):
    unit = send(message([payment(1), payment(2)])).unit
    assert [send(removal(2, 2, 8)).removed for _ in range(2)] == [1, 1]
    assert send(removal(2, group="R2")).removed == 0
    unit.refresh_from_db()
    assert unit.status == "finished"


def test_a_deleted_unit_can_be_sent_again(send):
    check, delete = message([payment(1)]), message([], "dupDelUOW")
    assert [send(each).removed for each in (check, delete, delete)] == [0, 1, 1]
    assert not ItemKey.objects.exists()
    assert send(check).repeats is None
    assert hits(send(message([payment(2)], group="G2"))) == {"2": ["1"]}


@pytest.mark.parametrize("stage", ["parse", "admit", "match", "answer"])
def test_a_cancelled_message_leaves_no_trace_and_is_retried_at_the_end_of_the_line(send, receive, work_until, stage):
    send(message([payment(1)], total=2))
    cancelled = receive(message([payment(2)], total=2))
    work_until(cancelled, "parse")
    cancelled.run.batches.update(failures=1)  # Or that batch would admit the message too.
    work_until(cancelled, stage)
    lifecycle.cancel(cancelled.run, "tester")
    assert hits(send(message([payment(3)], group="G2"))) == {}
    lifecycle.retry(cancelled.run, "tester")
    work.drain()
    assert hits(Request.objects.get(run=cancelled.run)) == {"1": ["3"], "2": ["3", "1"]}


@pytest.mark.parametrize(("size", "reading"), [("5", 1), ("1", 2)])
def test_the_batch_that_reads_the_last_items_admits_the_message(send, size, reading):
    system_settings.change("DedupeBatchSize", size, "tester")
    request = send(message([payment(1), payment(2)]))
    stages = list(request.run.batches.order_by("pk").values_list("stage", flat=True))
    assert (stages, hits(request)) == (["split", *["parse"] * reading, "match", "answer"], {"2": ["1"]})


def test_new_keys_rekey_the_history_and_waiting_parts_in_their_turn(send, receive, namespace):
    system_settings.change("DedupeBatchSize", "1", "tester")
    send(message([payment(1, amount=1), payment(2, amount=2)]))
    send(message([payment(3, amount=3)], group="G3", total=2))
    before = receive(message([payment(4, amount=4)], group="G4"))
    version = define(namespace.company, WITHOUT_AMOUNT, "tester")
    with pytest.raises(Refused, match="being re-keyed"):
        define(namespace.company, NAMESPACE, "tester")
    after = send(message([payment(5, account="other")], group="G3", total=2))
    version.rekeying.refresh_from_db()
    assert (hits(Request.objects.get(run=before.run)), hits(after)) == ({}, {"3": ["1", "2", "4"]})
    assert (version.rekeying.counts, ItemKey.objects.count()) == ({"rekeyed": 4}, 10)
    assert send(removal(1)).removed == 1


def test_a_cancelled_rekeying_leaves_the_old_keys_in_force(send, namespace, work_until):
    send(message([payment(1)]))
    version = define(namespace.company, WITHOUT_AMOUNT, "tester")
    while version.rekeying.batches.filter(stage="rekey", status="done").count() == 0:
        assert work.work_one()
    lifecycle.cancel(version.rekeying, "tester")
    assert in_force(namespace.pk)[0].fields["AMOUNT"].primary
    assert hits(send(message([payment(2), payment(3, amount=5)], group="G2"))) == {"2": ["1"]}


def test_a_change_that_leaves_the_keys_needs_no_run(send, namespace):
    send(message([payment(1)]))
    assert define(namespace.company, NAMESPACE.replace('"90"', '"30"'), "tester").rekeying is None
    assert in_force(namespace.pk)[0].retention_days == 30


def test_retention_deletes_old_finished_units_only(send):
    send(message([payment(1)], group="old"))
    send(message([payment(2)], group="in review"))
    send(message([payment(3)], group="waiting", total=2))
    Unit.objects.update(received_at=Now() - timedelta(days=91))
    send(message([payment(4, amount=5)], group="young"))
    assert retention.JOB.backlog(Company.objects.all()) == 1
    job_types.fire(retention.JOB.name)
    work.drain()
    assert sorted(Unit.objects.values_list("group_id", flat=True)) == ["in review", "waiting", "young"]
    assert hits(send(message([payment(5)], group="new"))) == {"5": ["2"]}


def test_another_app_checks_within_its_own_transaction(send, namespace):
    send(message([payment(1)]))
    with transaction.atomic():
        direct.check(namespace, "undone", [payment(2)])
        transaction.set_rollback(True)
    unit, matches = direct.check(namespace, "claim 7", [payment(3, amount=5), payment(4)])
    assert [[match["item"] for match in found] for found in matches] == [[], ["1"]]
    assert hits(send(message([payment(5, amount=5)], group="G2"))) == {"5": ["3"]}
    direct.forget(unit)
    assert hits(send(message([payment(6)], group="G3"))) == {"6": ["1"]}


def test_items_that_another_app_adds_during_a_rekeying_get_the_new_keys(send, namespace, at):
    send(message([payment(1, account="other")]))
    define(namespace.company, WITHOUT_AMOUNT, "tester")
    with at("committed", lambda lease: lease.batch.stage == "rekey" and direct.check(namespace, "late", [payment(2)])):
        work.drain()
    assert hits(send(message([payment(3, amount=5)], group="G2"))) == {"3": ["2"]}


def test_a_rerun_may_go_back_to_what_an_earlier_one_said(send):
    send(message([payment(1, account="first")]))
    for account in "ABA":
        assert send(message([payment(1, account=account)], rerun=True)).repeats is None
    assert hits(send(message([payment(2, account="A"), payment(3, account="B")], group="G2"))) == {"2": ["1"]}


def test_a_unit_whose_rerun_was_deleted_can_be_sent_again(send):
    first = message([payment(1)], uow="A")
    send(first), send(message([payment(1, amount=5)], group="G2", uow="A", rerun=True))
    send(message([], "dupDelUOW", "G2")), send(first)
    assert hits(send(message([payment(2)], group="G3"))) == {"2": ["1"]}


def test_an_unchanged_rerun_does_not_reopen_a_finished_review(send):
    items = [payment(1), payment(2)]
    send(message(items))
    Hit.objects.update(decision="dup")
    Unit.objects.update(status="finished")
    unit = send(message(items, rerun=True)).unit
    reviewed = unit.replies.get(title__startswith="dupReviewed")
    assert (unit.status, 'status="dup"' in text_of(reviewed), reviewed.due) == ("finished", True, False)


def test_a_rerun_with_new_item_ids_is_no_hit_on_its_own_copy(send):
    send(message([payment(1)], uow="A")), send(message([payment(2)], group="G2"))
    assert hits(send(message([payment(3) | {"SOURCE": "X937"}], group="G3", uow="A", rerun=True))) == {}


def test_among_equal_items_of_a_rerun_a_decision_stays_with_the_item_of_that_name(send):
    send(message([payment(1), payment(2)]))
    Hit.objects.update(decision="nodup")
    rerun = send(message([payment(2) | {"SOURCE": "X937"}, payment(7), payment(8)], rerun=True))
    assert list(rerun.unit.hits.order_by("number").values_list("item__name", "decision")) == [("2", "nodup"), ("8", "")]


def test_a_part_that_comes_again_in_another_order_and_spelling_is_a_redelivery(send):
    items = [payment(number, amount=number) for number in range(1, 5)]
    first = send(message(items[:2], total=4))
    assert send(message([payment(2, amount="02"), items[0]], total=4)).repeats == first
    assert hits(send(message(items[2:], total=4))) == {}


def test_a_redelivery_is_known_after_the_namespace_has_changed(send, company):
    part = message([payment(1) | {"MEMO": "rent"}], total=2)
    first = send(part)
    define(company, NAMESPACE.replace("SOURCE", "MEMO"), "tester")
    assert send(part).repeats == first


def test_a_removal_stays_in_the_unit_that_it_names(send):
    send(message([payment(1)], uow="day1")), send(message([payment(1, account="2")], group="G2", uow="day2"))
    assert send(removal(1, uow="day2")).removed == 1
    send(message([], "dupDelUOW", "G2"))
    assert send(removal(1, group="R2", uow="day2")).removed == 0
    assert hits(send(message([payment(8), payment(9, account="2")], group="G3"))) == {"8": ["1"]}


@pytest.mark.parametrize("name", ["A", "unknown"])
def test_a_removal_key_that_fits_several_units_is_refused_until_the_group_says_which(send, name):
    send(message([payment(1), payment(2)], uow="A")), send(message([payment(1)], group="G2", uow="A"))
    refused = send(removal(2, 1, uow=name)).run
    assert "item 2 fits items of several units: A (GroupId G1), A (GroupId G2)" in refused.message
    assert (refused.status, Item.objects.filter(removed=False).count()) == ("refused", 3)
    assert send(removal(1, group="G2", uow="A")).removed == 1


def test_a_removal_from_a_unit_that_waits_for_parts_is_refused(send):
    send(message([payment(1)], uow="A", total=2))
    assert "still waits for parts" in send(removal(1, uow="A")).run.message


def test_deleting_a_unit_that_a_rerun_has_replaced_is_refused(send):
    send(message([payment(1)], uow="A")), send(message([payment(1)], group="G2", uow="A", rerun=True))
    assert "replaced by a rerun, A (GroupId G2)" in send(message([], "dupDelUOW", uow="A")).run.message
