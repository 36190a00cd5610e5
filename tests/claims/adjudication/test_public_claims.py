"""Each public 837 that SLUICE_CORPORA names, adjudicated for a matching member and provider."""

import io
import os
import re
from datetime import date
from pathlib import Path

import pytest

from claims.models import Claim, Provider
from claims.rules.adjudication.pends import REASONS
from claims.rules.x12.fields import read_fields
from claims.rules.x12.guides.segments import is_npi
from claims.rules.x12.splitting.splitter import split
from formats.blocks import no_tick
from tests.builders import dependent, subscriber, tax_id, xml_file
from tests.claims.adjudication.pending import accept
from tests.claims.billing import list_provider
from tests.claims.files import checked
from tests.claims.reference_folders import load_tables

FILES = sorted(Path(os.environ["SLUICE_CORPORA"]).glob("x12/*/837*/*.edi")) if os.environ.get("SLUICE_CORPORA") else []
COVERAGE = [("HLT", "1996-01-01")]
# The plan pays 80% of 100.00 a unit. For each claim: the reasons for which it pends, each accepted in turn, and then
# its payment in cents or its codes of denial.
RESULTS = {
    "837d/claim-from-billing-provider-to-payer-a": [8000],
    "837d/claim-from-billing-provider-to-payer-b": [5000],
    "837d/claim-multi-quantity-single-line": [3520],
    "837d/commercial-health-insurance": [12000],
    "837d/multiple-tooth-numbers": ["unusable_line"],  # No service date.
    "837d/orthodontic-treatment-plan": ["unhandled_part", "unusable_line"],
    "837d/predetermination-of-benefits": ["OA-101"],
    "837d/sales-tax": ["unusable_line"],  # No service date.
    "837i/837-institutional-claim": ["rejected"],  # Its statement period has one date.
    "837i/automobile-accident": ["accident", 30000],
    "837i/out-of-network-repriced-claim": ["unhandled_part", 1187],
    "837i/ppo-repriced-claim": ["unhandled_part", 12760],
    "837i/two-claims-for-the-same-provider": [7196, 4000],
    "837p/ambulance": ["accident", "unhandled_part", "modifier", 13320],
    "837p/anesthesia": ["modifier", 66160],
    "837p/chiropractic": [8000],
    "837p/cob-claim-from-billing-provider-to-payer-a": [6323],
    "837p/cob-claim-from-billing-provider-to-payer-b": [3689],
    "837p/cob-claim-from-payer-a-to-payer-b-in-payer-to-payer": [3689],
    "837p/commercial-health-insurance": [8000],
    "837p/drug-administered-in-the-physician-office": ["unhandled_part", 8270],
    "837p/encounter": ["CO-24"],
    "837p/home-infusion-therapy-pharmacy-adjudicated-with-hcpcs-in-loop-2400-or-ndc-in-loop-2410": [122635],
    "837p/home-infusion-therapy-pharmacy-adjudicated-with-ndc-in-loop-2410": [122635],
    "837p/medicare-secondary-payer-cob": [1500],
    "837p/out-of-network-repriced-claim": ["unhandled_part", 8000],
    "837p/oxygen": ["modifier", 12731],
    "837p/ppo-repriced-claim": ["unhandled_part", "modifier", 2300],
    "837p/wheelchair": ["modifier", 6000],
}


def bills_in(data):
    [interchange] = split(io.BytesIO(data), 1000, no_tick)
    claim_type, delimiters = interchange.groups[0].sets[0].envelope["claim_type"], interchange.envelope["delimiters"]
    return [read_fields(claim_type, each.blocks, delimiters) for each in checked(data).claims]


def as_a_real_bill(data):
    """Most of the examples are marked as test data, and have a made-up billing NPI that fails its check digit."""
    start = re.search(rb"NM1\*85\*[^~]*\*XX\*([0-9]{9})[0-9]", data)
    [digit] = [each for each in "0123456789" if is_npi(start[1].decode() + each)]
    data = data.replace(start[0], start[0][:-1] + digit.encode())
    return data.replace(b"*T*:~", b"*P*:~", 1)


def family(number, bill):
    def named(party):
        return {
            "FirstName": party.first,
            "LastName": party.last,
            "BirthDate": party.birth_date or "1950-01-01",
        }

    yield subscriber(number, COVERAGE, **named(bill.subscriber))
    if bill.relationship != "18":
        yield dependent(number + 1, number, coverage=COVERAGE, **named(bill.patient))


def result(found):
    steps = []
    while found.status == "pended":
        steps.append(found.pend_reason)
        if not REASONS[found.pend_reason].accepting:
            return steps
        accept(found)
    lines = found.decisions.get(sequence=found.sequence).lines
    assert all(line["charged"] == line["paid"] + sum(line["adjustments"].values()) for line in lines)
    return [*steps, found.paid] if found.status == "paid" else [*steps, *lines[0]["adjustments"]]


@pytest.mark.skipif(not FILES, reason="SLUICE_CORPORA is not set")
def test_every_public_claim_is_decided_or_pends_for_a_true_reason(company, load, load_claims, tmp_path):
    """The examples share their members' ids and control numbers, so each gets its own."""
    files, members, bills = {}, [], []
    for control, path in enumerate(FILES, 1):
        data = as_a_real_bill(path.read_bytes())
        for bill in bills_in(data):
            bills.append(bill)
            members += family(number := 2 * len(bills), bill)
            data = data.replace(f"*MI*{bill.subscriber.id}".encode(), f"*MI*{tax_id(number)}".encode(), 1)
        own_control = re.search(rb"IEA\*1\*([0-9]{9})", data)[1]
        files[f"{path.parent.name}/{path.stem}"] = data.replace(b"*" + own_control, b"*%09d" % control)
    assert load(xml_file(*members)).run.counts == {"added": len(members)}
    codes = {line.service: line.in_minutes for bill in bills for line in bill.lines}
    load_tables(
        company,
        tmp_path,
        plans="plan,deductible,family_deductible,out_of_pocket_max,filing_days\nHLT,0,0,,365",
        benefits="plan,code_from,code_to,copay,coinsurance_percent,deductible_applies\nHLT,00000,Z9999,0,20,no",
        fees="code,effective,amount,base_units\n"
        + "".join(f"{code},1996-01-01,100,{'4' if minutes else ''}\n" for code, minutes in codes.items()),
    )
    Provider.objects.all().delete()
    for npi, tin in {(bill.provider.id, bill.provider.tax_id.replace("-", "")) for bill in bills}:
        list_provider(company, npi, tin)
    found = {}
    for name, data in files.items():
        sent_on = re.search(rb"BHT\*0019\*00\*\w+\*([0-9]{8})", data)[1]
        file = load_claims(data, received=date.fromisoformat(sent_on.decode()))
        claims = Claim.objects.filter(row__file=file).order_by("number")
        found[name] = [step for each in claims for step in result(each)] or list(file.run.counts)
    assert found == RESULTS
