import pytest

from claims.rules.x12.fields import read_fields
from claims.rules.x12.values import Block
from tests.claims.files import EXAMPLES, checked
from tests.claims.rich_files import RICH

DELIMITERS = ["*", "^", ":", "~"]


def fields_of(claim_type, data):
    return [read_fields(claim_type, claim.blocks, DELIMITERS) for claim in checked(data).claims]


def has(fields, **expected):
    assert {name: getattr(fields, name) for name in expected} == expected


def test_a_professional_claim_gives_its_own_values_and_not_another_payers():
    first, second, _ = fields_of("professional", RICH["professional"])
    has(first, relationship="18", group="2012", responsibility="S", facility="11", frequency="7")
    has(first, original_claim="1001", diagnoses=["R69", "I10"], patient=first.subscriber)
    has(first.provider, id="1234567893", tax_id="990000001", street="1 DOCK RD", is_person=False)
    has(first.subscriber, id="900110001", first="AMARA", birth_date="1980-02-29", city="BOSTON", tax_id="")
    has(first.lines[0], code="99213", modifiers=["25", "59"], date="2026-03-10", date_to="2026-03-11", control="L1")
    has(first.lines[1], units="2.5", charged=10075, date_to="")
    has(second, relationship="19", original_claim="")
    has(second.subscriber, first="MEI", birth_date="")
    has(second.patient, first="BO", gender="M", birth_date="2015-06-30", state="TX")


def test_an_institutional_claim_has_a_statement_period_and_revenue_codes():
    first, _ = fields_of("institutional", RICH["institutional"])
    has(first, statement_from="2026-07-01", statement_to="2026-07-03", original_claim="")
    has(first.lines[0], revenue_code="0120", code="", units="2", charged=400000, date="")
    has(first.lines[1], revenue_code="0250", code="J1100", date="2026-07-02")


def test_a_dental_line_has_one_unit_and_the_claims_date_unless_it_says_otherwise():
    first, second = fields_of("dental", (EXAMPLES / "dental.837").read_bytes())
    has(first.lines[1], code="D1110", units="1", date="2026-05-12", charged=11000)
    has(second.lines[0], date="2026-05-26", control="D2-1")


@pytest.mark.parametrize("value", ["", "NaN", "1e999", "20260230", "²"])
def test_what_cannot_be_read_is_left_empty(value):
    text = f"CLM\nLX\nSV1*HC*{value}0.001*UN*{value}:\nDTP*472*D8*{value}"
    fields = read_fields("professional", [Block("claim", 1, text)], DELIMITERS)
    has(fields.lines[0], code="", units="", charged=0, date="")
    has(fields.provider, id="", last="")
