import json
import random
from collections import Counter
from contextlib import closing
from datetime import date

import pytest
from django.db import OperationalError, connection, transaction
from django.db.models import Sum

from claims.models import AccumulatorEntry, Benefit, Claim, Decision, Fee, Plan
from claims.services.adjudication import examining
from dedupe.models import ItemKey, Namespace
from engine import system_settings
from engine.errors import Refused
from engine.models import Batch
from engine.nodes import work
from intake.models import GroupCustomer, Member
from intake.services.definitions.profiles import create_profile
from tests.builders import EXAMPLES, change, subscriber, xml_file
from tests.claims.billing import RECEIVED, bill, claim

VISIT, SCAN, KNEE = ("99213", "150.00", "20260310"), ("70551", "900.00", "20260402"), ("27447", "15000.00", "20260501")
AMARA = {"TaxId": "900110001"}


def lines(claim):
    claim.refresh_from_db()
    return [(line["paid"], line["adjustments"]) for line in claim.decisions.get(sequence=claim.sequence).lines]


def balances():
    sums = AccumulatorEntry.objects.values_list("member__number", "plan", "year").annotate(
        Sum("deductible"), Sum("out_of_pocket")
    )
    return {row[:3]: row[3:] for row in sums if any(row[3:])}


def test_the_worked_example(world, sluice):
    loaded = sluice("claims", "load", EXAMPLES.parent / "claims" / "visits.837", "--received", "2026-09-01")
    assert (loaded.status, "completed. Claims: 4 denied, 7 paid, 1 pended." in loaded.out) == (0, True)
    expected = json.loads((EXAMPLES.parent / "claims" / "visits.claims.json").read_text())
    listed = sluice("claims", "list", "--json").json
    assert [{key: found[key] for key in wanted} for found, wanted in zip(listed, expected, strict=True)] == expected
    assert Namespace.objects.get().name == "DUP_CLAIM"


def test_units_multiply_the_fee_and_equal_lines_of_one_claim_are_no_duplicates(send):
    lab = ("80053", "40.00", "20260310", "1.5")
    [first] = send(claim("A", lab, lab))
    assert lines(first) == [(0, {"CO-45": 1820, "PR-1": 2180})] * 2
    assert [found.status for found in send(claim("B", lab), claim("C", lab, npi="1999999984"))] == ["denied", "paid"]


def test_a_pended_claim_moves_no_balance_and_stores_no_key(send):
    [pended] = send(claim("A", SCAN, ("99215", "10", "20260310")))
    assert (pended.status, pended.pend_reason, balances(), ItemKey.objects.count()) == ("pended", "no_fee", {}, 0)


@pytest.mark.parametrize(
    ("said", "member"),
    [
        ({"patient": "ZOE", "insured": "900-11-0002"}, "900110003"),
        ({"patient": "TWIN"}, None),
        ({"patient": "MEI", "insured": "900110001"}, None),
    ],
)
def test_the_member_is_found_in_the_family_of_any_members_id(send, said, member):
    [found] = send(claim("A", VISIT, **said))
    assert (found.member and found.member.number) == member


@pytest.mark.parametrize(
    ("group", "start", "chosen", "reason"),
    [
        ("77", "2026-01-01", "77", "other_coverage"),
        ("X", "2026-06-01", "2012", ""),
        ("X", "2026-01-01", None, "several_members"),
    ],
)
def test_of_several_groups_sbr03_then_coverage_decides(send, load, profile, group, start, chosen, reason):
    create_profile(
        GroupCustomer.objects.create(company=profile.group.company, number="77"), "P", profile.definition, "t"
    )
    load(
        xml_file(subscriber(1, [("HLT", start)], **AMARA, SubscriberId="", FirstName="Amara"), profile="P", group="77")
    )
    [found] = send(claim("A", VISIT, group=group))
    assert (found.member and found.member.group.number, found.pend_reason) == (
        chosen,
        reason,
    )


def test_a_plan_that_is_not_known_pends_the_claim(send, load):
    load(xml_file(change(1, [("VIS", "2026-01-01")], **AMARA)))
    assert send(claim("A", VISIT))[0].pend_reason == "unknown_plan"


def test_a_groups_own_rows_and_the_latest_effective_ones_count(send, world):
    for group, effective, copay in [("", date(2026, 4, 1), 3000), ("2012", date(2026, 6, 1), 500), ("77", None, 100)]:
        terms = {"code_from": "99213", "code_to": "99213", "coinsurance_percent": "0", "deductible_applies": False}
        Benefit.objects.create(
            company=world, plan="HLT", group=group, effective=effective, position=9, copay=copay, **terms
        )
    found = send(*(claim(day, ("99213", "150.00", day)) for day in ("20260331", "20260401", "20260701")))
    assert [each.paid for each in found] == [7500, 7000, 10000]


def test_balances_are_kept_by_year_and_outlast_a_new_family_number(send, load):
    send(claim("A", SCAN, patient="ZOE"), claim("B", SCAN, patient="ADA"))
    load(xml_file(change(1, **AMARA, SubscriberId="F7")))
    [third] = send(claim("C", SCAN, insured="F7"))
    assert lines(third)[0][1]["PR-1"] == 16000
    Plan.objects.update(filing_days=9999)
    [next_year] = send(claim("D", ("70551", "900.00", "20270101"), insured="F7"), received=date(2027, 2, 1))
    assert lines(next_year)[0][1]["PR-1"] == 42000


def test_institutional_lines_go_by_procedure_or_else_revenue_code_and_statement_date(world, load_claims):
    terms = {"copay": 0, "coinsurance_percent": "10", "deductible_applies": False}
    Benefit.objects.create(company=world, plan="HLT", position=9, code_from="0100", code_to="0199", **terms)
    Fee.objects.create(company=world, code="0120", effective=date(2026, 7, 1), amount=150000)
    load_claims(EXAMPLES.parent / "claims" / "institutional.837", received=RECEIVED)
    outpatient, stay = Claim.objects.order_by("number")
    assert [line[1]["PR-1"] for line in lines(outpatient)] == [42000, 1453]
    assert lines(stay) == [(270000, {"CO-45": 100000, "PR-2": 30000}), (0, {"PR-204": 20050})]


def test_dental_lines_go_by_their_code_and_a_predetermination_is_never_paid(world, load, load_claims):
    load(xml_file(change(1, [("DEN", "2026-01-01")], **AMARA)))
    for code in ("D0120", "D1110", "D2392"):
        Fee.objects.create(company=world, code=code, effective=date(2026, 1, 1), amount=10000)
    data = (EXAMPLES.parent / "claims" / "dental.837").read_bytes()
    load_claims(data.replace(b"D2*210***11:B:1*Y*A*Y*Y", b"D2*210***11:B:1*Y*A*Y*Y**********PB"), received=RECEIVED)
    visit, question = Claim.objects.order_by("number")
    assert lines(visit) == [(400, {"PR-1": 5000, "PR-2": 100}), (8000, {"CO-45": 1000, "PR-2": 2000})]
    assert lines(question) == [(0, {"OA-101": 21000})]


@pytest.mark.parametrize("apart", [True, False])
def test_a_void_takes_back_the_payment_the_balances_and_the_keys(send, apart):
    claims = [claim("A", KNEE), claim("V", KNEE, frequency="8", original=1), claim("B", KNEE)]
    for some in [[each] for each in claims] if apart else [claims]:
        send(*some)
    assert list(Claim.objects.order_by("number").values_list("status", "paid")) == [
        ("voided", 0),
        ("voided", 0),
        ("paid", 700000),
    ]
    assert list(Decision.objects.order_by("pk").values_list("paid", flat=True)) == [700000, -700000, 700000]
    assert (balances(), ItemKey.objects.count()) == ({("900110001", "HLT", 2026): (50000, 200000)}, 1)


def test_a_replacement_inherits_the_date_of_receipt(send):
    [original] = send(claim("A", VISIT))
    [replacement] = send(claim("R", VISIT, frequency="7", original=1), received=date(2026, 12, 1))
    original.refresh_from_db()
    assert (original.status, replacement.status, replacement.received) == ("replaced", "paid", RECEIVED)
    assert balances() == {("900110001", "HLT", 2026): (0, 2500)}


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ({"original": 99}, "no_original"),
        ({"original": "ABC"}, "no_original"),
        ({"original": 1, "npi": "1999999984"}, "other_provider"),
    ],
)
def test_a_void_that_names_no_claim_of_its_provider_is_pended(send, said, reason):
    [original], [void] = send(claim("A", VISIT)), send(claim("V", VISIT, frequency="8", **said))
    original.refresh_from_db()
    assert (original.paid, void.pend_reason) == (7500, reason)


def test_a_claim_is_taken_back_only_once(send):
    send(claim("A", VISIT))
    found = send(*(claim(name, VISIT, frequency="7", original=1) for name in "RS"))
    assert [each.status for each in found] == ["paid", "pended"]


def test_test_data_is_never_paid_or_remitted_and_takes_nothing_back(send):
    [real] = send(claim("A", VISIT))
    found = send(claim("T", SCAN), claim("V", VISIT, frequency="8", original=1), usage="T")
    real.refresh_from_db()
    assert ([each.status for each in found], real.paid) == (["denied", "denied"], 7500)
    assert (Decision.objects.filter(to_remit=True).count(), len(balances())) == (1, 1)


def test_claims_wait_for_an_enrollment_file_that_came_first(world, queue, queue_claims, batch_size):
    batch_size(1)
    queue(xml_file(*map(subscriber, range(1, 40)), change(1, [("HLT", "2026-01-01", "2026-01-31")], **AMARA)))
    queue_claims(bill(claim("A", VISIT)), received=RECEIVED)
    work.drain()
    assert lines(Claim.objects.get()) == [(0, {"PR-27": 15000})]


def test_an_enrollment_change_in_mid_batch_has_it_computed_again(send, at):
    def end_coverage(lease):
        amara = Member.objects.get(number="900110001")
        if lease.batch.stage == "adjudicate" and amara.version == 1:
            amara.data["Coverage"][0]["EndDate"], amara.version = "2026-01-31", 2
            amara.save()

    with at("computed", end_coverage):
        assert send(claim("A", VISIT))[0].status == "denied"


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time.")
def test_a_member_is_not_changed_unseen_while_a_claim_is_stored(transactional_db, send, at):
    enrollment, computed, free = connection.copy(), [], []
    amara = "SELECT 1 FROM intake_member WHERE number = '900110001' FOR NO KEY UPDATE SKIP LOCKED"

    def be_changing_the_first_time(lease):
        if lease.batch.stage == "adjudicate":
            enrollment.cursor().execute("ROLLBACK" if computed else f"BEGIN; {amara}")
            computed.append(lease.batch.pk)

    def try_to_change(lease):
        if lease.batch.stage == "adjudicate":
            free.append(enrollment.cursor().execute(amara).fetchall())

    with closing(enrollment), at("computed", be_changing_the_first_time), at("before commit", try_to_change):
        assert send(claim("A", VISIT))[0].status == "paid"
    assert (len(computed), free) == (2, [[]])


def test_an_examiners_action_in_mid_batch_has_it_computed_again(send, at):
    [pended] = send(claim("A", SCAN, patient="NOBODY"))

    def pick_amara(lease):
        if lease.batch.stage == "adjudicate" and pended.status == "pended":
            examining.adjudicate_again(pended, "ada", seen=0, member=Member.objects.get(number="900110001"))

    with at("computed", pick_amara):
        [later] = send(claim("B", ("70551", "900.00", "20260403")))
    assert (lines(pended)[0][1]["PR-1"], lines(later)[0][1]["PR-1"]) == (42000, 8000)


def test_an_examiner_reverses_overrides_and_denies(send):
    first, repeat, unknown = send(claim("A", VISIT), claim("B", VISIT), claim("C", VISIT, patient="NOBODY"))
    Fee.objects.filter(code="99213").update(amount=12000)
    examining.adjudicate_again(first, "ada", seen=1)
    with pytest.raises(Refused, match="someone else"):
        examining.adjudicate_again(first, "ben", seen=1)
    examining.adjudicate_again(repeat, "ada", seen=1, override_duplicates=True)
    examining.deny(unknown, "PR-31", "Not ours.", "ada", seen=0)
    assert list(first.decisions.order_by("sequence").values_list("paid", flat=True)) == [7500, -7500, 9500]
    assert (repeat.paid, lines(unknown), list(balances().values())) == (9500, [(0, {"PR-31": 15000})], [(0, 5000)])


def random_claims(rng, first, count):
    codes = ["99213", "99214", "99395", "80053", "70551", "29881", "27447", "97110"]
    for number in range(first, first + count):
        services = [
            (
                rng.choice(codes),
                rng.choice(["12.35", "333.33", "9999.99"]),
                f"20260{rng.randint(2, 8)}10",
                rng.choice("112"),
            )
            for _ in range(rng.randint(1, 3))
        ]
        taking_back = {"frequency": rng.choice("78"), "original": rng.randint(1, number)} if rng.random() < 0.2 else {}
        patient = rng.choice(["AMARA", "AMARA", "CHIDI", "ZOE", "ADA", "ISAAC", "MEI", "NOBODY"])
        yield claim(
            f"C{number}", *services, patient=patient, prior_payers_paid=rng.choice([None, None, "10"]), **taking_back
        )


@pytest.mark.parametrize("seed", range(4))
def test_random_claims_balance_keep_their_limits_and_give_one_result_at_any_width(world, queue_claims, send, at, seed):
    rng = random.Random(seed)
    files = [bill(*random_claims(rng, 1 + 25 * place, 25), control=100 + place) for place in range(3)]

    def result():
        for data in files:
            queue_claims(data, received=RECEIVED)
        work.drain()
        decisions = Decision.objects.order_by("claim__number", "sequence")
        claims = Claim.objects.order_by("number").values_list("status", "paid", "pend_reason")
        return list(claims), list(decisions.values_list("outcome", "paid", "lines")), balances()

    def disturb(lease):
        if rng.random() < 0.15:
            raise OperationalError

    with transaction.atomic():
        system_settings.change("NumberofAgentsforAdjudication", "1", "tester")
        claims, decisions, used = alone = result()
        transaction.set_rollback(True)
    system_settings.change("ClaimBatchSize", "2", "tester")
    change_the_cap = lambda lease: system_settings.change("NumberofAgentsforAdjudication", str(rng.randint(2, 8)), "t")  # noqa: E731
    with at("before commit", disturb), at("committed", change_the_cap):
        assert result() == alone
    assert not Batch.objects.exclude(failures=0).exists()

    assert Counter(status for status, _, _ in claims).keys() >= {"paid", "denied", "pended"}
    assert sum(paid for _, paid, _ in claims) == sum(paid for _, paid, _ in decisions)
    for line in (line for _, _, found in decisions for line in found):
        assert line["charged"] == line["paid"] + sum(line["adjustments"].values())
        assert min(line["paid"], *line["adjustments"].values(), 0) == 0
    assert all(0 <= deductible <= 50000 and 0 <= total <= 200000 for deductible, total in used.values())
    assert (
        sum(deductible for (member, *_), (deductible, _) in used.items() if member not in ("900110006", "900110008"))
        <= 100000
    )

    standing = Claim.objects.filter(status__in=["paid", "denied"]).values_list("number", "first_name")
    send(*(claim(f"V{number}", VISIT, patient=name, frequency="8", original=number) for number, name in standing))
    assert (balances(), ItemKey.objects.count(), Decision.objects.aggregate(paid=Sum("paid"))) == ({}, 0, {"paid": 0})


def test_another_payers_amount_with_a_fraction_of_a_cent_is_rejected_rather_than_ignored(world, load_claims):
    file = load_claims(bill(claim("A", ("99213", "150.00", "20260310"), prior_payers_paid="60.005")), received=RECEIVED)
    assert (file.run.counts, Claim.objects.count()) == ({"rejected": 1}, 0)
