"""What must hold for any claims, voids and replacements. Sums are taken from the decisions, as an auditor would."""

import random
from collections import Counter, defaultdict

import pytest
from django.utils import timezone
from msgspec.structs import astuple, replace

from claims.models import Claim, Decision, OpeningBalance
from claims.rules.adjudication.accumulators import Used
from claims.services.adjudication import payment_orders
from claims.services.adjudication.reading import read_accumulators
from claims.services.reference.reading import read_reference
from intake.models import Member
from intake.services import covered
from tests.builders import dependent, subscriber, tax_id, xml_file
from tests.claims.billing import claim
from tests.claims.reference_folders import OUT_OF_NETWORK, load_tables

TABLES = {
    "plans": """
        plan,network,deductible,family_deductible,out_of_pocket_max,family_out_of_pocket_max,annual_max,year_start_month,filing_days
        HLT,in,300,700,900,1800,4000,7,365
        HLT,out,400,600,1100,1500,,,""",
    "benefits": """plan,network,code_from,code_to,copay,coinsurance_percent,deductible_applies,visits_per_year
        HLT,in,10004,89398,0,33.3,yes,
        HLT,in,97110,97110,10,15,yes,2
        HLT,in,99213,99213,25,0,no,
        HLT,out,10004,99499,0,40,yes,""",
    "fees": """code,effective,amount
        29881,2026-01-01,1250.55
        70551,2026-01-01,420.01
        97110,2026-01-01,35.33
        99213,2026-01-01,100""",
    "modifiers": "modifier,percent\n50,150\n80,16",
}
LIMITS = {"in": Used(30000, 70000, 90000, 180000, 400000), "out": Used(40000, 60000, 110000, 150000, 400000)}
OPENING = {"deductible": 12000, "out_of_pocket": 15000, "paid": 90000}  # Amara's, in network, in the plan year 2025.
CODES = ["29881", "29881:50", "29881:80", "70551", "97110", "97110", "99213", "V2020"]
DAYS = ["20260310", "20260311", "20260420", "20260630", "20260701", "20260815"]


def random_lines(rng):
    charges = (f"{rng.choice([40, 150, 900, 2000])}.{rng.randrange(100):02}" for _ in range(rng.randint(1, 3)))
    return [(rng.choice(CODES), charge, rng.choice(DAYS), rng.randint(1, 2)) for charge in charges]


def new_claims(rng):
    """One claim. For Zoe, who is in two families, it goes to both, in either order."""
    patient, lines = rng.choice(["AMARA", "CHIDI", "ADA", "ZOE"]), random_lines(rng)
    said = {"patient": patient, "npi": OUT_OF_NETWORK if rng.random() < 0.3 else "1234567893"}
    if patient == "ZOE":
        return rng.sample([claim("A", *lines, **said), claim("B", *lines, insured=tax_id(5), **said)], 2)
    return [claim("A", *lines, prior_payers_paid="20" if rng.random() < 0.2 else None, **said)]


def corrected(billed, number, frequency, lines=None):
    return billed | {"frequency": frequency, "original": number, "lines": lines or billed["lines"]}


def accumulators(company):
    """What each member has used, by plan year and network, and their visits."""
    people = covered.people(list(Member.objects.values_list("pk", flat=True))).values()
    read = read_accumulators([each.id for each in people], {each.household for each in people})
    plan = read_reference(company.pk, []).plan("HLT", "2012", "2026-01-01")
    return {
        (each.id, year, network): (
            read.used(each.id, each.household, replace(plan, network=network), year),
            read.visits(each.id, plan, year),
        )
        for each in people
        for year in (2025, 2026)
        for network in LIMITS
    }


def audit(company, amara):
    """Check every standing decision, and give the adjustment codes that were seen."""
    own, family, paid, visits, seen = Counter(), Counter(), Counter(), defaultdict(set), set()
    own[amara, 2025, "in"] = family[amara, 2025, "in"] = OPENING["out_of_pocket"]
    paid[amara, 2025] = OPENING["paid"]
    for found in Claim.objects.prefetch_related("decisions", "lines"):
        decisions = {each.sequence: each for each in found.decisions.all()}
        assert sum(each.paid for each in decisions.values()) == found.paid
        if found.status not in ("paid", "denied"):
            assert found.paid == 0
            continue
        network = "out" if found.billing_npi == OUT_OF_NETWORK else "in"
        billed = sorted(found.lines.all(), key=lambda line: line.number)
        for service, line in zip(billed, decisions[found.sequence].lines, strict=True):
            cuts, year = line["adjustments"], service.date.year - (service.date.month < 7)
            assert service.charged == line["paid"] + sum(cuts.values())
            assert min([line["paid"], *cuts.values()]) >= 0
            seen |= cuts.keys() | line.keys()
            if "pricing" in line:
                assert line["paid"] + line.get("paid_before", {"paid": 0})["paid"] <= line["pricing"]["allowed"]
                share = sum(cuts.get(code, 0) for code in ("PR-1", "PR-2", "PR-3"))
                own[found.member_id, year, network] += share
                family[found.household, year, network] += share
                paid[found.member_id, year] += line["paid"]
                if service.code == "97110":
                    visits[found.member_id, year].add(service.date)
    households = {each.id: each.household for each in covered.people([pk for pk, _, _ in own]).values()}
    for (member, year, network), (used, _) in accumulators(company).items():
        assert all(0 <= amount <= limit for amount, limit in zip(astuple(used), astuple(LIMITS[network]), strict=True))
        assert (used.out_of_pocket, used.paid) == (own[member, year, network], paid[member, year])
        if member in households:
            assert used.family_out_of_pocket == family[households[member], year, network]
    assert max(map(len, visits.values()), default=0) <= 2
    return seen


def audit_two_coverages(zoes):
    """Zoe's two members are together paid no more for a service than either was allowed."""
    paid, allowed = Counter(), defaultdict(Counter)
    for found in Claim.objects.filter(member__in=zoes, status="paid"):
        lines = zip(found.lines.order_by("number"), found.decisions.get(sequence=found.sequence).lines, strict=True)
        for service, line in lines:
            key = found.billing_npi, service.date, service.code, service.modifiers
            paid[key] += line["paid"]
            allowed[key][found.member_id] += line["pricing"]["allowed"] if "pricing" in line else 0
    assert all(cents <= max(allowed[key].values()) for key, cents in paid.items())


@pytest.mark.parametrize("seed", [1, 2])
def test_lines_balance_limits_hold_and_voiding_everything_restores_the_accumulators(send, world, load, tmp_path, seed):
    rng, amara = random.Random(seed), Member.objects.get(number=tax_id(110001)).pk
    load_tables(world, tmp_path, **TABLES)
    load(xml_file(subscriber(5), dependent(0, 5, FirstName="Zoe", LastName="Okafor")))
    zoes = list(Member.objects.filter(search_name__contains="zoe").values_list("pk", flat=True))
    payment_orders.record(world, *zoes, "By birthday.", "ada", seen=0)
    whose = {"company": world, "member_id": amara, "household": amara, "plan": "HLT", "network": "in"}
    OpeningBalance.objects.create(**whose, **OPENING, year=2025, date="2026-01-01", row=1, at=timezone.now())
    opening, sent, seen = accumulators(world), {}, set()
    assert opening[amara, 2025, "in"][0].deductible == OPENING["deductible"]

    def still_open():
        return Claim.objects.filter(status__in=["paid", "denied", "pended"]).order_by("number")

    for _ in range(4):
        file = [each for _ in range(25) for each in new_claims(rng)]
        decided = [each.number for each in still_open() if each.status != "pended"]
        for number in rng.sample(decided, len(decided) // 4):
            frequency = rng.choice("778")
            lines = random_lines(rng) if frequency == "7" and rng.random() < 0.7 else None
            file.insert(rng.randrange(len(file)), corrected(sent[number], number, frequency, lines))
        sent |= {found.number: billed for found, billed in zip(send(*file), file, strict=True)}
        seen |= audit(world, amara)
        audit_two_coverages(zoes)
    assert seen >= {"CO-45", "PR-45", "PR-1", "PR-2", "PR-3", "PR-119", "PR-204", "OA-23", "paid_before"}
    in_effect = [each for each in still_open() if each.frequency == "1" or each.original_id]
    send(*(corrected(sent[each.number], each.number, "8") for each in in_effect))
    assert not Claim.objects.filter(status__in=["paid", "denied"]).exists()
    assert sum(Decision.objects.values_list("paid", flat=True)) == 0
    assert accumulators(world) == opening
