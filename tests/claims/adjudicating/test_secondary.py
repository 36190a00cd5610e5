from datetime import date

import pytest

from claims.models import Benefit, Fee
from claims.rules.x12.fields import read_fields
from claims.rules.x12.values import Block
from tests.claims.billing import claim

PRIMARY = "SBR*P~NM1*PR*2*FIRST*****PI*P1"


def owed(payers, *results, rank="S"):
    """For lines that charge 100, 100 and 100."""
    lines = [f"LX*1~SV1*HC:99213*100*UN*1~{result}" for result in [*results, "", "", ""][:3]]
    text = "~".join(["CLM", payers, *lines]).replace("~", "\n")
    blocks = [Block("subscriber", 1, f"SBR*{rank}"), Block("claim", 2, text)]
    fields = read_fields("professional", blocks, ["*", "^", ":", "~"])
    return [line["owed"] for line in fields["lines"]] if fields["prior_result"] == "known" else fields["prior_result"]


def test_what_is_owed_on_the_whole_claim_is_shared_by_charge_and_the_last_line_takes_the_rounding():
    assert owed(f"{PRIMARY}~CAS*PR*1*60**2*40~CAS*CO*45*50~AMT*D*150") == [3333, 3333, 3334]


def test_only_the_last_earlier_payer_counts():
    payers = f"{PRIMARY}~AMT*D*180~SBR*S~AMT*D*90~NM1*PR*2*SECOND*****PI*P2"
    result = "SVD*P1*60~CAS*PR*2*40~SVD*P2*30~CAS*OA*23*60~CAS*PR*2*10"
    assert owed(payers, result, result, result, rank="T") == [1000] * 3
    assert owed(f"{PRIMARY}~AMT*D*300", rank="T") == "missing"


@pytest.mark.parametrize(
    ("payers", "results", "rank", "result"),
    [
        (PRIMARY, [], "S", "missing"),
        (f"{PRIMARY}~AMT*D*300", [], "S", [0, 0, 0]),
        (f"{PRIMARY}~AMT*D*100", [], "S", "unclear"),
        (f"{PRIMARY}~CAS*PR*2*250~AMT*D*100", [], "S", "unclear"),
        (f"{PRIMARY}~CAS*PR*2*x~AMT*D*300", [], "S", "unclear"),
        (f"{PRIMARY}~CAS*PR*2*60~AMT*D*90", ["SVD*P1*30~CAS*PR*2*20~CAS*CO*45*50"] * 3, "S", "unclear"),
        (f"{PRIMARY}~AMT*D*30", ["SVD*P1*30~CAS*PR*2*70"], "S", "unclear"),
        ("SBR*S~AMT*D*100", [], "P", "unclear"),
        ("SBR*S", [], "P", ""),
    ],
)
def test_what_is_owed_is_never_guessed(payers, results, rank, result):
    assert owed(payers, *results, rank=rank) == result


def decided(found):
    [line] = found.decisions.get().lines
    return line["paid"], line["adjustments"], list(found.entries.values_list("deductible", "out_of_pocket"))


def test_the_case_of_x12s_rfi_1696(send, world):
    """Of 500 billed, the primary paid 300 and left 75. We allow 65."""
    terms = {"copay": 0, "coinsurance_percent": "0", "deductible_applies": False}
    Benefit.objects.create(company=world, plan="HLT", position=9, code_from="G0101", code_to="G0101", **terms)
    Fee.objects.create(company=world, code="G0101", effective=date(2026, 1, 1), amount=6500)
    billed = claim("A", ("G0101", "500", "20260310"), others_paid="300", owed="75")
    [found] = send(billed, swaps={"~AMT*D": "~CAS*CO*45*125~AMT*D"})
    assert decided(found) == (6500, {"OA-23": 42500, "CO-45": 1000}, [])


@pytest.mark.parametrize(
    ("line", "paid", "left", "result"),
    [
        (("99213", "150"), "60", "20", (2000, {"OA-23": 13000}, [])),
        (("99213", "150"), "60", "90", (7500, {"PR-3": 1500, "OA-23": 6000}, [(0, 1500)])),
        (("70551", "900"), "400", "100", (0, {"PR-1": 10000, "OA-23": 80000}, [(42000, 10000)])),
        (("97110", "60"), "40", "20", (0, {"PR-204": 2000, "OA-23": 4000}, [])),
    ],
)
def test_the_plan_pays_no_more_than_is_owed_and_credits_the_deductible_as_if_primary(send, line, paid, left, result):
    swaps = {
        f"CAS*PR*2*{left}~": "",
        "*20260310": f"*20260310~SVD*OP01*{paid}*HC:{line[0]}**1~CAS*PR*2*{left}~DTP*573*D8*20260401",
    }
    [found] = send(claim("A", (*line, "20260310"), others_paid=paid, owed=left), swaps=swaps)
    assert decided(found) == result


def test_a_secondary_duplicate_is_denied_in_full(send):
    _, again = send(*(claim(name, ("99213", "150", "20260310"), others_paid="60") for name in "AB"))
    assert decided(again) == (0, {"OA-18": 15000}, [])
