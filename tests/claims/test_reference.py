import shutil
from datetime import date

import pytest

from claims.models import Benefit, Fee, Plan
from claims.services.reference.reading import payer_as_set
from claims.services.reference.tables import load_reference
from engine.admin.pages import url_of
from engine.errors import Refused
from engine.models import AccessEvent, Company
from engine.runs import guards
from intake.models import GroupCustomer
from tests.builders import EXAMPLES
from tests.claims.billing import claim
from tests.formats.tables.saving import workbook
from tests.staff import staff

EXAMPLE = EXAMPLES.parent / "claims" / "reference"
PLANS = "plan,deductible,family_deductible,out_of_pocket_max,filing_days,group,effective\n"
BENEFITS = "plan,code_from,code_to,copay,coinsurance_percent,deductible_applies\n"
FEES = "code,effective,amount\n"
PROVIDERS = (
    "npi,tax_id,name,street,city,state,postal_code,in_network\n1234567893,990000001,Harbor,1 Rd,Boston,MA,02110,"
)
TABLES = {"plans": f"{PLANS}HLT,1,1,1,90,,", "benefits": f"{BENEFITS}HLT,A,B,0,0,no", "providers": f"{PROVIDERS}yes"}
TABLES["fees"] = f"{FEES}99213,2026-01-01,1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "reference")


@pytest.fixture
def reload(company, folder):
    def reload(**tables):
        for name, content in tables.items():
            (folder / f"{name}.csv").unlink(missing_ok=True)
            if isinstance(content, str):
                (folder / f"{name}.csv").write_text(content, encoding="utf-8")
            else:
                (folder / f"{name.upper()}.XLSX").write_bytes(workbook(Sheet=content))
        return load_reference(company, folder, "tester")

    return reload


def stored(model, *fields):
    return list(model.objects.order_by("pk").values_list(*fields))


def version(company):
    return guards.version(f"reference of company {company.pk}")


def test_the_command_loads_the_example_and_logs_it(sluice):
    result = sluice("claims", "reference", EXAMPLE, "--company", "New")
    assert (result.status, "Plans: 3. Benefits: 8. Fees: 11." in result.err) == (0, True)
    assert stored(Plan, "code", "deductible", "effective")[0] == ("HLT", 50000, None)
    assert stored(Benefit, "position", "copay", "deductible_applies")[1:3] == [(2, 2500, False), (3, 0, True)]
    assert Fee.objects.get(code="29881").amount == 125055
    assert "Fees: 11" in AccessEvent.objects.get(company__name="New").subject


def test_a_refusal_lists_the_mistakes_of_all_files_and_creates_no_company(sluice, folder):
    (folder / "plans.csv").unlink()
    (folder / "fees.csv").write_text(f"{FEES}99213,soon,-5\n")
    result = sluice("claims", "reference", folder, "--company", "New")
    assert (result.status, Company.objects.count()) == (1, 0)
    assert result.err.splitlines() == [
        f"{folder} has no table of plans. Add plans.csv (or .tsv, .txt, .xlsx, .xls).",
        'fees.csv, row 2, "effective": "soon" is not a date. Use a form such as 1984-02-28.',
        'fees.csv, row 2, "amount": "-5" is negative. Write 0 or more.',
        "Nothing was loaded.",
    ]


def test_a_load_replaces_only_its_companys_tables_under_the_guard(company, reload):
    load_reference(Company.objects.create(name="Other"), EXAMPLE, "tester")
    reload()
    assert reload(fees=f"{FEES}99213,2026-01-01,1\n99213,1/1/2026,$1.00\n")["fees"] == 1
    assert (Fee.objects.count(), Plan.objects.count(), version(company)) == (12, 6, 2)


def test_values_are_read_as_people_type_them(reload):
    reload(
        benefits=f"{BENEFITS}hlt,d0100,d9999, $-  ,12.5 %,Y\nHLT,100,69990.0,5,0.5%,FALSE\nHLT,0100,999,0,100,0\n",
        fees="Code;Effective Date;Fee\nd0120;01.07.2026;1.250,55 €\n99213.0;31.01.2026;$1,250\n1402;1 Jul 2026;7,5\n",
    )
    assert stored(Benefit, "plan", "code_from", "code_to", "copay", "coinsurance_percent", "deductible_applies") == [
        ("HLT", "D0100", "D9999", 0, "12.5", True),
        ("HLT", "00100", "69990", 500, "0.5", False),
        ("HLT", "0100", "0999", 0, "100", False),
    ]
    assert stored(Fee, "code", "effective", "amount") == [
        ("D0120", date(2026, 7, 1), 125055),
        ("99213", date(2026, 1, 31), 125000),
        ("01402", date(2026, 7, 1), 750),
    ]


@pytest.mark.parametrize(("cells", "percents"), [((0.07, 1, 0), ("7", "100", "0")), ((7, 12.5, 0), ("7", "12.5", "0"))])
def test_a_workbooks_percentages_may_be_percent_cells(reload, cells, percents):
    rows = [["HLT", 10000 + place, 69990, 19.99, cell, True] for place, cell in enumerate(cells)]
    reload(benefits=[BENEFITS.strip().split(","), *rows])
    assert stored(Benefit, "coinsurance_percent", "copay") == [(each, 1999) for each in percents]


def test_a_closing_total_is_left_out_but_not_a_plan_of_that_name(reload):
    plans = f"{PLANS}HLT,1,1,1,90\nHDP,1,1,1,90\nDEN,1,1,1,90,2012,7/13/2026\n"
    assert reload(plans=f"{plans}Total,3,3,3,270\n")["plans"] == 3
    assert reload(plans=f"{plans}Total,3,3,3,90\n")["plans"] == 4
    assert stored(Plan, "group", "effective")[2] == ("2012", date(2026, 7, 13))


@pytest.mark.parametrize(
    ("table", "content", "cause"),
    [
        ("fees", FEES, "fees.csv has no rows"),
        ("fees", f"{FEES}99213,2026-01-01,1,250.55", "row 2: it has more values than there are headings"),
        ("fees", f"{FEES}99213,2026-01-01,1.250", "ambiguous"),
        ("fees", f"{FEES}99213,01/01/2026,1\n99213,07/01/2026,2", 'row 3, "effective": "07/01/2026" is ambiguous'),
        ("fees", f"{FEES}A,13/01/2026,1\nB,01/13/2026,2\nC,07/01/2026,2", "row 4.*ambiguous"),
        ("fees", f"{FEES}99213,46023,1", "number for a day"),
        ("fees", f"{FEES}450,2026-01-01,1", "lost its leading zeros.*0450.*00450"),
        ("fees", f"{FEES}D1,2026-01-01,1\nd1,2026-01-01,2", 'row 3, "amount": "2" differs from row 2'),
        ("benefits", f"{BENEFITS}HLT,450,459,0,0,no", "lost its leading zeros"),
        ("benefits", f"{BENEFITS}HLT,99499,99202,0,0,no", "comes after 99202"),
        ("benefits", f"{BENEFITS}VIS,A,B,0,0,no", '"VIS" is not among the plans'),
        ("benefits", f"{BENEFITS}HLT,A,B,0,101,no", "above 100%"),
        ("benefits", f"{BENEFITS}HLT,A,B,0,0.2,no", "could mean 20% or 0.2%"),
        ("benefits", f"{BENEFITS}HLT,A,B,0,20", '"deductible_applies": the value is missing'),
        ("benefits", [BENEFITS.strip().split(","), ["HLT", "A", "B", 0, 1, "no"]], "could mean 100% or 1%"),
        ("fees", f"{FEES}99213,,1", '"effective": the value is missing'),
        ("modifiers", "modifier,percent\n25,100\n50,150", 'row 3, "percent": "150" cannot be applied'),
        ("modifiers", "modifier,percent\n26,100", "cannot be applied"),
        ("exclusions", "code\n99213", "exclusions.csv is not a table that Sluice reads"),
        ("payer", "setting,value\nCpuSharePercent,1", "is not among the payer's settings"),
        ("payer", "setting,value\nPayerPostalCode,2110", "5 or 9 digits, with any leading zeros"),
        ("payer", "setting,value\nPayerId,AA\npayerid,BB", "differs from row 2"),
        ("plans", f"{PLANS}HLT,1,1,1,90,42", "leading zeros of the group 0042"),
        ("plans", f"{PLANS}HLT,1,1,1,90\nhlt,1,1,1,90,7", "is written HLT in another row"),
    ],
)
def test_a_mistake_is_refused_with_its_cause_and_changes_nothing(company, reload, table, content, cause):
    GroupCustomer.objects.create(company=company, number="0042")
    reload()
    before = [stored(model) for model in (Plan, Benefit, Fee)]
    with pytest.raises(Refused, match=cause):
        reload(**{table: content})
    assert [stored(model) for model in (Plan, Benefit, Fee)] == before


def with_column(table, heading, value):
    headings, row = TABLES[table].splitlines()
    return {"benefits": TABLES["benefits"], table: f"{headings},{heading}\n{row},{value}\n"}


@pytest.mark.parametrize(
    ("table", "heading", "default", "other"),
    [
        ("plans", "Network", "IN", "out"),
        ("plans", "family_out_of_pocket_max", "", "4000"),
        ("plans", "annual_max", "", "0"),
        ("plans", "year_start_month", "1", "7"),
        ("benefits", "network", "in", "out"),
        ("benefits", "modifier", "", "33"),
        ("benefits", "covered", "Y", "no"),
        ("benefits", "visits_per_year", "", "2"),
        ("fees", "contract", "", "HARBOR"),
        ("fees", "modifier", "", "26"),
        ("fees", "base_units", "", "4"),
        ("fees", "max_units", "10", "2"),
        ("providers", "contract", "", "HARBOR"),
        ("providers", "percent_of_charges", "", "60"),
    ],
)
def test_a_column_that_pricing_does_not_apply_may_hold_only_its_default(reload, table, heading, default, other):
    assert reload(**with_column(table, heading, default))["benefits"] == 1
    with pytest.raises(Refused, match=f'{table}.csv, row 2, "{heading}": "{other}" cannot be applied'):
        reload(**with_column(table, heading, other))


@pytest.mark.parametrize("heading", ["Description", "procedure_name", "NOTES", "CodeDescription"])
def test_a_column_for_people_is_harmless(reload, heading):
    assert reload(**with_column("fees", heading, "Office visit"))["fees"] == 1


@pytest.mark.parametrize("heading", ["End date", "Not eligible", "Contract name"])
def test_any_other_column_refuses_the_load(reload, heading):
    with pytest.raises(Refused, match=f'the column "{heading}" is unknown'):
        reload(**with_column("fees", heading, "X"))


def test_an_optional_table_in_a_format_that_is_not_read_refuses_the_load(reload, folder):
    (folder / "README.txt").write_text("From the actuary")
    assert reload(modifiers="modifier,percent\nlt,100%")["fees"] == 11
    (folder / "modifiers.csv").rename(folder / "modifiers.ods")
    with pytest.raises(Refused, match=r"modifiers\.ods is not read"):
        reload()


def test_the_payer_is_loaded_as_typed_and_stays_when_its_table_is_missing(company, reload, folder):
    reload()
    reload(payer="Setting;Value\npayer phone;(617) 555-0111\nPAYERSTATE;nh\n")
    (folder / "payer.csv").unlink()
    reload()
    payer = payer_as_set(company.pk)
    assert (payer.phone, payer.state, payer.id) == ("6175550111", "NH", "SH01")


def test_an_empty_out_of_pocket_maximum_is_no_limit(send, company, reload):
    reload(plans=f"{PLANS}HLT,500,1000,,180", benefits=f"{BENEFITS}HLT,10004,69990,0,50,yes")
    [knee] = send(claim("A", ("27447", "9000", "20260310")))
    plan, client = Plan.objects.get(), staff("*", of=[company])
    assert knee.paid == 425000
    assert "50% of the remaining 8,500.00, which is 4,250.00.<" in client.get(url_of(knee)).text
    assert "No limit" in client.get("/admin/claims/plan/").text
    form = {"code": "HLT", "deductible": 1, "family_deductible": 1, "out_of_pocket_max": "", "filing_days": 1}
    client.post(url_of(plan), form)
    assert stored(Plan, "deductible", "out_of_pocket_max") == [(100, None)]


@pytest.mark.parametrize(
    ("rows", "paid"),
    [
        (["HLT,99202,99499,25,0,no,,", "HLT,99213,99213,10,0,no,,", "HLT,99211,99215,5,0,no,,"], 9000),
        (["HLT,99202,99214,25,0,no,,", "HLT,99213,99499,10,0,no,,"], 7500),
        (["HLT,99213,99213,10,0,no,,", "HLT,99202,99499,25,0,no,2012,"], 7500),
        (["HLT,99213,99213,10,0,no,,2026-04-01", "HLT,99202,99499,25,0,no,,"], 7500),
    ],
)
def test_a_range_inside_another_of_its_group_and_date_comes_first(send, reload, rows, paid):
    reload(benefits="\n".join([f"{BENEFITS.strip()},group,effective", *rows]))
    assert send(claim("A", ("99213", "150.00", "20260310")))[0].paid == paid


def test_the_admin_shows_and_takes_dollars(company, reload):
    reload()
    fee, client = Fee.objects.get(code="29881"), staff("*", of=[company])
    assert 'value="1250.55"' in client.get(url_of(fee)).text
    client.post(url_of(fee), {"code": "29881", "effective": "2026-01-01", "amount": "$1,300"})
    assert (Fee.objects.get(pk=fee.pk).amount, version(company)) == (130000, 2)
    assert "Changed Amount." in client.get(url_of(fee, "history")).text
    text = staff("view_fee", of=[company]).get(url_of(fee)).text
    assert ("$1300.00" in text, "130000" in text) == (True, False)


def test_the_admin_checks_as_a_load_does(company, reload):
    reload()
    client = staff("*", of=[company])

    def add(**changes):
        row = {"plan": "den", "code_from": "d0100", "code_to": "d0999", "copay": "5", "coinsurance_percent": "10%"}
        return client.post("/admin/claims/benefit/add/", {"company": company.pk, **row, **changes}).text

    assert "is negative" in add(copay="-1")
    assert "is above 100%" in add(coinsurance_percent="120")
    assert "is not among the plans" in add(plan="VIS")
    assert "comes after" in add(code_from="E0100")
    assert "Another row has the same" in add(code_to="D9999")
    add()
    assert stored(Benefit, "plan", "code_to", "copay", "position")[8:] == [("DEN", "D0999", 500, 9)]
    twin = {"company": company.pk, "code": "29881", "effective": "1 Jan 2026", "amount": "1"}
    assert "Another row has the same" in client.post("/admin/claims/fee/add/", twin).text


def test_a_plan_stays_while_benefits_name_it(company, reload):
    reload()
    plan, client = Plan.objects.get(code="DEN"), staff("*", of=[company])
    form = {"code": "DNT", "deductible": 1, "family_deductible": 1, "out_of_pocket_max": 1, "filing_days": 1}
    assert "cannot change while benefits name DEN" in client.post(url_of(plan), form).text
    assert "The benefits of DEN" in client.post(url_of(plan, "delete"), {"post": "yes"}).text
    before, benefit = version(company), Benefit.objects.get(plan="DEN")
    client.post("/admin/claims/benefit/", {"action": "delete_selected", "_selected_action": benefit.pk, "post": "yes"})
    client.post(url_of(plan, "delete"), {"post": "yes"})
    assert (stored(Plan, "code"), version(company)) == ([("HLT",), ("HDP",)], before + 2)


@pytest.mark.browser
def test_a_benefit_is_edited_in_a_browser(page, sign_in, shot, reload, admin_user):
    reload()
    sign_in(admin_user)
    page.goto("/admin/claims/benefit/")
    shot("benefits")
    page.get_by_role("link", name="DEN", exact=True).click()
    page.get_by_label("Copay").fill("-12.50")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("The value is negative").wait_for()
    shot("benefit")
    page.get_by_label("Copay").fill("12.50")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("$12.50").wait_for()
    assert Benefit.objects.get(plan="DEN").copay == 1250
