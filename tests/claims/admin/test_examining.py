import re
from datetime import date

import pytest
from django.contrib.admin.models import LogEntry
from django.utils.html import escape

from claims.admin.examining import actions, work_lists
from claims.models import Claim, Fee
from claims.services.remittance import remitting
from dedupe.models import Unit
from engine.admin.pages import url_of
from engine.models import Company, Job
from engine.nodes import work
from intake.models import GroupCustomer, Member
from intake.services.loading import reversal
from tests.builders import EXAMPLES, change, dependent, tax_id, xml_file
from tests.claims.billing import RECEIVED, bill, claim, list_provider
from tests.staff import confirmed, in_group, said, say_yes, staff

CLAIMS = "/admin/claims/claim/"
PENDED, REACHED = f"{CLAIMS}pended/", f"{CLAIMS}reached/"
VISITS = EXAMPLES.parent / "claims" / "visits.837"
VISIT, UNPRICED = ("99213", "150.00", "20260310"), ("70553", "400.00", "20260310")
AMARA_LEAVES = xml_file(change(110001, [("HLT", "2026-01-01", "2026-02-28")]))


@pytest.fixture
def examiner(world):
    return staff("view_claim", "change_claim", "view_fee", "view_member", of=[world])


@pytest.fixture
def billed(world, load_claims):
    def billed(*claims, received=RECEIVED, **options):
        file = load_claims(bill(*claims, **options), received=received)
        return list(Claim.objects.filter(row__file=file).order_by("number"))

    return billed


def press(client, claim, button, **fields):
    response = client.post(url_of(claim, button), {"seen": claim.sequence, "note": "Checked", **fields}, follow=True)
    claim.refresh_from_db()
    return response


def ticks(*claims):
    return {"claim": [f"{each.pk}:{each.sequence}" for each in claims]}


def listed(client, url):
    return [row["claim"].patient_control for row in client.get(url).context["rows"]]


def history(claim):
    return list(LogEntry.objects.filter(object_id=claim.pk).order_by("pk").values_list("change_message", flat=True))


def add_fee(company):
    Fee.objects.create(company=company, code="70553", effective=date(2026, 1, 1), amount=40000)


@pytest.mark.database
def test_the_queue_is_on_the_index_and_has_the_oldest_first_with_counts_by_reason(examiner, billed):
    billed(claim("NEW", UNPRICED), claim("FINE", VISIT), claim("WHO", VISIT, patient="NOBODY"))
    billed(claim("OLD", UNPRICED), control=2, received=date(2026, 8, 1))
    assert all(f'href="{url}"' in examiner.get("/admin/").text for url in (PENDED, REACHED))
    assert listed(examiner, PENDED) == ["OLD", "NEW", "WHO"]
    response = examiner.get(f"{PENDED}?reason=no_fee")
    assert [(each["label"], each["count"]) for each in response.context["reasons"]] == [("No fee", 2), ("No member", 1)]
    assert len(response.context["rows"]) == 2
    assert ">fees</a>, then adjudicate again" in response.text


@pytest.mark.database
def test_ticked_claims_are_adjudicated_in_order_of_number_and_a_stale_one_is_left(examiner, billed, world):
    first, second, stale = billed(*(claim(name, (*UNPRICED[:2], f"2026031{name}")) for name in "123"))
    form = ticks(stale, second, first)
    press(examiner, stale, "deny", code="CO-16", remarks="N706", reason="No notes")
    add_fee(world)
    done, refused = said(confirmed(examiner, PENDED, form, follow=True))
    assert done == "Adjudicated 2 claims again: 2 paid."
    assert "Claim 3 has been decided by someone else" in refused
    assert history(first) == ["Adjudicated again. It is paid 0.00."]
    assert history(second) == ["Adjudicated again. It is paid 240.00."]
    assert history(stale) == ["Denied with CO-16, N706: No notes"]


def test_all_of_one_reason_goes_on_past_those_that_stay_pended(examiner, billed, world, monkeypatch):
    monkeypatch.setattr(work_lists, "MOST_AT_ONCE", 2)
    stuck = ("70554", *UNPRICED[1:])
    *_, other = billed(claim("A", stuck), claim("B", stuck), claim("C", UNPRICED), claim("D", VISIT, patient="NOBODY"))
    add_fee(world)
    response = confirmed(examiner, f"{PENDED}?reason=no_fee", {"all": ""}, follow=True)
    assert said(response) == ["Adjudicated 2 claims again: 2 pended."]
    after = re.search(r'name="all" value="(\d+)">Adjudicate the next 2', response.text)[1]
    response = examiner.post(f"{PENDED}?reason=no_fee", {"all": after}, follow=True)
    assert said(response) == ["Adjudicated 1 claim again: 1 paid."]
    assert history(other) == []


@pytest.mark.parametrize("form", [{}, {"claim": "x"}, {"claim": f"{'9' * 30}:0"}, {"all": "x"}])
def test_a_list_refuses_a_form_that_it_cannot_use(examiner, form):
    [message] = examiner.post(PENDED, form, follow=True).context["messages"]
    assert message.level_tag == "error"


@pytest.mark.parametrize("typed", ["okafor, zoe", "900-11-0003"])
@pytest.mark.database
def test_a_member_is_found_by_name_or_id_and_shown_masked(examiner, billed, typed):
    [pended] = billed(claim("WHO", VISIT, patient="NOBODY"))
    text = examiner.post(url_of(pended, "members"), {"q": typed}).text
    assert "Pick Zoë Okafor" in text
    assert text.count("As typed") == typed.startswith("900")
    assert not any(secret in text for secret in ("90011000", "900-11", "2015-06-30", "999999999", "1970-01-01"))
    zoe = Member.objects.get(number="900110003")
    press(examiner, pended, "pick", member=zoe.pk)
    assert (pended.status, pended.paid, pended.member_id) == ("paid", 7500, zoe.pk)
    assert history(pended) == [f"Picked member {zoe.pk} and adjudicated again (Checked). It is paid 75.00."]


@pytest.mark.database
def test_another_companys_member_is_neither_found_nor_picked(examiner, billed):
    [pended] = billed(claim("WHO", VISIT, patient="NOBODY"))
    GroupCustomer.objects.update(company=Company.objects.create(name="Other"))
    for typed in ("okafor", "900110001"):
        assert examiner.post(url_of(pended, "members"), {"q": typed}).context["members"] == []
    response = press(examiner, pended, "pick", member=Member.objects.first().pk)
    assert (said(response), pended.status) == (["The claim's company has no such member."], "pended")


@pytest.mark.database
def test_a_deactivated_member_opens_from_their_claim_but_is_neither_found_nor_picked(examiner, billed, load):
    file = load(xml_file(dependent(7, of=110001, FirstName="Ngozi")))
    [pended], ngozi = billed(claim("WHO", VISIT, patient="NOBODY")), Member.objects.get(number=tax_id(7))
    press(examiner, pended, "pick", member=ngozi.pk)
    reversal.reverse(file, "tester")
    assert url_of(ngozi) in examiner.get(url_of(pended)).text
    assert "This member was deactivated" in examiner.get(url_of(ngozi)).text
    for typed in ("ngozi", tax_id(7), "900110001"):
        assert "Pick Ngozi" not in examiner.post(url_of(pended, "members"), {"q": typed}).text
    assert said(press(examiner, pended, "pick", member=ngozi.pk)) == [f"{ngozi} has been deactivated. Pick another."]


@pytest.mark.database
def test_a_denial_needs_a_code_that_denies_and_a_reason_which_stays_text(examiner, billed):
    [pended] = billed(claim("WHO", VISIT, patient="NOBODY"))
    for code, reason in [("PR-31", " "), ("PR-1", "Why not"), ("", "Why not")]:
        assert "A denial needs" in said(press(examiner, pended, "deny", code=code, reason=reason))[0]
    assert (pended.status, history(pended)) == ("pended", [])
    text = press(examiner, pended, "deny", code="PR-31", reason="<b>Not ours</b>").text
    assert pended.status == "denied"
    assert "<b>" not in text
    assert escape("<b>Not ours</b>") in examiner.get(url_of(pended, "history")).text


def test_a_duplicate_links_to_the_other_claim_and_can_be_overridden(examiner, billed):
    first, second = billed(claim("A", VISIT), claim("B", VISIT))
    assert f'See <a href="{url_of(first)}">Claim 1</a>' in examiner.get(url_of(second)).text
    assert "Override" not in examiner.get(url_of(first)).text
    assert said(press(examiner, first, "override")) == ["No line of claim 1 is denied as a duplicate."]
    assert "an examiner had this one priced too" in press(examiner, second, "override").text
    assert (second.status, second.paid) == ("paid", 7500)


def test_an_examiner_accepts_one_reason_at_a_time_with_a_note(examiner, billed):
    [pended] = billed(claim("A", VISIT), swaps={"*Y*A*Y*Y": "*Y*A*N*Y**EM"})
    assert "The provider is paid, and not the member." in examiner.get(url_of(pended)).text
    assert "needs a note" in said(press(examiner, pended, "accept", pend="not_assigned", note=" "))[0]
    press(examiner, pended, "accept", pend="not_assigned", note="Form on file")
    assert "another reason" in said(press(examiner, pended, "accept", pend="not_assigned", note="Twice"))[0]
    assert pended.pend_reason == "accident"
    text = press(examiner, pended, "accept", pend="accident", note="At home").text
    assert "An examiner has accepted: Work injury or accident; Benefits not assigned." in text
    assert history(pended) == [
        'Accepted "Benefits not assigned" (Form on file). It is pended: work injury or accident.',
        'Accepted "Work injury or accident" (At home). It is paid 75.00.',
    ]


def test_an_examiner_prices_a_line_by_hand_and_can_correct_the_price(examiner, billed):
    [pended] = billed(claim("A", ("99213:80", "150.00", "20260310"), ("99395", "200.00", "20260310")))
    assert 'name="line_2"' in examiner.get(url_of(pended)).text
    assert "needs amounts" in said(press(examiner, pended, "price", line_1="-1", note="Assistant"))[0]
    text = press(examiner, pended, "price", line_1="40", note="Assistant").text
    assert (pended.paid, "An examiner set the price at 40.00." in text) == (1500 + 18000, True)
    press(examiner, pended, "price", line_1="30.50", note="Mistyped")
    assert pended.paid == 550 + 18000


def test_a_secondary_claims_page_says_what_the_plan_would_pay_alone(examiner, billed):
    [paid] = billed(claim("A", VISIT, prior_payers_paid="60"))
    text = examiner.get(url_of(paid)).text
    assert "Alone, the plan would pay 75.00. The payer before us left 90.00 to the patient" in text
    assert "Of what is still owed: copay." in text


@pytest.mark.database
def test_a_decided_claim_is_reversed_once_however_often_its_page_is_sent(examiner, billed, world):
    [paid] = billed(claim("A", VISIT))
    remitting.start(world, "tester")
    work.drain()
    asking = press(examiner, paid, "again")
    assert (asking.context["sizes"], paid.sequence) == ({"Payment taken back": "75.00"}, 1)
    response = say_yes(examiner, asking, follow=True)
    rows = [(each["row"].outcome, each["paid"], bool(each["row"].remittance)) for each in response.context["decisions"]]
    assert rows == [("paid", "75.00", False), ("reversed", "-75.00", False), ("paid", "75.00", True)]
    assert "someone else" in said(press(examiner, paid, "again", seen=1))[0]
    assert (paid.sequence, len(history(paid))) == (3, 1)


def test_a_void_and_a_replacement_link_to_their_originals_and_back(examiner, billed):
    first, second = billed(claim("A", VISIT), claim("B", VISIT, patient="CHIDI"))
    takers = claim("V", VISIT, frequency="8", original=1), claim("R", VISIT, patient="CHIDI", frequency="7", original=2)
    void, replacement = billed(*takers, control=2)
    pairs = [(first, "Voided by", void), (void, "Voids", first)]
    for page, label, other in [*pairs, (second, "Replaced by", replacement), (replacement, "Replaces", second)]:
        assert url_of(other) in examiner.get(url_of(page)).context["facts"][label]


@pytest.mark.database
def test_the_accumulators_page_adds_up_the_ledger(examiner, world, load_claims):
    load_claims(VISITS, received=RECEIVED)
    first = Claim.objects.get(patient_control="A1")
    press(examiner, first, "again")
    response = examiner.get(url_of(first, "balances"))
    [plan] = [each for each in response.context["plans"] if each["title"] == "HLT in 2026"]
    assert plan["holders"][0]["limits"][0]["used"] == "1,000.00"
    [amara] = [each for each in plan["holders"] if "Amara" in each["name"]]
    assert [limit["used"] for limit in amara["limits"]] == ["500.00", "2,000.00"]
    of_first = [each["amounts"][1] for each in plan["entries"] if url_of(first) in each["claim"]]
    assert of_first == ["25.00", "-25.00", "25.00"]


def test_claims_whose_coverage_changed_are_adjudicated_again_or_dismissed(examiner, billed, load):
    billed(*(claim(name, (*VISIT[:2], f"2026031{name}")) for name in "123"))
    load(AMARA_LEAVES)
    first, second, third = Claim.objects.order_by("number")
    assert listed(examiner, REACHED) == ["1", "2", "3"]
    assert "It is now HLT from 2026-01-01 to 2026-02-28." in examiner.get(url_of(first)).text
    examiner.post(REACHED, ticks(second) | {"dismiss": "", "note": "Our mistake"})
    press(examiner, third, "dismiss")
    families = examiner.post(REACHED, ticks(first)).context["confirmed"]
    examiner.post(REACHED, {"confirmed": families, "note": "She had left"}, follow=True)
    assert "someone else" in said(press(examiner, third, "dismiss"))[0]
    assert listed(examiner, REACHED) == []
    assert [each.status for each in Claim.objects.order_by("number")] == ["denied", "paid", "paid"]
    assert [history(each)[0].split()[0] for each in (first, second, third)] == ["Adjudicated", "Dismissed", "Dismissed"]
    assert listed(examiner, f"{REACHED}?dismissed") == ["2", "3"]
    assert url_of(third, "undismiss") in examiner.get(url_of(third)).text
    press(examiner, third, "undismiss")
    assert (listed(examiner, REACHED), listed(examiner, f"{REACHED}?dismissed")) == (["3"], ["2"])


def test_acting_needs_a_post_the_permission_and_the_company(examiner, billed, world):
    [pended] = billed(claim("A", UNPRICED))
    add_fee(world)
    buttons = [url_of(pended, act.__name__) for act in actions.ACTS]
    viewer, outsider = staff("view_claim", of=[world]), staff("*", of=[Company.objects.create(name="Other")])
    assert {examiner.get(url).status_code for url in buttons} == {405}
    urls = [*buttons, url_of(pended, "members"), PENDED, REACHED]
    assert {viewer.post(url, {"seen": 0, "all": ""}).status_code for url in urls} == {403}
    assert not any("Adjudicate" in viewer.get(url).text for url in (PENDED, url_of(pended)))
    assert listed(outsider, PENDED) == []
    for form in (ticks(pended), {"all": ""}):
        outsider.post(PENDED, form)
    assert (Claim.objects.get().status, history(pended)) == ("pended", [])


def test_a_file_says_when_its_claims_wait_for_adjudication(world, admin_client, load_claims):
    Job.objects.filter(name="CE_ProcessNewClaims").update(enabled=False)
    text = admin_client.get(url_of(load_claims(VISITS))).text
    assert "Adjudication waits. The job “Adjudicate new claims (CE_ProcessNewClaims)” is switched off." in text
    assert 'aria-label="Adjudication" max="12" value="0"' in text


@pytest.mark.browser
def test_an_examiner_resolves_a_pended_claim(page, sign_in, shot, world, load_claims, load, billed):
    load_claims(VISITS, received=RECEIVED)
    billed(claim("B1", UNPRICED), claim("B2", ("99213", "150.00", "20260401"), patient="TWIN"), control=2)
    sign_in(in_group("Claims examiner", of=[world]).user)
    page.goto("/admin/")
    page.get_by_role("link", name="Pended claims", exact=True).click()
    page.get_by_text("There is no fee for 70553").wait_for()
    shot("pended-claims")
    page.get_by_role("link", name="Claim 11").click()
    page.get_by_text("Deny the claim").wait_for()
    shot("pended-claim")
    page.get_by_role("link", name="Pick the member").click()
    page.get_by_label("Name, member id").fill("900110002")
    page.get_by_role("button", name="Search").click()
    page.get_by_text("Members found").wait_for()
    assert "900110002" not in page.url + page.content()
    shot("pick-member")
    page.get_by_label("Why this member").fill("The id was mistyped")
    page.get_by_role("button", name="Pick Chidi Okafor").click()
    page.get_by_text("How the amounts came about").wait_for()
    assert Claim.objects.get(number=11).status == "paid"
    page.get_by_role("link", name="The family's accumulators").click()
    page.get_by_text("Entries for HLT in 2026").wait_for()
    shot("balances")

    add_fee(world)
    page.get_by_role("link", name="Pended claims", exact=True).click()
    page.get_by_role("link", name="No fee").click()
    page.get_by_role("button", name="Adjudicate all 1 again").click()
    page.get_by_text("Adjudicated 1 claim again: 1 paid.").wait_for()

    load(AMARA_LEAVES)
    page.get_by_role("link", name="Coverage changes").click()
    page.get_by_label("Select claim 2").wait_for()
    shot("coverage-changes")
    page.get_by_role("link", name="Claim 2").click()
    page.get_by_text("It is now HLT").wait_for()
    shot("paid-claim")
    page.locator("#again_note").fill("She had left")
    page.get_by_role("button", name="Reverse and adjudicate again").click()
    page.get_by_text("How it came about").click()
    page.get_by_text("It is denied.").wait_for()
    shot("denied-claim")


def test_the_tax_id_of_a_provider_without_an_npi_is_masked_among_the_priced_lines(world, load_claims, admin_client):
    list_provider(world, npi="")
    load_claims(bill(claim("A", VISIT)).replace(b"*****XX*1234567893", b""), received=RECEIVED)
    assert Claim.objects.values_list("status", "payee").get() == ("paid", "TIN 990000001")
    text = admin_client.get(url_of(Unit.objects.get())).text
    assert "99213" in text and "990000001" not in text
