"""The pages of providers: adding and changing them, their history, and deciding the claims that waited."""

from datetime import date

import pytest

from claims.admin.providers import from_claim
from claims.models import Claim, Fee, Provider, ProviderChange
from engine.access import rights
from engine.admin.pages import url_of
from engine.models import AccessEvent, Company
from tests.claims.adjudication.pending import SCAN, VISIT, outcomes
from tests.claims.billing import RECEIVED, bill, claim
from tests.groups import ready_made
from tests.staff import confirmed, in_group, said, staff

LIST, HISTORY, NEW_NPI = "/admin/claims/provider/", "/admin/claims/providerchange/", "1777777776"
EDITING = ("view_provider", "add_provider", "change_provider", "delete_provider", "view_providerchange")
ROW = {"name": "Quay Clinic", "street": "5 Quay St", "city": "Salem", "state": "ma", "postal_code": "01970"}
ROW["in_network"] = "True"


@pytest.fixture
def clerk(world):
    return staff(*EDITING, of=[world])


@pytest.fixture
def treasurer(world):
    return staff(*EDITING, "change_provider_payee", of=[world])


@pytest.fixture
def examiner(world):
    client = staff(of=[world])
    client.user.groups.add(ready_made("Claims examiner"))
    return client


@pytest.fixture
def hillside(world):
    return Provider.objects.get(npi="1999999984")


def submit(client, url, **typed):
    """Open a form, type into it, and send it."""
    page = client.get(url).context
    shown = {field.name: "" if field.value() is None else field.value() for field in page["form"]}
    last = {"last": page["waiting"]["last"] or 0} if "waiting" in page else {}
    return client.post(url, shown | last | typed, follow=True)


def by_hand():
    return list(ProviderChange.objects.filter(source="hand").order_by("pk"))


@pytest.mark.database
def test_an_added_provider_is_paid_found_and_in_the_history(send, clerk):
    page = submit(clerk, f"{LIST}add/", npi=NEW_NPI, tax_id="99-0000001", percent_of_charges="60%", **ROW).text
    assert "5 Quay St, Salem, MA 01970" in page and clerk.user.username in page and "By hand" in page
    send(claim("A", VISIT, npi=NEW_NPI))
    assert outcomes() == [7500]
    for term in (NEW_NPI, "quay"):
        assert [row.percent_of_charges for row in clerk.get(LIST, {"q": term}).context["cl"].result_list] == ["60"]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"npi": "1777777770"}, "check digit"),
        ({"tax_id": "12"}, "nine digits"),
        ({"state": "Mass"}, "such as MA"),
        ({"in_network": ""}, "required"),
        ({"npi": "1999999984"}, "already has a row"),
    ],
)
def test_a_wrong_row_is_not_added(treasurer, typed, cause):
    assert cause in submit(treasurer, f"{LIST}add/", **{"npi": NEW_NPI, "tax_id": "990000001"} | ROW | typed).text
    assert by_hand() == []


def test_without_the_right_all_but_the_tax_id_and_address_can_change(clerk, hillside):
    submit(clerk, url_of(hillside, "edit"), name="Hilltop", street="9 Side St", tax_id="990000666")
    submit(clerk, url_of(hillside, "dated"), effective="2026-07-01", in_network="False", street="9 Side St")
    rows = Provider.objects.filter(npi=hillside.npi).order_by("pk")
    assert set(rows.values_list("name", "street", "tax_id")) == {("Hilltop", "1 Dock Rd", "990000001")}
    assert [(row.effective, row.in_network) for row in rows] == [(None, True), (date(2026, 7, 1), False)]
    page = clerk.get(url_of(hillside)).text
    assert "Name was Hillside Medical Group, and is Hilltop." in page and "Out of network" in page


@pytest.mark.parametrize("way", ["another tax id", "a dated row", "removing and adding"])
def test_no_other_way_redirects_a_payment_without_the_right(clerk, treasurer, hillside, way):
    typed = ROW | {"npi": hillside.npi, "tax_id": "990000666" if way == "another tax id" else hillside.tax_id}
    if way == "a dated row":
        typed["effective"] = "2026-07-01"
    if way == "removing and adding":
        confirmed(clerk, url_of(hillside, "remove"))
        assert "Removed the row" in clerk.get(HISTORY, {"q": hillside.npi}).text
    for client, added in ((clerk, False), (treasurer, True)):
        assert ("takes the right" in submit(client, f"{LIST}add/", **typed).text) is not added
        assert Provider.objects.filter(city="Salem").exists() is added


def test_removing_a_move_takes_the_right_too(clerk, treasurer, hillside):
    submit(treasurer, url_of(hillside, "dated"), effective="2026-07-01", street="9 Side St")
    moved = Provider.objects.get(street="9 Side St")
    assert "takes the right" in said(confirmed(clerk, url_of(moved, "remove"), follow=True))[0]
    assert Provider.objects.filter(pk=moved.pk).exists()


def test_an_edit_of_a_row_that_has_changed_since_is_refused(clerk, treasurer, hillside):
    seen = treasurer.get(url_of(hillside, "edit")).context["form"]["version"].value()
    submit(clerk, url_of(hillside, "edit"), in_network="False")
    response = submit(treasurer, url_of(hillside, "edit"), in_network="True", version=seen)
    assert "changed meanwhile" in said(response)[0]
    assert len(by_hand()) == 1


def test_a_tax_id_is_masked_everywhere_until_it_is_revealed(world, treasurer, hillside):
    submit(treasurer, url_of(hillside, "edit"), tax_id="123450666")
    [change] = by_hand()
    pages = [url_of(hillside, view) for view in ("change", "edit", "dated", "remove")]
    for url in (LIST, HISTORY, url_of(change), *pages):
        text = treasurer.get(url).text
        assert "••••••0666" in text and "123450666" not in text and "990000001" not in text, url
    assert treasurer.get(LIST, {"tax_id__startswith": "1"}).status_code == 400
    assert treasurer.post(url_of(hillside, "reveal")).status_code == 403
    rights.grant(rights.REVEAL, treasurer.user, world, world, "tester")
    for each in (hillside, change):
        assert "Tax id was 990000001, and is 123450666." in treasurer.post(url_of(each, "reveal")).text
    assert AccessEvent.objects.filter(action="reveal").count() == 2


def test_a_reader_changes_nothing(send, world, hillside):
    [pended] = send(claim("A", VISIT, npi=NEW_NPI))
    reader = staff("view_provider", "view_claim", of=[world])
    urls = [url_of(hillside, view) for view in ("edit", "dated", "remove", "decide")]
    assert {reader.post(url).status_code for url in (*urls, f"{LIST}add/", url_of(pended, "provider"))} == {403}
    stranger = staff("*", of=[Company.objects.create(name="Other")])
    assert {stranger.post(url).status_code for url in (*urls, url_of(pended, "provider"))} == {404}


@pytest.mark.database
def test_one_page_adds_a_claims_provider_and_decides_its_claims_in_order(send, examiner):
    first, second, _ = send(
        *(claim(name, line, npi=NEW_NPI) for name, line in zip("ABC", (VISIT, SCAN, VISIT), strict=True))
    )
    send(claim("D", VISIT, npi=NEW_NPI, patient="CHIDI"), swaps={"990000001": "990000666"})
    assert url_of(second, "provider") in examiner.get(url_of(second)).text
    page = examiner.get(url_of(second, "provider")).text
    assert "decide 3 claims, charged 1,200.00" in page and "1 DOCK RD" in page and "990000001" not in page
    assert "required" in submit(examiner, url_of(second, "provider")).text
    response = submit(examiner, url_of(second, "provider"), in_network="True", name="Harbor West", tax_id="990000666")
    assert said(response)[1].startswith("Adjudicated 3 claims: 2 paid, 1 denied.")
    assert [outcomes()[place] for place in (0, 2, 3)] == [7500, "denied", "unknown_provider"]
    assert Provider.objects.values_list("name", "tax_id").get(npi=NEW_NPI) == ("Harbor West", "990000001")
    assert "listed by now" in said(examiner.get(url_of(first, "provider"), follow=True))[0]


def test_a_misspelled_contract_adds_no_provider_and_pays_no_waiting_claim(send, examiner, world):
    Fee.objects.create(company=world, code="99213", effective="2026-01-01", amount=8000, contract="QUAY")
    [pended] = send(claim("A", VISIT, npi=NEW_NPI))
    page = submit(examiner, url_of(pended, "provider"), in_network="True", contract="Quai")
    assert ("No fee has this contract" in page.text, outcomes()) == (True, ["unknown_provider"])
    submit(examiner, url_of(pended, "provider"), in_network="True", contract="Quay")
    assert outcomes() == [5500]


@pytest.mark.database
def test_claims_that_the_page_did_not_count_are_decided_from_the_providers_page(send, examiner, monkeypatch):
    monkeypatch.setattr(from_claim, "MOST_AT_ONCE", 1)
    first, second = send(claim("A", VISIT, npi=NEW_NPI), claim("B", VISIT, npi=NEW_NPI, patient="CHIDI"))
    submit(examiner, url_of(first, "provider"), in_network="True")
    assert outcomes() == [7500, "unknown_provider"]
    provider = Provider.objects.get(npi=NEW_NPI)
    assert "Decide 1 claim, charged 150.00" in examiner.get(url_of(provider)).text
    examiner.post(url_of(provider, "decide"), {"last": first.number})
    assert outcomes() == [7500, "unknown_provider"]
    examiner.post(url_of(provider, "decide"), {"last": second.number})
    assert outcomes() == [7500, 7500]


@pytest.mark.parametrize(
    ("swaps", "cause"), [({"990000001": "990000666"}, "takes the right"), ({"1234567893": "1234567890"}, "check digit")]
)
def test_an_examiner_adds_neither_another_tax_id_nor_a_mistyped_npi(send, examiner, swaps, cause):
    [pended] = send(claim("A", VISIT), swaps=swaps)
    assert cause in examiner.post(url_of(pended, "provider"), ROW | {"last": 1}, follow=True).text
    assert (by_hand(), Claim.objects.get().status) == ([], "pended")


def test_a_provider_with_no_npi_is_added_by_its_tax_id(load_claims, examiner):
    load_claims(bill(claim("A", VISIT)).replace(b"*****XX*1234567893", b""), received=RECEIVED)
    submit(examiner, url_of(Claim.objects.get(), "provider"), in_network="True")
    assert outcomes() == [7500]
    assert "990000001" not in examiner.get(url_of(Provider.objects.get(npi=""))).text


@pytest.mark.browser
def test_staff_add_a_provider_from_its_claim_and_take_it_out_of_the_network(page, sign_in, shot, world, send):
    first, _ = send(claim("A", VISIT, npi=NEW_NPI), claim("B", SCAN, npi=NEW_NPI))
    sign_in(in_group("Claims examiner", of=[world]).user)
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(url_of(first))
    page.get_by_role("link", name="Add the provider").click()
    page.get_by_label("Network").select_option("In network")
    shot("provider-from-claim")
    page.get_by_role("button", name="decide 2 claims").click()
    page.get_by_text("Adjudicated 2 claims: 2 paid.").wait_for()
    sign_in(in_group("Configurer", of=[world]).user)
    page.goto(url_of(Provider.objects.get(npi=NEW_NPI), "dated"))
    page.get_by_label("Network").select_option("Out of network")
    page.get_by_label("Effective").fill("2026-07-01")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("All its rows").wait_for()
    shot("provider")
    for name, url in (("providers", LIST), ("provider-changes", HISTORY)):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        shot(name)


def test_a_claims_page_masks_a_tax_id_that_is_an_ssn(send, examiner):
    [paid] = send(claim("A", VISIT), swaps={"REF*EI": "REF*SY"})
    assert "990000001" not in examiner.get(url_of(paid)).text
