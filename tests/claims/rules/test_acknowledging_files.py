"""Replies to real 837s, whole and damaged, as the checker reads them."""

import io
import os
from collections import Counter
from datetime import date, datetime
from decimal import Decimal
from itertools import count
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from claims.rules.acknowledgments.echoes import AckClaim, AckSet
from claims.rules.acknowledgments.replies import write_277, write_ta1
from claims.rules.x12.checking.checker import check
from claims.rules.x12.fields import read_fields
from claims.rules.x12.splitting.splitter import split
from claims.rules.x12.values import is_rejected
from formats.blocks import no_tick
from formats.errors import FormatError
from formats.x12.ack_999 import write_999
from formats.x12.reader import segments
from formats.x12.replies import Stamp
from tests.claims.judge import pyx12_errors

STAMP = Stamp(41, datetime(2026, 9, 2, 8, 5), date(2026, 9, 1))
VISITS = (Path(__file__).parents[3] / "examples/claims/visits.837").read_text()
SEGMENTS = [line.removesuffix("~").split("*") for line in VISITS.splitlines()]
ENVELOPES_AND_HEADER = [*range(12), -3, -2, -1]
ODD_VALUES = ["", " ", "X", "ZZZ", "0", "-1", "1.005", "9" * 18, "É" * 90, "李", "A:B", "A^B", "A\tB", "17990101", "HL"]


def read_set(stream, interchange, group, each, numbers):
    outer = interchange["faults"] + group["faults"] + each.envelope["faults"]
    claim_ranges = [check(stream, claim_range.place, outer) for claim_range in each.claim_ranges]
    claims = [
        AckClaim(
            next(numbers),
            claim.control,
            claim.charged,
            read_fields(each.envelope["claim_type"], claim.blocks, interchange["delimiters"]),
            claim.faults,
        )
        for claim_range in claim_ranges
        for claim in claim_range.claims
    ]
    loose = [fault for claim_range in claim_ranges for fault in claim_range.loose]
    return AckSet(each.envelope, loose, lambda: [claim.faults for claim in claims if claim.faults], lambda: claims)


def judged(chunks):
    data = "".join(chunks).encode("ascii")
    assert pyx12_errors(data) == []
    return list(segments(io.BytesIO(data)))


def answer(data):
    """The segments of all replies, once they are found valid and true to the claims."""
    stream, numbers, replies = io.BytesIO(data), count(1), []
    for interchange, groups in split(stream, 5, no_tick):
        replies += judged(write_ta1(STAMP, interchange))
        for group, found in groups:
            sets = [read_set(stream, interchange, group, each, numbers) for each in found]
            syntax = judged(write_999(STAMP, interchange, group, sets))
            assert_999_adds_up(syntax, sets)
            replies += syntax
            if sets := [each for each in sets if each.claims()]:
                statuses = judged(write_277(STAMP, interchange, group, sets))
                assert_277_adds_up(statuses, [claim for each in sets for claim in each.claims()])
                replies += statuses
    return replies


def assert_999_adds_up(reply, sets):
    verdicts = [each.value(1) for each in reply if each.tag == "IK5"]
    [ak9] = [each for each in reply if each.tag == "AK9"]
    assert ak9.elements[3:5] == [str(len(sets)), str(len(sets) - verdicts.count("R"))]
    for verdict, each in zip(verdicts, sets, strict=True):
        assert verdict != "R" or all(is_rejected(claim.faults) for claim in each.claims())


def assert_277_adds_up(reply, claims):
    levels, stated, added, outcomes = [], Counter(), Counter(), []
    for each in reply:
        if each.tag == "HL":
            depth, answered = ["20", "21", "19", "PT"].index(each.value(3)), False
            levels[depth:] = [each.position]
        elif each.tag == "STC" and depth < 3:
            stated[levels[-1], "charged"] = Decimal(each.value(4))
        elif each.tag in ("QTY", "AMT"):
            stated[levels[-1], each.tag, each.value(1) in ("AA", "QC", "YY")] = Decimal(each.value(2))
        elif each.tag == "STC" and not answered:
            answered, rejected, charged = True, each.value(3) == "U", Decimal(each.value(4))
            outcomes.append((rejected, charged * 100))
            for level in levels[1:3]:
                added.update(
                    {(level, "charged"): charged, (level, "QTY", rejected): 1, (level, "AMT", rejected): charged}
                )
    assert stated == added
    assert outcomes == [(is_rejected(claim.faults), claim.charged) for claim in claims]
    numbers = [int(each.value(2)) for each in reply if each.tag == "REF"]
    assert numbers == [claim.number for claim in claims if not is_rejected(claim.faults)]


def shown(replies, *tags):
    return ["*".join(each.elements) for each in replies if each.tag in tags]


def test_a_clean_file_is_accepted_claim_by_claim():
    replies = answer(VISITS.encode())
    assert shown(replies, "IK3", "IK5", "AK9", "QTY") == ["IK5*A", "AK9*A*1*1*1", "QTY*90*12", "QTY*QA*12"]
    assert shown(replies, "TRN")[3:] == [f"TRN*2*A{n}" for n in range(1, 13)]


def test_a_bad_claim_costs_only_itself():
    replies = answer(VISITS.replace("CLM*A1*150***11:B:1*Y", "CLM*A1*150***11:B:1*Q").encode())
    assert shown(replies, "IK3", "IK4", "IK5") == ["IK3*CLM*18*2300*8", "IK4*6**7", "IK5*E*5"]
    assert shown(replies, "QTY")[:2] == ["QTY*90*11", "QTY*AA*1"]


def test_a_fault_of_the_provider_is_noted_once_and_rejects_each_of_its_claims():
    replies = answer(VISITS.replace("N4*BOSTON*MA*021101234", "N4*BOSTON*MASS*021101234").encode())
    assert shown(replies, "IK3", "IK4") == ["IK3*N4*9*2010*8", "IK4*2**5"]
    assert sum(status.startswith("STC*A7:501:85*") for status in shown(replies, "STC")) == 12


def test_a_wrong_segment_count_rejects_the_set():
    replies = answer(VISITS.replace("SE*179", "SE*178").encode())
    assert shown(replies, "IK5", "AK9", "QTY") == ["IK5*R*4", "AK9*R*1*1*0", "QTY*AA*12", "QTY*QC*12"]


def test_a_sender_with_other_delimiters_gets_its_patient_control_number_back():
    replies = answer(VISITS.replace("*", "|").replace("CLM|A1|", "CLM|A*1|").encode())
    assert ["TRN", "2", "A*1"] in [each.elements for each in replies]


@st.composite
def damaged(draw):
    rows = [list(row) for row in SEGMENTS]
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.sampled_from(ENVELOPES_AND_HEADER) | st.integers(12, len(rows) - 4))
        harm = draw(st.sampled_from(["change"] * 4 + ["drop", "repeat", "cut"]))
        place = draw(st.sampled_from(range(len(rows[at]))[::-1]))
        if harm == "change":
            rows[at][place] = draw(st.sampled_from(ODD_VALUES))
        elif harm == "cut":
            del rows[at][place + 1 :]
        else:
            rows[at] = ["~\n".join(["*".join(rows[at])] * (2 if harm == "repeat" else 0))]
    return "".join(f"{'*'.join(row)}~\n" for row in rows if any(row)).encode()


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(damaged())
def test_replies_to_a_damaged_file_are_valid_and_add_up(data):
    try:
        replies = answer(data)
    except FormatError:
        assume(False)
    assert shown(replies, "TA1")


@pytest.mark.skipif("SLUICE_CORPORA" not in os.environ, reason="SLUICE_CORPORA names no folder of public files")
def test_replies_to_public_files_are_valid_and_add_up():
    files = [path.read_bytes() for path in sorted(Path(os.environ["SLUICE_CORPORA"], "x12").glob("*/**/*.*"))]
    answers = [shown(answer(data), "AK9") for data in files if b"ST*837" in data]
    assert answers and all(answers)
