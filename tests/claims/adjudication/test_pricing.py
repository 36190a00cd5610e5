"""Contracts, modifiers, anesthesia, networks, plan years and limits, on top of the example's plan.

It has a deductible of 500.00, a visit at 100.00 with a copay of 25.00, and a scan at 420.00 with 20% coinsurance.
"""

import json
from datetime import date
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from claims.models import AccumulatorEntry, Benefit, Fee, Modifier, Plan, Provider, ServiceLine
from claims.rules.adjudication.explaining import Circumstances, explain
from claims.rules.x12.fields import read_fields
from claims.rules.x12.values import Block
from claims.services.reference.reading import read_reference
from engine import system_settings
from engine.models import Batch
from tests.claims.adjudication.pending import CLAIMS, SCAN, VISIT, accept, outcomes
from tests.claims.billing import RECEIVED, claim

KNEE = ("29881", "2000.00", "20260310")


def visit(day, code="99213"):
    return code, "150.00", day


def shares(decided, line=0):
    return decided.decisions.get(sequence=decided.sequence).lines[line]["adjustments"]


def explanation(decided, line=0):
    """A line's explanation, whose amounts must lead from the charge to the payment."""
    stored, billed = decided.decisions.get().lines[line], decided.lines.get(number=line + 1)
    steps = explain(stored, Circumstances(billed.units, billed.date, RECEIVED, "HLT", 0))
    assert stored["charged"] - sum(step.cents for step in steps) == stored["paid"]
    return " ".join(step.why for step in steps).replace("\N{MULTIPLICATION SIGN}", "x")


def plan(**terms):
    Plan.objects.filter(code="HLT").update(**terms)


def limit_visits(most):
    Benefit.objects.filter(plan="HLT", code_from__lte="99213", code_to__gte="99213").update(visits_per_year=most)


@pytest.fixture
def fee(world):
    def add(code, amount, effective=date(2026, 1, 1), **more):
        Fee.objects.create(company=world, code=code, amount=amount, effective=effective, **more)

    return add


@pytest.fixture
def benefit(world):
    def add(first, last, **more):
        terms = {"plan": "HLT", "position": 99, "copay": 0, "coinsurance_percent": "0", "deductible_applies": False}
        Benefit.objects.create(company=world, code_from=first, code_to=last, **terms | more)

    return add


@pytest.fixture
def out_of_network(world, benefit):
    """The provider leaves the network in April. The plan then pays 60% after a deductible of 50.00."""
    row = Provider.objects.get(npi="1234567893", tax_id="990000001")
    row.pk, row.effective, row.in_network = None, date(2026, 4, 1), False
    row.save()
    Plan.objects.create(company=world, code="HLT", network="out", deductible=5000, family_deductible=10000)
    benefit("99202", "99499", network="out", coinsurance_percent="40", deductible_applies=True)


@pytest.mark.parametrize("agents", [1, 4])
def test_the_example_of_contracts_and_limits(load, sluice, agents):
    example = CLAIMS / "contracts"
    system_settings.change("NumberofAgentsforAdjudication", str(agents), "tester")
    system_settings.change("ClaimBatchSize", "2", "tester")
    assert sluice("intake", "load", example / "members.csv", "--profile", "Enrollment", "--group", "2012").status == 0
    assert sluice("claims", "reference", example / "reference").status == 0
    assert sluice("claims", "load", example / "claims.837", "--received", "2026-09-01").status == 0
    expected, listed = json.loads((example / "claims.json").read_text()), sluice("claims", "list", "--json").json
    assert [{key: found[key] for key in wanted} for found, wanted in zip(listed, expected, strict=True)] == expected
    assert outcomes()[16:20] == ["possible_duplicate", "modifier", "too_many_units", "high_amount"]
    assert (len(set(Batch.objects.filter(stage="adjudicate").values_list("agent"))) > 1) == (agents > 1)
    assert all(explanation(each.claim, each.number - 1) for each in ServiceLine.objects.filter(claim__status="paid"))


def test_a_contracts_fee_comes_before_a_modifiers_and_that_before_a_later_one(send, fee):
    fee("70551", 11000, date(2025, 1, 1), modifier="26")
    fee("99213", 12000, date(2025, 1, 1), contract="HILL")
    fee("99213", 13000, modifier="25")
    fee("70551", 1, contract="OTHER")
    Provider.objects.update(contract="HILL")
    [found] = send(claim("A", visit("20260310", "99213:25"), ("70551:26", "900", "20260310")))
    assert (shares(found), shares(found, 1)) == ({"CO-45": 3000, "PR-3": 2500}, {"CO-45": 79000, "PR-1": 11000})
    assert "The fee of the contract HILL is 120.00 x 1" in explanation(found)
    assert "The general fee for the modifier 26 is 110.00" in explanation(found, 1)


def test_a_batch_reads_only_the_fees_of_its_codes_and_its_providers_contracts(world, fee):
    fee("99213", 1, contract="OTHER")
    blocks = [Block("provider", 1, "NM1*85*2******XX*1234567893"), Block("claim", 2, "CLM\nLX\nSV1*HC:99213")]
    reference = read_reference(world.pk, [read_fields("professional", blocks, ["*", "^", ":", "~"])])
    assert reference.fee("99213", "2026-03-10", "OTHER").amount == 10000
    assert reference.fee("70551", "2026-03-10") is None
    assert reference.tax_ids("1999999984") == set()


def test_a_percent_of_charges_holds_whatever_the_units_and_modifiers(send):
    Provider.objects.update(percent_of_charges="62.5")
    [found] = send(claim("A", ("99215:80", "300.04", "20260310", "40")))
    assert found.paid == 18753 - 2500
    assert "the provider's 62.5% of the charge, which is 187.53." in explanation(found)


def test_modifiers_multiply_the_price_which_is_rounded_once(send, world):
    for modifier, percent in {"50": "150", "51": "50", "25": "90"}.items():
        Modifier.objects.create(company=world, modifier=modifier, percent=percent)
    found, _ = send(claim("A", ("29881:50:51:LT", *KNEE[1:])), claim("B", visit("20260310", "99213:25")))
    assert "1,250.55 x 1 x 150% (modifier 50) x 50% (modifier 51) = 937.91." in explanation(found)
    assert outcomes() == [35033, 6500]


@pytest.mark.parametrize(
    ("unit", "billed", "outcome"),
    [("MJ", "60", 48000), ("MJ", "61", 54000), ("MJ", "121", "too_many_units"), ("UN", "1", "minutes")],
)
def test_anesthesia_has_its_base_units_and_one_for_each_15_minutes_begun(send, fee, benefit, unit, billed, outcome):
    benefit("01400", "01400")
    fee("01400", 6000, base_units=4, max_units=12)
    [found] = send(claim("A", ("01400", "2400", "20260310", billed)), swaps={"*UN*": f"*{unit}*"})
    assert outcomes() == [outcome]
    assert found.status == "pended" or f"4 base units, and {outcome // 6000 - 4} for {billed} min" in explanation(found)


def test_a_benefit_for_a_modifier_comes_before_a_narrower_one_and_an_exclusion_is_no_benefit(send, benefit):
    benefit("70551", "70551", covered=False)
    benefit("70000", "79999", modifier="33")
    excluded, preventive = send(claim("A", SCAN), claim("B", ("70551:33", *SCAN[1:])))
    assert (shares(excluded), preventive.paid) == ({"PR-204": 90000}, 42000)
    assert "The plan HLT excludes 70551." in explanation(excluded)
    assert "for the modifier 33" in explanation(preventive)


def test_out_of_network_has_its_own_deductible_and_the_member_owes_the_rest(send, out_of_network):
    send(claim("A", KNEE))
    outside, no_benefit = send(claim("B", visit("20260402")), claim("C", SCAN))
    assert shares(outside) == {"PR-45": 5000, "PR-1": 5000, "PR-2": 2000}
    assert shares(no_benefit) == {"PR-242": 90000}
    assert "may bill the rest of the charge to the member" in explanation(outside)
    assert "HLT has no out-of-network benefit" in explanation(no_benefit)


def test_what_the_terms_out_of_network_do_not_settle_pends(send, out_of_network):
    send(claim("A", VISIT), swaps={"D8*20260310": "RD8*20260331-20260401"})
    Plan.objects.filter(network="out").delete()
    send(claim("B", visit("20260402")))
    assert outcomes() == ["split_dates", "unknown_plan"]


@pytest.mark.parametrize("swaps", [{"11:B:1": "23:B:1"}, {"*1***1~": "*1***1**Y~"}, {"*1***1~": "*1*23**1~"}])
def test_an_emergency_out_of_network_pends_and_is_then_paid_as_in_network(send, out_of_network, swaps):
    _, pended = send(claim("A", VISIT), claim("B", SCAN), swaps=swaps)
    assert outcomes() == [7500, "out_of_network"]
    accept(pended)
    assert shares(pended) == {"CO-45": 48000, "PR-1": 42000}


@pytest.mark.parametrize(
    ("admission", "service", "is_emergency"),
    [("1", "0300*", True), ("3", "450*", True), ("3", "0510*HC:99284", True), ("3", "0456*HC:99213", False)],
)
def test_a_hospitals_emergency_is_known_by_the_admission_or_the_codes(admission, service, is_emergency):
    block = Block("claim", 1, f"CLM*A*1***23:A:1\nCL1*{admission}\nLX*1\nSV2*{service}*1*UN*1")
    assert read_fields("institutional", [block], ["*", "^", ":", "~"]).lines[0].emergency is is_emergency


def test_the_familys_out_of_pocket_maximum_holds_for_each_member(send):
    plan(family_out_of_pocket_max=70000)
    _, second, _ = send(claim("A", KNEE), claim("B", KNEE, patient="CHIDI"), claim("C", VISIT, patient="ZOE"))
    assert outcomes() == [60044, 125055 - 4989, 10000]
    assert "only 49.89 was left of the family's out-of-pocket maximum" in explanation(second)


def test_the_annual_maximum_counts_what_was_paid_in_both_networks_and_before_the_plan_had_it(send, out_of_network):
    send(claim("A", VISIT))
    plan(annual_max=9000)
    [cut] = send(claim("B", visit("20260402")))
    send(claim("V", VISIT, frequency="8", original=1), claim("C", visit("20260311"), visit("20260312")))
    assert outcomes() == ["voided", 1500, "voided", 7500]
    assert shares(cut)["PR-119"] == 1500
    assert "share is 30.00, but only 15.00 was left of the member's annual maximum" in explanation(cut)


def test_what_a_secondary_claim_leaves_owed_goes_to_the_shares_the_maximum_and_the_excess(send, out_of_network):
    plan(annual_max=1000)
    [found] = send(claim("A", visit("20260402"), prior_payers_paid="30", owed="120"))
    assert (found.paid, shares(found)) == (
        1000,
        {"PR-1": 5000, "PR-2": 2000, "PR-119": 2000, "PR-45": 2000, "OA-23": 3000},
    )
    assert found.entries.values_list("deductible", "out_of_pocket", "paid").get() == (5000, 7000, 1000)
    assert "Alone, the plan would pay 10.00." in explanation(found)


def test_visits_that_were_priced_under_another_benefit_do_not_use_up_the_limit(send, benefit):
    limit_visits(1)
    benefit("90000", "99999")
    Benefit.objects.filter(code_from="90000").update(effective="2026-04-01")
    found = send(claim("A", visit("20260402")), claim("B", visit("20260310")), claim("C", visit("20260311")))
    assert [each.status for each in found] == ["paid", "paid", "denied"]


def test_visits_are_dates_in_both_networks_and_count_from_before_the_limit(send, out_of_network):
    send(claim("A", VISIT, ("70551", "900", "20260311")))
    limit_visits(2)
    [found] = send(claim("B", visit("20260402"), visit("20260403"), visit("20260310", "99214")))
    assert ["PR-119" in shares(found, line) for line in range(3)] == [False, True, False]
    assert "This is visit 2 of the 2" in explanation(found)
    assert "has had visits on 2026-03-10, 2026-04-02." in explanation(found, 1)


def test_a_visit_comes_back_on_a_void_and_for_a_replacement(send):
    limit_visits(1)
    send(claim("A", VISIT), claim("B", visit("20260311")), claim("Z", visit("20260311"), patient="ZOE"))
    send(claim("R", visit("20260312"), frequency="7", original=1))
    assert outcomes() == ["replaced", "denied", 7500, 7500]
    send(claim("V", visit("20260312"), frequency="8", original=4), claim("C", visit("20260313")))
    assert outcomes()[-1] == 7500


def test_a_line_past_the_limit_of_visits_needs_no_fee(send):
    limit_visits(1)
    send(claim("A", VISIT, visit("20260311", "99215")))
    assert outcomes() == [7500]


def test_earlier_claims_count_in_the_right_year_when_the_plan_year_changes(send):
    send(claim("A", KNEE))
    plan(year_start_month=4)
    _, new_year = send(claim("B", ("70551", "900", "20260331")), claim("C", SCAN))
    send(claim("D", VISIT), swaps={"D8*20260310": "RD8*20260331-20260401"})
    assert outcomes() == [60044, 33600, 0, "split_dates"]
    assert "The plan year began on 2026-04-01." in explanation(new_year)


def test_the_migration_gives_older_entries_their_dates_payments_and_services(send):
    send(
        claim("A", visit("20260310", "99213:25"), KNEE, SCAN),
        claim("B", SCAN, patient="ZOE", prior_payers_paid="800", owed="50"),
        claim("C", VISIT, patient="CHIDI"),
        claim("V", VISIT, patient="CHIDI", frequency="8", original=3),
    )
    columns = [field.attname for field in AccumulatorEntry._meta.fields if not field.primary_key]
    entries = sorted(AccumulatorEntry.objects.values_list(*columns))
    AccumulatorEntry.objects.update(paid=0, services="", visits=0)
    AccumulatorEntry.objects.filter(claim__number=3).delete()
    migration = import_module("claims.migrations.0010_contracts_and_limits")
    migration.enter_by_service_date(apps, SimpleNamespace(connection=connection))
    assert (sorted(AccumulatorEntry.objects.values_list(*columns)), len(entries)) == (entries, 5)
