"""What an examiner does between a claim's decision and its 835."""

import pytest
from django.contrib.admin.models import LogEntry

from claims.models import Remittance
from claims.rules.adjudication.remarks import REMARKS
from claims.services.adjudication import examining
from claims.services.remittance import remitting
from engine import system_settings
from engine.admin.pages import url_of
from engine.files.storage import open_stored
from engine.models import Company
from engine.nodes import work
from tests.claims.adjudication.pending import VISIT, outcomes
from tests.claims.billing import claim
from tests.claims.judge import pyx12_errors
from tests.staff import said, staff

CLAIMS = "/admin/claims/claim/"
LATER_VISIT = (*VISIT[:2], "20260311")
SCAN, LATER_SCAN = ("70551", "500.00", "20260401", 2), ("70551", "400.00", "20260402")


@pytest.fixture
def ada(world):
    return staff("view_claim", "change_claim", of=[world])


@pytest.fixture
def ben(world):
    return staff("view_claim", "change_claim", of=[world])


@pytest.fixture
def remit(world):
    """Remits, and gives the segments with a tag in the new 835s."""

    def remit(tag="CLP"):
        before = list(Remittance.objects.values_list("pk", flat=True))
        remitting.start(world, "tester")
        work.drain()
        files = [open_stored(each.stored).read() for each in Remittance.objects.exclude(pk__in=before)]
        assert not any(map(pyx12_errors, files))
        lines = [line[:-1].split("*") for data in files for line in data.decode().splitlines()]
        return [" ".join(values[:2]) for name, *values in lines if name == tag]

    return remit


@pytest.fixture
def high(send, ada):
    """A claim that pays 75.00, which is ClaimReviewAmount, after Ada has accepted its amount."""
    system_settings.change("ClaimReviewAmount", "75", "tester")
    [pended] = send(claim("A", VISIT))
    assert "waits for a second person" in press(ada, pended, "accept", pend="high_amount")
    return pended


def press(client, claim, button, **fields):
    response = client.post(url_of(claim, button), {"seen": claim.sequence, "note": "Why", **fields}, follow=True)
    claim.refresh_from_db()
    return said(response)[0]


def test_a_held_claim_stays_paid_and_is_remitted_only_once_it_is_let_go(send, ada, remit):
    held, _ = send(claim("A", VISIT), claim("B", LATER_VISIT))
    assert "needs a note" in press(ada, held, "hold", note="")
    press(ada, held, "hold", note="Audit")
    assert (remit(), held.status) == (["B 1"], "paid")
    assert "Audit" in ada.get(f"{CLAIMS}held/").text
    press(ada, held, "let_go", note="Cleared")
    assert remit() == ["A 1"]
    history = LogEntry.objects.filter(object_id=held.pk, user=ada.user).order_by("pk")
    assert [each.change_message.split(".")[0] for each in history] == ["Held (Audit)", "Ended the hold (Cleared)"]


def test_a_remitted_claim_is_not_held_denied_or_priced(send, ada, remit):
    [paid] = send(claim("A", VISIT))
    remit()
    for button in ("hold", "deny", "price"):
        assert "remitted already" in press(ada, paid, button, code="CO-50", reason="Why", line_1="1")
        assert url_of(paid, button) not in ada.get(url_of(paid)).text


def test_a_claim_that_is_let_go_while_the_835_is_written_waits_for_the_next(send, remit, at):
    _, second, _ = send(*(claim(name, (*VISIT[:2], f"2026031{name}")) for name in "123"))
    examining.hold(second, "Audit", "ada", seen=1)
    with at("computed", lambda _: second.hold and examining.let_go(second, seen=1)):
        assert remit() == ["1 1", "3 1"]
    assert remit() == ["2 1"]


def test_a_replacement_does_not_get_round_a_hold(send, ada, remit):
    [held] = send(claim("A", VISIT))
    press(ada, held, "hold")
    send(claim("R", VISIT, frequency="7", original=1))
    assert (outcomes(), remit()) == ([7500, "held_original"], [])


def test_a_paid_claim_that_is_priced_by_hand_is_remitted_once(send, ada, remit):
    [paid] = send(claim("A", VISIT))
    press(ada, paid, "price", line_1="60")
    assert (remit(), Remittance.objects.get().paid) == (["A 1"], 3500)


def test_a_denial_takes_the_remark_codes_that_its_reason_demands(send, ada, remit):
    [paid] = send(claim("A", VISIT))
    for code in ("CO-16", "CO-96", "PR-96", "CO-226", "PR-227", "CO-234", "CO-252"):
        assert "needs a remark code" in press(ada, paid, "deny", code=code, reason="Why")
    press(ada, paid, "deny", code="CO-16", reason="Why", remarks=list(REMARKS))
    assert paid.decisions.get(sequence=3).lines[0]["remarks"] == REMARKS
    assert "M76: The diagnosis is missing or wrong." in ada.get(url_of(paid)).text
    assert remit("LQ") == [f"HE {code}" for code in sorted(REMARKS)]


def test_an_automatic_denial_has_its_remark_code_too(send):
    [test] = send(claim("A", VISIT), usage="T")
    [line] = test.decisions.get().lines
    assert (list(line["adjustments"]), list(line["remarks"])) == (["CO-96"], ["N130"])


def test_a_high_payment_goes_out_only_when_a_second_person_approves(high, ada, ben, remit):
    assert "someone else must approve" in press(ada, high, "approve")
    assert remit() == []
    assert url_of(high) in ben.get(f"{CLAIMS}to_approve/").text
    assert "Approve the payment of 75.00" in ben.get(url_of(high)).text
    press(ben, high, "approve")
    assert remit() == ["A 1"]


def test_an_examiners_own_claim_is_counted_as_waiting_for_another(high, ada, ben):
    def shown(client):
        tiles = [tile for tile in client.get("/admin/").context["tiles"] if "second person" in tile.label]
        return [(tile.label, tile.number, tile.left_to, url_of(high) in client.get(tile.url).text) for tile in tiles]

    assert shown(ada) == [("Your claims for a second person", "1", "Another Claims examiner", True)]
    assert shown(ben) == [("Claims for a second person", "1", "", True)]
    page = ada.get(f"{CLAIMS}to_approve/").text
    assert url_of(high) not in page and "1 claim that you accepted or priced" in page


def test_the_next_page_of_an_examiners_own_claims_is_still_of_those(high, send, ada, monkeypatch):
    monkeypatch.setattr("claims.admin.examining.work_lists.ROWS_PER_PAGE", 1)
    [second] = send(claim("B", LATER_VISIT))
    assert "waits for a second person" in press(ada, second, "accept", pend="high_amount")
    assert 'href="?own=&amp;page=2"' in ada.get(f"{CLAIMS}to_approve/?own").text


def test_no_other_action_gets_round_the_second_person(high, ada, ben, remit):
    for button in ("hold", "let_go"):
        press(ada, high, button)
    press(ben, high, "again")
    assert "someone else must approve" in press(ada, high, "approve")
    press(ben, high, "approve")
    press(ada, high, "price", line_1="150")
    press(ada, high, "accept", pend="high_amount")
    assert (high.paid, high.awaits_approval, remit()) == (12500, True, [])


def test_whoever_priced_a_claim_cannot_approve_what_another_accepted(high, ada, ben):
    press(ben, high, "price", line_1="150")
    press(ada, high, "accept", pend="high_amount")
    assert "someone else must approve" in press(ben, high, "approve")


def test_an_unapproved_payment_that_is_voided_never_goes_out(high, send, remit):
    send(claim("V", VISIT, frequency="8", original=1))
    assert (outcomes(), remit()) == (["voided", "voided"], [])


def test_claims_that_would_differ_are_shown_confirmed_and_adjudicated_again(send, ada):
    _, later = send(claim("A", SCAN), claim("B", LATER_SCAN))
    send(claim("V", SCAN, frequency="8", original=1))
    url = f"{CLAIMS}differing/"
    assert "Claims that would differ" in [tile.label for tile in ada.get("/admin/").context["tiles"]]
    assert all("-320.00" in ada.get(page).text for page in (url, url_of(later)))
    asked = ada.post(url, {"all": ""})
    assert "will pay 320.00 less" in asked.text
    form = {"confirmed": asked.context["confirmed"], "note": "A void"}
    staff("*", of=[Company.objects.create(name="Other")]).post(url, form)
    assert "needs a note" in said(ada.post(url, form | {"note": ""}, follow=True))[0]
    assert outcomes()[1] == 32000
    assert said(ada.post(url, form, follow=True)) == ["Adjudicated 1 claim again, in order of receipt."]
    assert "changed meanwhile" in said(ada.post(url, form, follow=True))[0]
    assert outcomes()[1] == 0
    assert "(A void). It is paid 0.00." in LogEntry.objects.get(object_id=later.pk).change_message
