from datetime import date

import pytest

from claims.rules.adjudication.explaining import Circumstances, explain
from claims.rules.adjudication.pends import REASONS, Pend

KNOWN = Circumstances("2", date(2026, 1, 5), date(2026, 9, 1), "HLT from 2026-04-01", 25000)
PRICING = {"fee": 10000, "allowed": 20000, "copay": 2500, "coinsurance_percent": "20.0", "deductible_applies": True}
PRICING |= {"deductible_left": 7500, "family_deductible_left": 9000, "out_of_pocket_left": 200000}


def priced(adjustments, **pricing):
    adjustments = {"CO-45": 30000 - pricing.get("allowed", 20000), **adjustments}
    line = {"code": "99213", "charged": 30000, "paid": 30000 - sum(adjustments.values()), "adjustments": adjustments}
    steps = explain(line | {"pricing": PRICING | pricing}, KNOWN)
    assert line["charged"] - sum(step.cents for step in steps) == line["paid"]
    return {step.code: step.why for step in steps}


def test_each_amount_of_a_priced_line_has_its_reason():
    assert priced({"PR-3": 2500, "PR-1": 7500, "PR-2": 2000, "OA-23": 3000}) == {
        "CO-45": "The fee is 100.00 \N{MULTIPLICATION SIGN} 2 = 200.00. That is allowed, and the provider writes off"
        " the rest of the charge.",
        "PR-3": "The copay is 25.00.",
        "PR-1": "75.00 was left of the member's deductible, and 90.00 of the family's.",
        "PR-2": "Coinsurance is 20% of the remaining 100.00, which is 20.00.",
        "OA-23": "Alone, the plan would pay 80.00. Other payers paid 250.00 of the claim, and no charge is paid twice.",
    }


@pytest.mark.parametrize(
    ("adjustments", "pricing", "code", "words"),
    [
        ({"PR-3": 1000}, {"out_of_pocket_left": 1000}, "PR-3", "only 10.00 was left of the member's out-of-pocket"),
        ({"PR-3": 1000}, {"out_of_pocket_left": 1000}, "PR-2", "nothing was left of the member's out-of-pocket"),
        ({"PR-3": 2500, "PR-1": 500}, {"out_of_pocket_left": 3000}, "PR-1", "only 5.00 was left"),
        ({"PR-3": 2000}, {"fee": 1000, "allowed": 2000}, "PR-3", "never more than the allowed amount"),
        ({"PR-1": 7500, "PR-2": 2500}, {}, "PR-3", "an earlier line"),
        ({"PR-3": 2500, "PR-1": 7500, "PR-2": 4000}, {"fee": 20000, "allowed": 30000}, "CO-45", "all 300.00 is"),
    ],
)
def test_an_amount_that_was_limited_says_by_what(adjustments, pricing, code, words):
    assert words in priced(adjustments, **pricing)[code]


@pytest.mark.parametrize(
    ("code", "more", "words"),
    [
        ("PR-26", {}, "dated 2026-01-05, and the member's coverage was HLT from 2026-04-01."),
        ("CO-29", {"filing_days": 180}, "on 2026-09-01, 239 days after the service, and the plan allows 180."),
        ("CO-29", {}, "The claim came after the filing limit."),
    ],
)
def test_a_denial_gives_the_facts_behind_it(code, more, words):
    [step] = explain({"code": "99213", "charged": 100, "paid": 0, "adjustments": {code: 100}, **more}, KNOWN)
    assert step.why.endswith(words)


def test_every_reason_has_its_words():
    assert set(REASONS) == set(Pend)
