"""A day of finance, in the admin alone."""

import csv
import io
import re
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from claims.models import Claim, Decision, PaymentRun, PooledGroup, Provider, Remittance
from claims.services.adjudication import examining
from claims.services.remittance import remitting
from engine.access import rights
from engine.admin.pages import url_of
from engine.files.storage import open_stored
from engine.models import AccessEvent, Company, Run
from engine.nodes import work
from intake.models import GroupCustomer
from tests.claims.billing import claim
from tests.groups import ready_made
from tests.staff import confirmed, said, say_yes, staff

RUNS, OTHER_NPI = "/admin/claims/paymentrun/", "1999999984"
SET_UP = f"{RUNS}set_up/"


def visit(name, day=10, **more):
    """The plan pays 75.00 of it."""
    return claim(name, ("99213", "150.00", f"202603{day}"), **more)


def member_of(name, company):
    client = staff(of=[company], rights=(rights.ACCESS, rights.REVEAL))
    client.user.groups.add(ready_made(name))
    return client


@pytest.fixture
def finance(world):
    return member_of("Finance", world)


@pytest.fixture
def prepare(world, finance):
    def prepare(**form):
        page = finance.post(f"{RUNS}prepare/{world.pk}/", form, follow=True)
        return page.context["original"]

    return prepare


@pytest.fixture
def pay(finance, prepare):
    def pay():
        finance.post(url_of(payment_run := prepare(), "approve"))
        work.drain()
        return payment_run

    return pay


def register(client, payment_run):
    return list(csv.DictReader(io.StringIO(client.get(url_of(payment_run, "register")).content.decode("utf-8-sig"))))


def unzipped(response):
    archive = ZipFile(io.BytesIO(b"".join(response.streaming_content)))
    return {name: archive.read(name) for name in archive.namelist()}


def tiles(client):
    return {tile.label: tile.url for tile in client.get("/admin/").context["tiles"]}


def test_finance_previews_approves_and_traces_a_payment(send, finance, prepare):
    first, _ = send(visit("A"), visit("B", 11))
    payment_run = prepare()
    assert str(payment_run) in finance.get(tiles(finance)["Payment runs to approve"]).text
    page = finance.get(url_of(payment_run))
    assert [(each["decisions"], each["paid"]) for each in page.context["groups"]] == [(2, "150.00")]
    behind = f"{url_of(payment_run, 'claims')}?payment={payment_run.payments.get().pk}"
    assert behind in page.text
    assert url_of(first) in finance.get(behind).text
    approve = url_of(payment_run, "approve")
    assert "Approve and pay 150.00" in finance.get(approve).text
    assert not Decision.objects.filter(payment_approved=True).exists()
    page = finance.post(approve, follow=True)
    assert (approve in page.text, "data-refreshes" in page.text) == (False, True)
    assert "Prepare a payment run" not in finance.get(RUNS).text
    assert "Payment runs to approve" not in tiles(finance)
    [repeat] = finance.post(approve, follow=True).context["messages"]
    assert ("approved already" in repeat.message, repeat.level_tag) == (True, "info")
    work.drain()
    remittance = Remittance.objects.get()
    assert url_of(remittance) in finance.get(url_of(payment_run)).text
    assert url_of(first) in finance.get(url_of(remittance)).text
    assert url_of(remittance) in finance.get(f"/admin/claims/remittance/?q={remittance.number}").text
    assert url_of(remittance) in finance.get(f"/admin/claims/remittance/?q={remittance.npi}").text
    assert url_of(remittance) not in finance.get(f"/admin/claims/remittance/?q={remittance.npi[2:6]}").text


def test_an_examiner_prepares_but_cannot_approve_send_or_set_up(world, send, pay):
    send(visit("A"))
    examiner = member_of("Claims examiner", world)
    page = examiner.post(f"{RUNS}prepare/{world.pk}/", follow=True)
    approve = url_of(page.context["original"], "approve")
    assert (approve in page.text, examiner.post(approve).status_code) == (False, 403)
    refused = [
        examiner.post(url_of(pay(), "take")),
        examiner.post(SET_UP, {"company": world.pk, "number": "900"}),
        examiner.post(SET_UP, {"group": GroupCustomer.objects.first().pk, "pool": ""}),
        member_of("Auditor", world).post(f"{RUNS}prepare/{world.pk}/"),
    ]
    assert [each.status_code for each in refused] == [403] * 4


def test_a_run_is_prepared_for_one_group_customer_of_its_own_company(world, send, finance, prepare):
    [paid] = send(visit("A"))
    idle = GroupCustomer.objects.create(company=world, number="idle")
    foreign = GroupCustomer.objects.create(company=Company.objects.create(name="Other"), number="7")
    for group, answer in [(idle.pk, "nothing to pay"), (foreign.pk, "Choose one"), ("x", "Choose one")]:
        assert answer in said(finance.post(f"{RUNS}prepare/{world.pk}/", {"group": group}, follow=True))[0]
    assert prepare(group=paid.member.group_id).group == paid.member.group


def test_a_run_that_has_changed_or_was_discarded_is_not_offered_and_pays_nothing(send, finance, prepare):
    [paid] = send(visit("A"))
    approve = url_of(payment_run := prepare(), "approve")
    examining.deny(paid, "PR-31", "Not ours.", "tester", seen=paid.sequence)
    page = finance.get(url_of(payment_run)).text
    assert ("Claim 1 has been decided again" in page, approve in page) == (True, False)
    page = finance.get(approve).text
    assert ("can no longer be paid" in page, "Approve and pay" in page) == (True, False)
    assert "Nothing was paid" in said(finance.post(approve, follow=True))[0]
    assert approve not in finance.post(url_of(payment_run, "discard"), follow=True).text
    assert "discarded" in said(finance.post(approve, follow=True))[0]
    assert PaymentRun.objects.get().run is None


def test_calling_off_a_run_shows_its_size_and_leaves_its_claims_for_the_next(send, finance, prepare, pay):
    send(visit("A"))
    finance.post(url_of(payment_run := prepare(), "approve"))
    assert list(finance.get(url_of(payment_run, "stop")).context["sizes"].values()) == ["1", "75.00"]
    confirmed(finance, url_of(payment_run, "stop"))
    work.drain()
    assert "1 payment was called off" in finance.get(url_of(payment_run)).text
    assert (register(finance, payment_run), [row["amount"] for row in register(finance, pay())]) == ([], ["75.00"])


@pytest.mark.database
def test_the_register_has_each_check_to_print_and_its_text_stays_text(world, send, finance, prepare):
    denied = send(visit("A"), visit("B", 11, npi=OTHER_NPI))[1]
    examining.deny(denied, "PR-31", "Not ours.", "tester", seen=denied.sequence)
    Provider.objects.update(name='=Smith, "Jones"', postal_code="02110")
    finance.post(SET_UP, {"company": world.pk, "number": "5001"})
    finance.post(url_of(payment_run := prepare(), "approve"), follow=True)
    for name in ("register", "download"):
        assert "ready once" in said(finance.get(url_of(payment_run, name), follow=True))[0]
    work.drain()
    [row], paid = register(finance, payment_run), Remittance.objects.get(paid__gt=0)
    assert Remittance.objects.count() == 2
    assert [row[name] for name in ("payee", "postal_code", "group", "amount")] == [
        *('\'=Smith, "Jones"', "02110", paid.group.number, "75.00")
    ]
    assert int(row["number"]) >= 5001
    assert f"TRN*1*{row['number']}*".encode() in open_stored(paid.stored).read()
    assert AccessEvent.objects.filter(subject=f"Register of {payment_run}").count() == 1


def test_835s_that_are_downloaded_to_send_leave_in_no_other_way(world, send, finance, pay, tmp_path):
    send(visit("A"))
    payment_run, remittance = pay(), Remittance.objects.get()
    finance.get(url_of(payment_run))
    page = confirmed(finance, url_of(payment_run, "take"), follow=True)
    assert (page["Refresh"], url_of(payment_run, "take") in page.text) == (
        f"0; url={url_of(payment_run, 'download')}",
        False,
    )
    assert not finance.get(url_of(payment_run)).has_header("Refresh")
    for _ in range(2):
        files = unzipped(finance.get(url_of(payment_run, "download")))
        assert files == {str(remittance): open_stored(remittance.stored).read()}
    assert f"by {finance.user.username}, to send by hand" in finance.get(url_of(remittance)).text
    assert list(remitting.write_out(world, tmp_path)) == []


def test_a_copy_keeps_no_835_from_being_sent_and_a_sent_one_cannot_be_taken(world, send, finance, pay, tmp_path):
    send(visit("A"))
    payment_run, remittance = pay(), Remittance.objects.get()
    finance.get(url_of(remittance, "download"))
    assert "Only a copy was downloaded" in finance.get(url_of(remittance)).text
    assert list(remitting.write_out(world, tmp_path)) == [remittance]
    page = finance.post(url_of(remittance, "take"), follow=True)
    assert ("Nothing was downloaded" in said(page)[0], page.has_header("Refresh")) == (True, False)
    assert list(unzipped(finance.get(url_of(payment_run, "download")))) == [f"copies/{remittance}"]


def test_835s_are_neither_taken_nor_downloaded_without_the_right_to_reveal(world, send, pay):
    send(visit("A"))
    payment_run, client = pay(), staff("view_paymentrun", "approve_paymentrun", of=[world])
    assert [client.post(url_of(payment_run, name)).status_code for name in ("take", "download")] == [403, 403]
    assert Remittance.objects.get().written_at is None


@pytest.mark.database
def test_a_provider_that_owes_is_named_until_it_has_repaid(send, finance, pay):
    [paid] = send(visit("A"))
    pay()
    send(visit("A", frequency="8", original=paid.number))
    size = finance.get(url_of(pay())).context["size"]
    assert (size["total"], size["paid"], size["carried"]) == ("-75.00", "0.00", "75.00")
    voided = Remittance.objects.latest("pk")
    assert re.search("owes 75.00.*for the same group customer", finance.get(url_of(voided)).text)
    owing = finance.get("/admin/claims/remittance/owing/").text
    assert ("Providers owe 75.00" in owing, url_of(voided) in owing) == (True, True)
    assert "No provider owes" in staff("view_remittance").get("/admin/claims/remittance/owing/").text
    send(visit("B", 11))
    pay()
    assert "takes back the 75.00" in finance.get(url_of(Remittance.objects.latest("pk"))).text
    assert "No provider owes" in finance.get("/admin/claims/remittance/owing/").text


@pytest.mark.database
def test_the_series_never_goes_back_and_the_page_says_who_set_it(world, send, finance, pay):
    send(visit("A"))
    page = finance.post(SET_UP, {"company": world.pk, "number": " 0700 "}, follow=True)
    assert f"by {finance.user.username}" in page.text
    assert register(finance, pay())[0]["number"] == "700"
    for typed, answer in [("700", "Give 701 or more"), ("5", "Give 701 or more"), ("seven", "whole number")]:
        page = finance.post(SET_UP, {"company": world.pk, "number": typed}, follow=True)
        assert answer in said(page)[-1]
    assert [each.new for each in page.context["companies"][0]["starts"]] == ["700"]


def test_the_page_says_who_pooled_a_group_and_who_took_it_out(world, send, finance, pay):
    group, colleague = send(visit("A"))[0].member.group, member_of("Finance", world)
    assert f"by {finance.user.username}" in finance.post(SET_UP, {"group": group.pk, "pool": ""}, follow=True).text
    assert register(finance, pay())[0]["group"] == "Pooled"
    colleague.post(SET_UP, {"group": group.pk})
    staff("*", of=[Company.objects.create(name="Other")]).post(SET_UP, {"group": group.pk, "pool": ""})
    assert f"by {colleague.user.username}" in finance.get(SET_UP).text
    assert not PooledGroup.objects.exists()


def test_finance_writes_the_text_on_appeals_and_an_examiner_cannot(world, send, finance, pay):
    [paid] = send(visit("A"))
    assert f"{SET_UP}#appeals" in finance.get(url_of(pay())).text
    form = {"company": world.pk, "appeals": "Write to us <soon>."}
    assert member_of("Claims examiner", world).post(SET_UP, form).status_code == 403
    assert f"by {finance.user.username}" in finance.post(SET_UP, form, follow=True).text
    assert "<p>Write to us &lt;soon&gt;.</p>" in finance.get(url_of(paid, "explanation")).text


@pytest.mark.database
def test_money_that_waits_for_an_unlisted_provider_is_on_the_dashboard(send, finance, prepare):
    send(visit("A"))
    Provider.objects.all().delete()
    assert "1 decision was left out" in finance.get(url_of(prepare())).text
    assert url_of(Claim.objects.get()) in finance.get(tiles(finance)["Unlisted providers that wait for money"]).text


@pytest.mark.browser
def test_a_day_of_finance_in_the_browser(page, sign_in, shot, send, finance, pay):
    [paid] = send(visit("A"))
    pay()
    send(visit("A", frequency="8", original=paid.number), visit("B", 11, npi=OTHER_NPI))
    sign_in(finance.user)
    page.set_viewport_size({"width": 1280, "height": 700})
    page.goto(RUNS)
    shot("payment-runs")
    page.get_by_role("button", name="Prepare a payment run").click()
    page.get_by_role("link", name="Approve…").click()
    shot("payment-run-approve")
    page.get_by_role("button", name="Approve and pay 75.00").click()
    expect(page.get_by_text("Making payments")).to_be_visible()
    work.drain()
    page.get_by_role("button", name="Download the 835s to send").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download to send").click()
    assert len(ZipFile(download.value.path()).namelist()) == 2
    expect(page.get_by_text("2 of the 835s were downloaded")).to_be_visible()
    shot("payment-run")
    page.get_by_role("link", name=f"Payment {Remittance.objects.get(paid=0).number}", exact=True).click()
    shot("remittance")
    page.get_by_role("link", name=str(paid), exact=True).click()
    expect(page).to_have_url(re.compile(url_of(paid)))
    page.goto(SET_UP)
    page.get_by_role("button", name="Pool", exact=True).first.click()
    expect(page.get_by_role("button", name="Keep apart")).to_be_visible()
    shot("payment-set-up")


@pytest.mark.database
def test_retrying_stalled_payments_asks_first_with_their_number_and_total(send, finance, prepare):
    send(visit("A"))
    finance.post(url_of(payment_run := prepare(), "approve"))
    payment_run.refresh_from_db()
    Run.objects.filter(pk=payment_run.run_id).update(status=Run.Status.STALLED)
    asking = finance.post(url_of(payment_run, "retry"))
    assert asking.context["sizes"] == {"Payments still to be made": "1", "Their total": "75.00"}
    assert Run.objects.get(pk=payment_run.run_id).status == Run.Status.STALLED
    say_yes(finance, asking)
    work.drain()
    assert Remittance.objects.count() == 1


@pytest.mark.database
def test_the_list_of_runs_is_filtered_in_the_words_of_its_badges(send, finance, prepare):
    def found_under():
        offered = finance.get(RUNS).context["cl"].filter_specs[0].lookup_choices
        return [label for status, label in offered if finance.get(RUNS, {"status": status}).context["cl"].result_list]

    send(visit("A"))
    payment_run = prepare()
    assert found_under() == ["Waits for approval"]
    finance.post(url_of(payment_run, "approve"))
    assert found_under() == ["Making payments"]
    work.drain()
    assert found_under() == ["Paid, or paid in part"]
