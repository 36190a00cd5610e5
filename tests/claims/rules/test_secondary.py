"""What an earlier payer left owing."""

from itertools import zip_longest

import pytest

from claims.rules.x12.fields import read_fields
from claims.rules.x12.values import Block

PRIMARY = "SBR*P~NM1*PR*2*FIRST*****PI*P1"


def owed(payers, *results, rank="S", charges=(100, 100, 100)):
    lines = [
        f"LX*1~SV1*HC:99213*{charge}*UN*1~{result}" for charge, result in zip_longest(charges, results, fillvalue="")
    ]
    text = "~".join(["CLM", payers, *lines]).replace("~", "\n")
    blocks = [Block("subscriber", 1, f"SBR*{rank}"), Block("claim", 2, text)]
    fields = read_fields("professional", blocks, ["*", "^", ":", "~"])
    return [line.owed for line in fields.lines] if fields.prior_result == "known" else fields.prior_result


def test_what_is_owed_on_the_whole_claim_is_shared_by_charge_and_the_last_line_takes_the_rounding():
    assert owed(f"{PRIMARY}~CAS*PR*1*60**2*40~CAS*CO*45*50~AMT*D*150") == [3333, 3333, 3334]


@pytest.mark.parametrize(("left", "shares"), [(100, [3333, 3333, 3334, 0]), (200, [6667, 6667, 6666, 0])])
def test_a_last_line_with_no_charge_leaves_the_rounding_to_the_line_before(left, shares):
    assert owed(f"{PRIMARY}~CAS*PR*2*{left}~AMT*D*{300 - left}", charges=(100, 100, 100, 0)) == shares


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
