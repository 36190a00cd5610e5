import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dedupe.models import Item
from dedupe.rules.values import USR
from dedupe.services.namespaces import define
from engine.access import rights
from engine.admin.pages import url_of
from engine.models import AccessEvent, Company
from tests.dedupe.messages import NAMESPACE, message, payment
from tests.dedupe.reviewing import ACCOUNT, decisions, reviewer, unit_with_hits
from tests.staff import said, staff

UNITS, QUEUE = "/admin/dedupe/unit/", "/admin/dedupe/unit/queue/"
OPTIONAL = {
    "BatchMode": "false",
    "PresGrpId": "PG-7",
    "PresId": "P-81",
    "DebitAmount": "12,345.00",
    "CreditAmount": "9,876.00",
    "BusinessDay": "2026-12-01",
    "PresReceiptTime": "2026-12-01T08:15:00",
    "PartnerId": "BANK-9",
    "ProductName": "Cheques",
}


def listed(client, **query):
    return [unit.name for unit in client.get(UNITS, query).context["cl"].result_list]


def marked(response):
    return re.findall(r"<mark>([^<]*)<span", response.text)


@pytest.mark.database
def test_units_show_and_are_filtered_by_all_thirteen_elements_and_by_status(send, namespace, company, admin_client):
    other = define(company, NAMESPACE.replace("DUP_PAYMENT", "OTHER"), "tester").namespace
    usr = {**OPTIONAL, "Namespace": "OTHER", "ClientId": "Teller", "UowName": "Wanted", "GroupId": "G-22"}
    assert usr.keys() == USR.keys()
    send(message([payment(1)]))
    unit = send(message([payment(1), payment(2)], **usr)).unit
    for url in (f"{UNITS}?every=on", url_of(unit)):
        text = admin_client.get(url).text
        assert [each for each in [*usr, *usr.values()] if each not in text] == []
    for name, value in (usr | {"Namespace": other.pk, "BatchMode": "False", "Status": "in_review"}).items():
        assert listed(admin_client, **dict.fromkeys(USR, "") | {name: value}) == ["Wanted"], name
    assert listed(admin_client, UowName="wan*", BusinessDay="20261201") == ["Wanted"]
    assert listed(admin_client, UowName="Wan") == listed(admin_client, Namespace="x") == []
    assert listed(admin_client, PresId="\0") == []
    assert listed(admin_client, items__values__ACCOUNT="none") == ["Wanted", "UG1"]


def test_a_units_page_shows_its_parts_replies_and_what_it_replaces(send, namespace, admin_client):
    earlier = unit_with_hits(send)
    parts = [send(message([payment(id, id)], group="G2", uow="UG1", rerun=True, total=2)) for id in (1, 2)]
    unit = parts[1].unit
    text = admin_client.get(url_of(unit)).text
    assert all(url_of(each) in text for each in (earlier, parts[0].run, parts[1].run))
    assert f'{url_of(parts[1].reply)}">dupResponse' in text
    assert url_of(unit) in admin_client.get(url_of(earlier)).text


@pytest.mark.database
def test_with_review_off_hits_count_as_duplicates(send, company, admin_client):
    define(company, NAMESPACE.replace('review="Yes"', 'review="No"'), "tester")
    page = admin_client.get(url_of(unit_with_hits(send)))
    assert (page.context["tally"].dup, page.text.count("Duplicate, without review")) == (3, 3)


@pytest.mark.database
def test_the_queue_goes_by_business_day_and_says_what_is_left(send, namespace):
    client = reviewer(namespace)
    assert QUEUE in client.get(UNITS).text
    assert "No unit is waiting" in client.get(QUEUE).text
    late = unit_with_hits(send, 3, "G1", BusinessDay="2026-12-02")
    early = unit_with_hits(send, 2, "G2", BusinessDay="2026-12-01")
    unit_with_hits(send, 0, "G3")
    client.post(url_of(late, "review"), {"action": "dup ticked", "ticked": [2, 4], "version-2": 0, "version-4": 0})
    assert client.get(QUEUE).context["rows"] == [{"unit": early, "left": 2}, {"unit": late, "left": 1}]
    assert client.get(QUEUE, {"BusinessDay": "2026-12-02"}).context["rows"] == [{"unit": late, "left": 1}]


@pytest.mark.database
def test_the_queues_next_page_keeps_the_filter(send, namespace, monkeypatch):
    monkeypatch.setattr("dedupe.admin.units.ROWS_PER_PAGE", 1)
    for group in "AB":
        unit_with_hits(send, 1, group, BusinessDay="2026-12-01")
    page = reviewer(namespace).get(QUEUE, {"BusinessDay": "2026*", "page": 1})
    assert 'href="?BusinessDay=2026%2A&amp;page=2"' in page.text


def test_differences_are_marked_and_a_match_that_is_gone_keeps_its_names(send, namespace):
    earlier = send(message([payment("old-1", aux="7") | {"SOURCE": "<b>"}])).unit
    url = url_of(send(message([payment("new-1") | {"SOURCE": "ATM"}], group="G2")).unit, "review")
    client = reviewer(namespace)
    assert marked(client.get(url)) == ["ATM", "&lt;b&gt;"]
    Item.objects.filter(unit=earlier).delete()
    page = client.get(url)
    assert marked(page) == []
    assert all(text in page.text for text in ("old-1", "UG1", "no longer kept"))


def test_a_field_that_was_ever_sensitive_is_masked_until_a_logged_reveal(send, namespace, company):
    define(company, NAMESPACE.replace('name="SOURCE"', 'name="SOURCE" sensitive="Yes"'), "tester")
    define(company, NAMESPACE.replace(' sensitive="Yes"', ""), "tester")
    unit = send(message([payment(id, ACCOUNT) | {"SOURCE": f"secret-{id}"} for id in (1, 2)])).unit
    client, trusted = reviewer(namespace), reviewer(namespace, of=[company], rights=[rights.REVEAL])
    assert marked(client.get(url_of(unit, "review"))) == ["••••••"] * 2
    for page, reveal in (("change", "reveal"), ("review", "review")):
        assert not re.search(f"{ACCOUNT}|secret-", trusted.get(url_of(unit, page), {"reveal": ""}).text)
        assert client.post(url_of(unit, reveal), {"reveal": ""}).status_code == 403
        assert ACCOUNT in trusted.post(url_of(unit, reveal), {"reveal": ""}).text
    logged = AccessEvent.objects.filter(action="reveal").values_list("actor", "subject")
    assert list(logged) == [(trusted.user.username, f"Unit of work {unit.pk}")] * 2


def test_the_next_page_of_a_revealed_list_is_that_page_masked(send, admin_client, monkeypatch):
    monkeypatch.setattr("dedupe.admin.units.ROWS_PER_PAGE", 1)
    reveal = url_of(send(message([payment(id, ACCOUNT) for id in (1, 2)])).unit, "reveal")
    assert 'rel="next" href="?page=2"' in admin_client.post(reveal).text
    following = admin_client.get(f"{reveal}?page=2", follow=True)
    assert (following.context["items"].number, ACCOUNT in following.text) == (2, False)


def test_a_field_is_masked_however_the_version_that_made_it_sensitive_spells_it(send, namespace, company):
    unit = send(message([payment(id) | {"SOURCE": f"secret-{id}"} for id in (1, 2)])).unit
    define(company, NAMESPACE.replace('name="SOURCE"', 'name="Source" sensitive="Yes"'), "tester")
    client = reviewer(namespace)
    for page in ("change", "review"):
        assert "secret-" not in client.get(url_of(unit, page)).text


def test_an_id_that_has_become_sensitive_is_in_no_heading_or_refusal(send, namespace, company):
    unit, client = unit_with_hits(send), reviewer(namespace)
    xml = NAMESPACE.replace('itemId="PAYMENT_ID"', 'itemId="SOURCE"')
    define(company, xml.replace('key="removal"', 'key="removal" sensitive="Yes"'), "tester")
    url, form = url_of(unit, "review"), {"action": "dup 2", "version-2": 0}
    heading = client.post(url, form, headers={"Accept": "application/json"}).json()["heading"]
    page = client.post(url, form, follow=True)
    assert "Item 2" in heading and "has decided item 2:" in said(page)[0]
    assert "G1-2" not in heading + page.text


@pytest.mark.database
def test_the_loser_of_a_clash_is_told_on_the_review_page(send, namespace):
    unit, ann, bob = unit_with_hits(send), reviewer(namespace), reviewer(namespace)
    ann.post(url_of(unit, "review"), {"action": "dup 2", "version-2": 0})
    page = bob.post(url_of(unit, "review"), {"action": "nodup 2", "version-2": 0}, follow=True)
    assert said(page) == [f"{ann.user} has decided item G1-2: duplicate. Nothing was changed."]
    assert f"by {ann.user} on" in page.text
    assert "Duplicate: item 2." in bob.get(url_of(unit, "history")).text


@pytest.mark.parametrize("action", ["", "maybe 2", "dup two", "dup 2", "dup 99999999999999999999", "finish"])
def test_a_form_that_the_page_cannot_have_sent_is_a_bad_request(send, namespace, action):
    unit = unit_with_hits(send)
    assert reviewer(namespace).post(url_of(unit, "review"), {"action": action}).status_code == 400


def test_a_user_who_may_only_view_units_cannot_decide(send, namespace, company):
    unit, client = unit_with_hits(send), staff("view_unit", of=[company])
    assert 'name="action"' not in client.get(url_of(unit, "review")).text
    assert client.post(url_of(unit, "review"), {"action": "dup rest"}).status_code == 403
    assert decisions(unit) == [""] * 3


@pytest.mark.parametrize("who", ["all rights in another company", "reviews another namespace", "no permission"])
def test_no_page_shows_or_changes_what_is_not_the_users(send, namespace, company, who):
    unit, elsewhere = unit_with_hits(send, uow="Zebulon"), Company.objects.create(name="Elsewhere")
    client = {
        "all rights in another company": lambda: staff("*", of=[elsewhere], rights=rights.COMPANY_RIGHTS),
        "reviews another namespace": lambda: reviewer(define(company, NAMESPACE.replace("DUP_", "A"), "x").namespace),
        "no permission": lambda: staff(of=[company]),
    }[who]()
    lists = [UNITS, QUEUE, f"{QUEUE}?Namespace={namespace.pk}", "/admin/dedupe/namespace/", "/admin/"]
    pages = [url_of(unit, view) for view in ("change", "review", "reveal", "history")]
    pages += [url_of(namespace, view) for view in ("change", "history", "rights")]
    form = {"action": "dup rest", "xml": NAMESPACE.replace("90", "9"), "seen": 1}
    for url in lists + pages:
        for response in (client.get(url, follow=True), client.post(url, form, follow=True)):
            assert not re.search("Zebulon|DUP_PAYMENT", response.text), url
            assert url in lists or response.status_code in (403, 404) or response.redirect_chain, url
    assert (decisions(unit), namespace.versions.count()) == ([""] * 3, 1)


def test_pages_take_as_many_queries_for_much_as_for_little(send, namespace):
    client = reviewer(namespace, "view_run", "view_outboxmessage")

    def queries(unit):
        counts = []
        for url in (UNITS, QUEUE, url_of(unit), url_of(unit, "review")):
            with CaptureQueriesContext(connection) as captured:
                assert client.get(url).status_code == 200
            counts.append(len(captured))
        return counts

    little = queries(unit_with_hits(send, 1))
    for group in "ABC":
        large = unit_with_hits(send, 80, group, BatchMode="false")
    client.post(url_of(large, "review"), {"action": "dup ticked", "ticked": [2, 3], "version-2": 0, "version-3": 0})
    assert queries(large) == little
