import pytest
from playwright.sync_api import expect

from dedupe.models import Hit, Namespace
from dedupe.services import review
from dedupe.services.namespaces import define
from engine.admin.pages import url_of
from tests.dedupe.messages import EXAMPLES, NAMESPACE
from tests.dedupe.reviewing import ACCOUNT, decisions, member, reviewed, reviewer, unit_with_hits
from tests.staff import in_group

pytestmark = pytest.mark.browser
USR = {
    "BusinessDay": "2026-12-01",
    "PresReceiptTime": "2026-12-01T08:15:00",
    "PresGrpId": "100245",
    "PresId": "88120034",
    "DebitAmount": "123450000",
    "CreditAmount": "123450000",
    "PartnerId": "FirstNational",
    "ProductName": "Image cash letter",
}


@pytest.fixture(autouse=True)
def window(page):
    page.set_viewport_size({"width": 1280, "height": 800})


@pytest.fixture
def look(page, shot):
    def look(name):
        shot(name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        assert page.evaluate("[...document.querySelectorAll('.results')].every(e => e.scrollWidth <= e.clientWidth)")

    return look


@pytest.fixture
def operator(namespace, company, sign_in):
    user = in_group("Duplicate reviewer", of=[company]).user
    sign_in(user)
    return user


def say_yes(page):
    page.get_by_role("button", name="Finish the review").click()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_an_operator_reviews_a_unit_in_batch_mode_by_keyboard(page, send, operator, look):
    send(EXAMPLES / "1-first.txt")
    unit = send(EXAMPLES / "2-repeats.txt").unit
    unit_with_hits(send, group="G7", uow="20261201_0007", BatchMode="false", **USR)
    page.goto("/admin/")
    page.get_by_role("link", name="Units of work").click()
    look("units")
    page.locator("#content").get_by_role("link", name="Review queue").click()
    look("review-queue")
    page.get_by_role("link", name=unit.name).click()
    page.get_by_role("button", name="Reveal").click()
    page.wait_for_load_state()
    expect(page.get_by_role("button", name="Finish")).to_be_disabled()
    press(page, "d", "d", "k", "n")
    expect(page.locator("#item-3 .badge")).to_have_text("Not a duplicate")
    expect(page.locator("#item-1")).to_contain_text(f"by {operator} on")
    expect(page.locator("#item-1")).to_contain_text(ACCOUNT)
    look("review")
    press(page, "ArrowUp", "ArrowDown", "d")
    expect(page.locator("[data-count=left]")).to_have_text("0")
    assert reviewed(unit) == []
    page.get_by_role("button", name="Finish").press("Enter")
    say_yes(page)
    expect(page.get_by_text(f"Finished by {operator}")).to_be_visible()
    assert reviewed(unit) == [{"2001": "dup", "2003": "nodup", "2005": "dup"}]
    page.goto(url_of(unit))
    look("unit")


def test_an_operator_reviews_a_unit_without_batch_mode_by_keyboard(page, send, operator, look):
    unit = unit_with_hits(send, BatchMode="false", **USR)
    page.goto(url_of(unit, "review"))
    press(page, "j", "n")
    expect(page.locator("#item-3 .badge")).to_have_text("Not a duplicate")
    assert reviewed(unit) == [{"G1-3": "nodup"}]
    look("review-final")
    press(page, "k", "d", "k", "d", "j", "d")
    expect(page.get_by_text(f"Finished by {operator}")).to_be_visible()
    assert reviewed(unit) == [{"G1-3": "nodup"}, {"G1-2": "dup"}, {"G1-4": "dup"}]


def test_two_members_of_the_group_note_decide_finish_and_go_on_by_keyboard(page, send, company, sign_in, look):
    define(company, NAMESPACE.replace('review="Yes"', 'secondPerson="Yes"'), "tester")
    unit, following = unit_with_hits(send, 2, **USR), unit_with_hits(send, 1, "G2", **USR)
    sign_in(member(company).user)
    page.goto("/admin/dedupe/unit/")
    look("units-plain")
    page.goto("/admin/dedupe/unit/?every=on")
    look("units-every-column")
    page.goto(url_of(unit, "review"))
    page.keyboard.type("wRefund, and due\nndf")
    expect(page.get_by_role("alert")).to_contain_text("another reviewer must finish")
    assert list(unit.hits.order_by("number").values_list("note", flat=True)) == ["Refund, and due", ""]
    look("review-second-person")
    sign_in(member(company).user)
    page.goto(url_of(unit, "review"))
    press(page, "f")
    expect(page.get_by_text("Not duplicates: 1")).to_be_visible()
    with page.expect_navigation():
        say_yes(page)
    assert reviewed(unit) == [{"G1-2": "nodup", "G1-3": "dup"}]
    press(page, "u")
    expect(page.get_by_role("heading", name=f"Review of {following.name}")).to_be_visible()


@pytest.mark.database
def test_a_clash_is_shown_and_finish_notices_the_other_operator(page, send, namespace, operator, look):
    unit, other = unit_with_hits(send, hits=2), reviewer(namespace).user
    page.goto(url_of(unit, "review"))
    review.decide(unit, {2: 0}, Hit.Decision.NOT_DUPLICATE, other)
    press(page, "d")
    expect(page.get_by_role("alert")).to_contain_text(f"{other} has decided item G1-2: not a duplicate")
    expect(page.locator("#item-2 .badge")).to_have_text("Not a duplicate")
    look("review-clash")
    press(page, "d", "j", "d")
    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_text("Decisions have changed")).to_be_visible()
    page.get_by_role("button", name="Finish").click()
    say_yes(page)
    expect(page.get_by_text(f"Finished by {operator}")).to_be_visible()
    assert reviewed(unit) == [{"G1-2": "nodup", "G1-3": "dup"}]


def test_keys_turn_the_page_and_bulk_decisions_reach_every_hit(page, send, operator, monkeypatch):
    monkeypatch.setattr("dedupe.admin.review_page.HITS_PER_PAGE", 2)
    monkeypatch.setattr(review, "MOST_REPLIES", 2)
    unit = unit_with_hits(send, hits=7, BatchMode="false")
    page.goto(url_of(unit, "review"))
    with page.expect_navigation():
        press(page, "j", "j")
    press(page, "x", "j", "x")
    page.get_by_role("group", name="Selected").get_by_role("button", name="Duplicate", exact=True).click()
    expect(page.get_by_text("Decided 2 hits.")).to_be_visible()
    page.get_by_role("group", name="All undecided").get_by_role("button", name="Not a duplicate").click()
    page.get_by_role("button", name="Decide them all").click()
    expect(page.get_by_text(f"Finished by {operator}")).to_be_visible()
    assert decisions(unit) == ["nodup"] * 2 + ["dup"] * 2 + ["nodup"] * 3
    assert len(reviewed(unit)) == 7


def test_deciding_a_pages_last_hit_turns_the_page_and_a_key_too_many_overwrites_nothing(
    page, send, operator, monkeypatch
):
    monkeypatch.setattr("dedupe.admin.review_page.HITS_PER_PAGE", 2)
    unit = unit_with_hits(send, hits=4)
    page.goto(url_of(unit, "review"))
    with page.expect_navigation():  # In one go, so that the third key comes before the page has turned.
        page.evaluate(
            "[...'ddn'].forEach(key => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})))"
        )
    expect(page.locator("#item-4")).to_have_attribute("aria-current", "true")
    press(page, "n", "n", "d")
    page.get_by_role("button", name="Finish").click()
    say_yes(page)
    expect(page.get_by_text(f"Finished by {operator}")).to_be_visible()
    assert reviewed(unit) == [{"G1-2": "dup", "G1-3": "dup", "G1-4": "nodup", "G1-5": "nodup"}]


def test_a_namespace_is_written_in_the_editor(page, company, send, sign_in, look):
    def save(xml):
        page.wait_for_load_state()
        page.locator(".django-ace-widget").evaluate("(widget, xml) => widget.editor.setValue(xml, -1)", xml)
        page.get_by_role("button", name="Save").click()

    xml = NAMESPACE.replace("DUP_PAYMENT", "CHEQUES")
    sign_in(in_group("Configurer", of=[company]).user)
    page.goto("/admin/dedupe/namespace/add/")
    save(xml.replace("Integer", "Whole"))
    expect(page.get_by_role("alert").first).to_contain_text("Line 5")
    expect(page.locator(".ace_gutter .ace_error")).to_have_count(1)
    look("namespace-mistake")
    save(xml)
    expect(page.get_by_text("Added CHEQUES.")).to_be_visible()
    unit_with_hits(send, Namespace="CHEQUES")
    save(xml.replace('key="secondary"', 'key="primary"'))
    expect(page.get_by_text("not yet in force")).to_be_visible()
    look("namespace")
    page.get_by_role("link", name="Versions").click()
    look("namespace-versions")
    assert Namespace.objects.get(name="CHEQUES").versions.count() == 2
