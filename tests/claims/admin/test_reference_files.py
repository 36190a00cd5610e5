"""Downloading and uploading the reference tables."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from claims.models import Benefit, Fee, Modifier, Provider, ProviderChange
from claims.rules.reference.providers import as_row
from claims.rules.reference.tables import COLUMNS
from claims.services.reference import providers
from claims.services.reference.stored import stored_values
from claims.services.reference.tables import load_reference
from engine.access import rights
from engine.admin.pages import url_of
from engine.models import AccessEvent, Company, SystemSetting
from tests.builders import EXAMPLES
from tests.groups import ready_made
from tests.staff import in_group, staff

CONTRACTS = EXAMPLES.parent / "claims" / "contracts" / "reference"
PAGE = "/admin/claims/plan/tables/"
TEXT = {table: (CONTRACTS / f"{table}.csv").read_text() for table in COLUMNS}


@pytest.fixture
def client(company):
    load_reference(company, CONTRACTS, "tester")
    return staff("*", of=[company], rights=rights.COMPANY_RIGHTS)


def upload(client, **tables):
    encoded = {table: data.encode() if isinstance(data, str) else data for table, data in tables.items()}
    return client.post(PAGE, {table: SimpleUploadedFile("saved (1)", data) for table, data in encoded.items()})


def confirm(client, preview, page=PAGE):
    return client.post(page, {"previewed": preview.context["previewed"]}, follow=True)


def shown(preview):
    changes = [change for table in preview.context["tables"] for change in table["shown"]]
    return [(change.kind, change.row, change.edit and change.edit.actor) for change in changes]


@pytest.mark.parametrize("file_type", ["csv", "xlsx"])
@pytest.mark.database
def test_a_download_loads_back_unchanged(company, client, file_type):
    Provider.objects.filter(npi="1234567893").update(npi="", name="=Harbor, “Nº 1”", percent_of_charges="0.5")
    Modifier.objects.filter(modifier="80").update(percent="1.5")
    Fee.objects.filter(code="15780").update(contract="-007", amount=99999999999)
    files = {table: client.get(PAGE, {"download": table, "as": file_type}).content for table in COLUMNS}
    preview = upload(client, **files)
    assert (len(preview.context["tables"]), shown(preview)) == (6, [])
    assert "would change nothing" in preview.text
    assert AccessEvent.objects.filter(action="download").count() == 6


def test_nothing_changes_until_the_preview_is_confirmed_and_other_tables_stay(company, client):
    fees = TEXT["fees"].replace("1250.55", "1300").replace(",15780,", ",15781,")
    preview = upload(client, fees=fees)
    assert [kind for kind, *_ in shown(preview)] == ["removed", "changed", "added"]
    assert ("Amount: 1,250.55 → 1,300.00" in preview.text, "Make 3 changes" in preview.text) == (True, True)
    assert Fee.objects.get(code="29881").amount == 125055
    assert "Fees: 11." in confirm(client, preview).text
    assert (Fee.objects.get(code="29881").amount, Benefit.objects.count()) == (130000, 8)
    assert "would change nothing" in confirm(client, preview).text


def test_the_preview_names_the_edits_by_hand_that_it_would_undo(company, client):
    who, fee = client.user.username, {"code": "29881", "effective": "2026-01-01", "amount": "1300"}
    client.post(url_of(Fee.objects.get(code="29881")), fee)
    client.post("/admin/claims/modifier/add/", {"company": company.pk, "modifier": "52", "percent": "50"})
    client.post(url_of(Modifier.objects.get(modifier="80"), "delete"), {"post": "yes"})
    client.post(url_of(SystemSetting.objects.get(company=company, name="PayerId")), {"value": "SH02"})
    harbor = as_row(stored_values("providers", company.pk)[0])
    providers.change(company, harbor, harbor | {"in_network": False}, "ada", may_redirect=False)
    preview = upload(client, **TEXT | {"modifiers": TEXT["modifiers"].replace("150", "175")})
    assert shown(preview) == [
        ("changed", "code 29881, effective 2026-01-01", who),
        ("added", "modifier 80", who),
        ("removed", "modifier 52", who),
        ("changed", "modifier 50", None),
        ("changed", "NPI 1234567893, tax id ending 0001", "ada"),
        ("changed", "setting PayerId", who),
    ]
    assert ("replaces 5 edits made by hand" in preview.text, "990000001" in preview.text) == (True, False)
    confirm(client, preview)
    again = {"fees": TEXT["fees"].replace("1250.55", "1"), "payer": TEXT["payer"].replace("SH01", "SH03")}
    assert [
        edit for *_, edit in shown(upload(client, **again, providers=TEXT["providers"].replace("Harbor", "H")))
    ] == [None] * 3


def test_a_load_that_would_differ_from_its_preview_is_previewed_again(client):
    preview = upload(client, fees=TEXT["fees"].replace("1250.55", "1300"))
    client.post(url_of(Fee.objects.get(code="27447")), {"code": "27447", "effective": "2026-01-01", "amount": "5"})
    again = confirm(client, preview)
    assert ("changed after your preview" in again.text, len(shown(again))) == (True, 2)
    assert Fee.objects.get(code="29881").amount == 125055


def test_an_upload_is_checked_against_the_tables_that_stay(client):
    response = upload(client, plans=TEXT["plans"].replace("DEN,", "VIS,"))
    assert "The stored benefits have a row for plan DEN" in response.text
    assert "Choose a file" in upload(client).text
    assert "saved (1): It has no row of headings" in upload(client, fees=TEXT["payer"]).text


@pytest.mark.parametrize(("old", "new"), [("Harbor Clinic,1 Dock Rd", "Harbor Clinic,9 Elm St"), ("93,99", "93,98")])
def test_an_upload_that_redirects_a_provider_takes_that_right(company, client, old, new):
    clerk = staff(*(f"{action}_provider" for action in ("view", "add", "change", "delete")), of=[company])
    before, moved = stored_values("providers", company.pk), TEXT["providers"].replace(old, new)
    preview = upload(clerk, providers=moved)
    assert "you cannot load these files" in preview.text
    assert providers.NEEDS_THE_RIGHT in confirm(clerk, preview).text
    assert stored_values("providers", company.pk) == before
    confirm(clerk, upload(clerk, providers=TEXT["providers"].replace("HILL,60", "HILL,65")))
    last = ProviderChange.objects.latest("pk")
    assert (last.source, last.actor, last.after["percent_of_charges"]) == ("load", clerk.user.username, "65")
    assert "Providers: 4." in confirm(client, upload(client, providers=moved)).text


def test_each_table_takes_its_own_rights_in_its_own_company(company, client):
    other, fees = Company.objects.create(name="Other"), TEXT["fees"].replace("1250.55", "1300")
    reader = staff("view_fee", "view_provider", of=[company])
    answers = [
        reader.get(PAGE, {"download": table, "as": "csv"}).status_code for table in ("fees", "plans", "providers")
    ]
    assert answers == [200, 403, 403]
    assert upload(reader, fees=fees).context.get("previewed") is None
    assert client.get(PAGE, {"company": other.pk, "download": "fees", "as": "csv"}).status_code == 404
    preview = upload(client, fees=fees)
    rights.grant(rights.ACCESS, client.user, other, other, "tester")
    assert "has expired" in confirm(client, preview, f"{PAGE}?company={other.pk}").text
    assert "has expired" in confirm(reader, preview).text
    assert not Fee.objects.filter(amount=130000).exists()


def test_a_configurer_may_upload_every_table(company):
    configurer = staff(of=[company])
    configurer.user.groups.add(ready_made("Configurer"))
    assert list(configurer.get(PAGE).context["form"].fields) == list(COLUMNS)


@pytest.mark.browser
def test_tables_are_uploaded_in_a_browser(page, sign_in, shot, company):
    load_reference(company, CONTRACTS.parent.parent / "reference", "tester")
    sign_in(in_group("Configurer", of=[company]).user)
    page.goto("/admin/claims/fee/")
    page.get_by_role("link", name="Upload or download").click()
    shot("reference-tables")
    for table in COLUMNS:
        page.get_by_label(table.capitalize()).set_input_files(CONTRACTS / f"{table}.csv")
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("Plans, from plans.csv").wait_for()
    shot("reference-preview")
    page.get_by_role("button", name="Make").click()
    page.get_by_text("Loaded the reference data").wait_for()
    page.set_viewport_size({"width": 1280, "height": 900})
    for model in ("plan", "benefit", "fee"):
        page.goto(f"/admin/claims/{model}/")
        shot(f"reference-{model}s")
        assert page.locator(".results").evaluate("list => list.scrollWidth <= list.clientWidth"), model
    assert Modifier.objects.count() == 3


@pytest.mark.parametrize("model", ["plan", "benefit", "fee", "modifier", "provider"])
def test_each_list_leads_to_the_page(client, model):
    assert f'href="{PAGE}"' in client.get(f"/admin/claims/{model}/").text


@pytest.mark.parametrize("file_type", ["csv", "xlsx"])
@pytest.mark.database
def test_the_downloads_of_empty_tables_load_back(company, file_type):
    client = staff("*", of=[company], rights=rights.COMPANY_RIGHTS)
    files = {table: client.get(PAGE, {"download": table, "as": file_type}).content for table in COLUMNS}
    page = upload(client, **files).text
    assert ("would change nothing" in page, "still no fees" in page) == (True, True)


def test_a_contract_with_no_fees_and_no_percent_stays_on_the_dashboard_until_it_is_put_right(company, client):
    def listed():
        rows = client.get("/admin/claims/provider/?fees=none").context["cl"].result_list
        needs = "Providers whose contract has no fees" in client.get("/admin/").text
        return [row.npi for row in rows], needs

    assert listed() == ([], False)
    Fee.objects.create(
        company=Company.objects.create(name="Other"), code="99213", effective="2026-01-01", amount=1, contract="HIL"
    )
    Provider.objects.filter(effective=None).exclude(npi="1888888884").update(contract="HIL")
    assert listed() == (["1234567893"], True)
    Provider.objects.filter(contract="HIL").update(contract="HILL")
    assert listed() == ([], False)
