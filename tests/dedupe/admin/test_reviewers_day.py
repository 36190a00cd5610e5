"""The review's pages, as a member of the ready-made group meets them."""

import csv
import datetime
import io

import pytest
from django.utils import timezone

from dedupe.models import Unit
from dedupe.presets import LABELS, PRESETS
from dedupe.rules.amounts import as_money
from dedupe.services import review
from dedupe.services.namespaces import define
from engine.access import rights
from engine.admin.pages import url_of
from engine.models import AccessEvent, Company
from tests.dedupe.messages import EXAMPLES, NAMESPACE, message, payment
from tests.dedupe.reviewing import ACCOUNT, decisions, member, reviewed, reviewer, unit_with_hits
from tests.formats.payments.writing import ach, batch, entry
from tests.staff import in_group, said, say_yes, staff

UNITS, QUEUE, EXPORT = "/admin/dedupe/unit/", "/admin/dedupe/unit/queue/", "/admin/dedupe/unit/export/"


@pytest.fixture
def ann(company):
    return member(company)


@pytest.fixture
def two_people(namespace, company):
    define(company, NAMESPACE.replace('review="Yes"', 'secondPerson="Yes"'), "tester")


def act(client, unit, action, **form):
    versions = {f"version-{number}": version for number, version in unit.hits.values_list("number", "version")}
    form |= versions | {"action": action, "seen": review.tally(unit).decisions}
    return client.post(url_of(unit, "review"), form, follow=True)


def finish(client, unit):
    return say_yes(client, act(client, unit, "finish"))


def exported(client, namespace, **form):
    response = client.post(EXPORT, {"namespace": namespace.pk, "type": "csv", **form})
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def found(client, item):
    return [unit.name for unit in client.get(UNITS, {"item": item}).context["cl"].result_list]


def test_the_group_decides_and_finishes_in_its_own_companies_only(send, ann):
    unit, stranger = unit_with_hits(send, 1), member(Company.objects.create(name="Elsewhere"))
    assert act(stranger, unit, "nodup rest").status_code == 404
    assert url_of(unit, "review") in ann.get(QUEUE).text
    say_yes(ann, act(ann, unit, "dup rest"))
    asking = act(ann, unit, "finish")
    assert asking.context["sizes"] == {"Duplicates": "1", "Not duplicates": "0"} and reviewed(unit) == []
    assert said(say_yes(ann, asking, follow=True)) == ["Finished the review of UG1."]
    assert reviewed(unit) == [{"G1-2": "dup"}]


def test_deciding_all_undecided_asks_first_and_then_decides_every_one(send, ann, monkeypatch):
    monkeypatch.setattr(review, "MOST_REPLIES", 2)
    unit = unit_with_hits(send, 5, BatchMode="false")
    asking = act(ann, unit, "nodup rest", note="Rent")
    assert asking.context["sizes"]["Undecided hits, on all pages"] == "5" and decisions(unit) == [""] * 5
    say_yes(ann, asking)
    assert list(unit.hits.values_list("decision", "note")) == [("nodup", "Rent")] * 5


@pytest.mark.database
def test_a_note_stays_with_its_decision_as_text_and_in_the_history(send, ann):
    unit = unit_with_hits(send, 2)
    assert "&lt;b&gt; Rent</q>" in act(ann, unit, "nodup 2", note=" <b>\nRent ").text
    assert "Rent" not in act(ann, unit, "dup 2").text
    assert "item 2. Note: &lt;b&gt; Rent" in ann.get(url_of(unit, "history")).text
    assert "at most 500" in said(act(ann, unit, "dup 3", note="x" * 501))[0]
    assert decisions(unit) == ["dup", ""]


def test_whoever_decided_cannot_finish_even_if_overruled(send, two_people, company, ann):
    unit, bob = unit_with_hits(send, 1), member(company)
    act(ann, unit, "dup 2")
    act(bob, unit, "nodup 2")
    assert "Ready for a second person" in ann.get(QUEUE).text
    for client in (ann, bob):
        assert "another reviewer must finish" in said(act(client, unit, "finish"))[0]
    assert reviewed(unit) == []
    finish(member(company), unit)
    assert reviewed(unit) == [{"G1-2": "nodup"}]


def test_without_batch_mode_replies_wait_for_the_second_person_even_if_the_rule_is_lifted(
    send, two_people, company, ann
):
    unit = unit_with_hits(send, 2, BatchMode="false")
    define(company, NAMESPACE, "tester")
    say_yes(ann, act(ann, unit, "dup rest"))
    act(ann, unit, "nodup 3")
    act(ann, unit, "finish")
    assert reviewed(unit) == []
    finish(member(company), unit)
    assert reviewed(unit) == [{"G1-2": "dup"}, {"G1-3": "nodup"}]


@pytest.mark.parametrize("batch_mode", ["true", "false"])
def test_a_rerun_keeps_notes_and_is_no_way_round_the_second_person(send, two_people, ann, batch_mode):
    items = [payment(1), payment(2)]
    act(ann, send(message(items, BatchMode=batch_mode)).unit, "dup 2", note="Sent twice")
    rerun = send(message(items, group="G2", uow="UG1", rerun=True, BatchMode=batch_mode)).unit
    page = act(ann, rerun, "finish")
    assert "another reviewer must finish" in said(page)[0] and "Sent twice" in page.text
    assert reviewed(rerun) == []


@pytest.mark.database
def test_an_item_is_found_by_its_id_and_leads_to_its_hit(send, ann, monkeypatch):
    monkeypatch.setattr("dedupe.admin.review_page.HITS_PER_PAGE", 1)
    unit, _ = unit_with_hits(send), unit_with_hits(send, group="G2")
    assert (found(ann, " G1-4 "), found(ann, "g2*"), found(ann, "G1")) == (["UG1"], ["UG2"], [])
    assert found(member(Company.objects.create(name="Elsewhere")), "G1-4") == []
    assert f"{url_of(unit)}?item=G1-4" in ann.get(UNITS, {"item": "G1-4"}).text
    page = ann.get(url_of(unit), {"item": "G1-4"})
    assert [item.number for item in page.context["items"]] == [4]
    assert "?at=4#item-4" in page.text
    assert [hit.number for hit in ann.get(url_of(unit, "review"), {"at": 4}).context["page"]] == [4]


@pytest.mark.database
def test_an_entry_is_found_by_its_trace_number_and_its_hit_names_what_differs(sluice, ann, tmp_path):
    sluice("dedupe", "define", "--preset", "ach")
    for name, trace, day in [("first.ach", 1, "260903"), ("again.ach", 50, "260904")]:
        (tmp_path / name).write_text(ach(batch(entry(), day=day), trace=trace))
        sluice("dedupe", "check", tmp_path / name, "--namespace", "DUP_ACH")
    assert (found(ann, "011000010000050"), found(ann, "50")) == (["again.ach"], [])
    unit = Unit.objects.get(name="again.ach")
    assert len(ann.get(url_of(unit), {"item": "011000010000050"}).context["items"]) == 1
    assert "Differs in EFFECTIVE_DATE." in ann.get(url_of(unit, "review")).text


def test_an_account_written_another_way_does_not_differ_and_what_one_side_lacks_is_missing(sluice, ann):
    sluice("dedupe", "define", "--preset", "check")
    for name in ("mobile-deposits.csv", "branch-deposits.x937"):
        sluice("dedupe", "check", EXAMPLES / name, "--namespace", "DUP_CHECK")
    page = ann.get(url_of(Unit.objects.get(name="branch-deposits.x937"), "review")).text
    assert "Differs in" not in page and "(differs)" not in page
    assert page.count("No value differs.") == 2
    assert "Missing on one side: PRESENTMENT, MODE, BUSINESS_DATE." in page


@pytest.mark.database
def test_an_id_that_has_become_sensitive_is_neither_found_nor_exported(send, namespace, company, ann):
    unit = unit_with_hits(send)
    say_yes(ann, act(ann, unit, "dup rest"))
    xml = NAMESPACE.replace('itemId="PAYMENT_ID"', 'itemId="SOURCE"')
    define(company, xml.replace('key="removal"', 'key="removal" sensitive="Yes"'), "tester")
    assert found(ann, "G1-2") == list(ann.get(url_of(unit), {"item": "G1-2"}).context["items"]) == []
    rows = exported(ann, namespace)
    assert len(rows) == 3 and "G1-" not in str(rows)


@pytest.mark.database
def test_the_next_unit_follows_the_queue_and_comes_round(send, ann):
    days = {"A": "2026-12-02", "B": "2026-12-01", "C": "2026-12-02"}
    a, b, c = (unit_with_hits(send, 1, group, BusinessDay=day) for group, day in days.items())
    assert [ann.get(url_of(each, "next")).url for each in (b, a, c)] == [url_of(each, "review") for each in (a, c, b)]
    Unit.objects.exclude(pk=a.pk).update(status="finished")
    assert said(ann.get(url_of(a, "next"), follow=True)) == ["No other unit is waiting for your review."]


@pytest.mark.parametrize(
    "text, in_cents, shown",
    [
        ("145709", True, "1,457.09"),
        ("-5", True, "-0.05"),
        ("1200", False, "1,200.00"),
        ("1200.5", True, "1,200.50"),
        ("0.125", False, "0.125"),
        ("1" * 32, True, "111," * 9 + "111.11"),
        ("1.200,50 EUR", True, "1.200,50 EUR"),
    ],
)
def test_an_amount_looks_like_money_and_is_never_rounded(text, in_cents, shown):
    assert as_money(text, in_cents) == shown


@pytest.mark.database
def test_pages_show_amounts_as_money_and_guess_at_no_total(send, company, ann):
    unit = send(message([payment(id, amount=145709) for id in (1, 2)], DebitAmount="291418")).unit
    assert all("<td>1,457.09</td>" in ann.get(url_of(unit, page)).text for page in ("change", "review"))
    assert all("2,914.18" in ann.get(url).text for url in (UNITS, url_of(unit)))
    assert ann.get(UNITS, {"DebitAmount": "2,914.18"}).context["cl"].result_list == [unit]
    define(company, NAMESPACE.replace(' cents="Yes"', ""), "tester")
    assert ">291418<" in ann.get(UNITS).text


def test_decisions_are_exported_with_who_when_and_why_masked_and_logged(send, namespace, company, ann):
    unit, today = unit_with_hits(send), timezone.localdate()
    act(ann, unit, "nodup 2", note="=Rent")
    [row] = exported(ann, namespace, first=today, last=today)
    assert (row["item_id"], row["decision"], row["decided_by"]) == ("G1-2", "Not a duplicate", ann.user.username)
    assert (row["note"], row["ACCOUNT"], row["AMOUNT"], row["repeats"]) == ("'=Rent", "••••••", "1.00", "G1-1 in UG1")
    assert row["decided_at"].startswith(str(today))
    assert exported(member(company, rights=[rights.ACCESS, rights.REVEAL]), namespace)[0]["ACCOUNT"] == f"{ACCOUNT}G1"
    assert exported(ann, namespace, last="2001-01-01") == []
    logged = AccessEvent.objects.filter(action="download").order_by("pk").values_list("subject", flat=True)
    assert [subject.split()[-1] for subject in logged] == ["masked", "unmasked", "masked"]


def test_only_a_namespace_whose_units_one_sees_is_exported(namespace, company):
    other = define(company, NAMESPACE.replace("DUP_", "A"), "tester").namespace
    form = {"namespace": namespace.pk, "type": "csv"}
    for client in (member(Company.objects.create(name="Elsewhere")), reviewer(other, of=[company])):
        assert "Select a valid choice" in client.post(EXPORT, form).text
    assert staff(of=[company]).post(EXPORT, form).status_code == 403


@pytest.mark.database
def test_the_list_opens_on_a_few_columns_and_filters(send, ann):
    unit_with_hits(send, PartnerId="BANK-9")
    text = ann.get(UNITS).text
    assert "BANK-9" not in text and "<details>" in text
    assert "<details open>" in ann.get(UNITS, {"PartnerId": "BANK-9"}).text


def test_a_configurer_starts_a_namespace_from_any_preset(company):
    configurer, add = in_group("Configurer", of=[company]), "/admin/dedupe/namespace/add/"
    assert LABELS.keys() == PRESETS.keys()
    for name, file in PRESETS.items():
        page = configurer.get(add, {"preset": name})
        assert f'href="?preset={name}"' in page.text and page.context["form"]["xml"].value() == file.read_text()


def test_a_match_says_when_its_unit_came(send, ann):
    unit = unit_with_hits(send, 1)
    Unit.objects.update(received_at=datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.UTC))
    assert 'title="Received">2026-03-01' in ann.get(url_of(unit, "review")).text


def test_a_payment_file_with_hits_is_not_plain_completed(sluice, company, ann, tmp_path):
    (file := tmp_path / "payroll.ach").write_text(ach(batch(entry())))
    sluice("dedupe", "define", "--preset", "ach")
    for _ in range(2):
        sluice("dedupe", "check", file, "--namespace", "DUP_ACH")
    for status, hits in {"completed": 0, "completed_with_exceptions": 1}.items():
        [listed] = ann.get("/admin/dedupe/paymentfile/", {"status": status}).context["cl"].result_list
        assert listed.run.counts.get("hit", 0) == hits
