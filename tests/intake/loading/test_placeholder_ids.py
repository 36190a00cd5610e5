import pytest

from tests.builders import errors, members, outcomes, tax_id

HEADINGS = "SSN,Subscriber ID,Relationship,First Name,Last Name,Date of Birth,Plan,Coverage Start\n"


def test_a_tables_rows_with_one_placeholder_stay_apart(load, profile):
    rows = [f"{tax_id(1)},{tax_id(1)},Self,Ilse,Varga,1981-04-22,HLT,2026-01-01\n"]
    rows += [f"999999999,{tax_id(1)},Child,{name},Varga,2014-02-19,HLT,2026-01-01\n" for name in ("Pim", "Wren")]
    file = load((HEADINGS + "".join(rows)).encode(), profile=profile)
    assert (outcomes(file), errors(file), len(members())) == (["added"] * 3, [], 3)


@pytest.mark.parametrize("text", ["N/A", "0", "Pending"])
def test_a_placeholder_need_not_have_the_form_of_an_id(load, profile, text):
    rows = [f"{tax_id(1)},{tax_id(1)},Self,Ilse,Varga,1981-04-22,HLT,2026-01-01\n"]
    rows += [f"{text},{tax_id(1)},Child,{name},Varga,2014-02-19,HLT,2026-01-01\n" for name in ("Pim", "Wren")]
    assert outcomes(load((HEADINGS + "".join(rows)).encode(), profile=profile)) == ["added"] * 3
    assert [each["data"]["Person"].get("TaxId") for each in members()].count(None) == 2
