"""What an 834's codes do to coverage."""

import os
from pathlib import Path

import pytest

from tests.builders import (
    EXAMPLES,
    dependent,
    errors,
    insured,
    members,
    outcomes,
    spans,
    status,
    subscriber,
    x12_file,
    xml_file,
)

HLT, DEN = ("HLT", "2026-01-01"), ("DEN", "2026-01-01")


@pytest.fixture
def family(load):
    load(xml_file(subscriber(1, [HLT, DEN]), dependent(2, of=1), dependent(3, of=1), subscriber(4)))


@pytest.fixture
def corpus():
    if not os.environ.get("SLUICE_CORPORA"):
        pytest.skip("SLUICE_CORPORA is not set")
    paths = Path(os.environ["SLUICE_CORPORA"]).glob("x12/*/834/*.edi")
    return {path.stem: path.read_bytes().replace(b"*0*T*:", b"*0*P*:") for path in paths}


def test_the_example_applies_after_its_families(load):
    load(EXAMPLES / "families.xml")
    assert load(EXAMPLES / "changes.834").run.counts == {"added": 1, "changed": 2}


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        (["HD*021**HLT*GOLD", "DTP*348*D8*20260301"], [DEN, ("GOLD", "2026-03-01"), HLT]),
        (["HD*024**DEN", "DTP*349*D8*20260630"], [(*DEN, "2026-06-30"), HLT]),
        (["HD*024**DEN", "DTP*349*D8*20251231"], [HLT]),
        (["HD*001**DEN", "DTP*349*D8*20261231"], [(*DEN, "2026-12-31"), HLT]),
        (["HD*002**DEN", "DTP*348*D8*20260101"], [HLT]),
        (["HD*030**DEN", "DTP*348*D8*20260101"], [DEN, HLT]),
    ],
)
def test_a_plan_is_added_ended_cancelled_changed_or_deleted(load, family, segments, expected):
    load(x12_file(insured(1, "001", *segments)))
    assert spans(1) == expected
    assert spans(2) == [HLT]


def test_ending_a_subscriber_ends_the_family(load, family):
    file = load(x12_file(insured(1, "024", "DTP*357*D8*20260630")))
    assert outcomes(file) == ["changed"]
    assert [spans(number) for number in (1, 2, 3, 4)] == [
        [(*DEN, "2026-06-30"), (*HLT, "2026-06-30")],
        [(*HLT, "2026-06-30")],
        [(*HLT, "2026-06-30")],
        [HLT],
    ]


def test_a_dependents_own_earlier_end_stands_and_their_own_record_is_a_change(load, family):
    file = load(
        x12_file(
            insured(5, "021", "HD*021**HLT", "DTP*348*D8*20260201", of=1),
            insured(1, "024", "DTP*357*D8*20260630"),
            insured(2, "024", "DTP*357*D8*20260331", of=1),
            insured(3, "024", "DTP*357*D8*20260630", of=1),
        )
    )
    assert outcomes(file) == ["added", "changed", "changed", "changed"]
    assert [spans(number)[0][2] for number in (2, 3, 5)] == ["2026-03-31", "2026-06-30", "2026-06-30"]


def test_ending_a_member_keeps_a_plans_own_end_date(load, family):
    load(x12_file(insured(1, "024", "DTP*357*D8*20260615", "HD*024**HLT", "DTP*349*D8*20260630")))
    assert spans(1) == [(*DEN, "2026-06-15"), (*HLT, "2026-06-30")]


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        (["HD*025**HLT"], [HLT]),
        (["HD*025**HLT", "DTP*348*D8*20260101"], [HLT]),
        (["HD*025**HLT", "DTP*348*D8*20260901"], [(*HLT, "2026-06-30"), ("HLT", "2026-09-01")]),
        (["HD*025**HLT", "DTP*303*D8*20260901"], [(*HLT, "2026-06-30"), ("HLT", "2026-09-01")]),
        ([], [HLT]),
        (["DTP*303*D8*20260901"], [(*HLT, "2026-06-30"), ("HLT", "2026-09-01")]),
    ],
)
def test_reinstating_clears_the_end_or_starts_again(load, family, segments, expected):
    load(x12_file(insured(4, "024", "DTP*357*D8*20260630"), insured(4, "025", *segments)))
    assert spans(4) == expected


def test_reinstating_a_member_leaves_a_plan_that_ended_before_they_did(load, family):
    dropped = insured(1, "001", "HD*024**DEN", "DTP*349*D8*20260228")
    load(x12_file(dropped, insured(1, "024", "DTP*357*D8*20260630"), insured(1, "025")))
    assert spans(1) == [(*DEN, "2026-02-28"), HLT]


@pytest.mark.parametrize(
    ("loop", "cause"),
    [
        (insured(9, "024", "DTP*357*D8*20260630"), "member who is not known"),
        (insured(1, "024"), "gives no date (DTP*357)"),
        (insured(1, "001", "HD*024**DEN"), "gives no date (DTP*349)"),
        (insured(1, "001", "HD*024**VIS", "DTP*349*D8*20260630"), "plan that the member does not have"),
        (insured(1, "001", "HD*021**VIS"), "no start (DTP*348)"),
        (insured(1, "001", "HD*021**VIS", "DTP*348*D8*20260201", "DTP*349*D8*20260101"), "end before it starts"),
    ],
)
def test_what_cannot_be_done_is_rejected_with_its_cause(load, family, loop, cause):
    before = members()
    [(_, _, message)] = errors(load(x12_file(loop)))
    assert cause in message
    assert members() == before


def test_john_doe_has_three_coverages_and_james_one_that_ends(load, corpus):
    for name in ("enroll-employee-in-multiple", "add-dependent", "cancel-a-dependent"):
        [path] = [path for stem, path in corpus.items() if stem.startswith(name)]
        assert status(load(path.replace(b"*123456789~", b"*900456789~"))) == "completed"
    james, john = (found["data"]["Coverage"] for found in members())
    assert john == [{"PlanCode": plan, "StartDate": "1996-06-01"} for plan in ("DEN", "HLT", "VIS")]
    assert james == [{"PlanCode": "HLT", "StartDate": "1996-06-01", "EndDate": "1996-08-01"}]


@pytest.mark.parametrize(
    ("name", "added", "causes"),
    [
        ("834_deident_family", 1, ["subscriber is unknown"] * 2),
        ("834_deident_new_enroll", 1, []),
        ("834_deident_term", 0, ["not known"] * 2),
        ("834_ls_le_ls", 0, ["not known"]),
        ("add-dependent-full-time-student-to-existing-enrollment", 0, ["placeholder"]),
        ("add-subscriber-coverage", 0, ["must have 9 digits, and has 10"]),
        ("cancel-a-dependent", 0, ["placeholder"]),
        ("change-subscriber-information", 0, ["not known"]),
        ("enroll-employee-in-managed-care-product", 1, []),
        ("enroll-employee-in-multiple-health-care-insurance-products", 0, ["placeholder"]),
        ("reinstate-an-employee", 0, ["not known"]),
        ("reinstate-employee-at-coverage-hd-level", 0, ["not known"]),
        ("reinstate-member-eligibility-ins", 0, ["not known"]),
        ("terminate-eligibility-for-subscriber", 0, ["not known"]),
    ],
)
def test_each_public_834_loads_into_an_empty_group_or_says_why_not(load, corpus, name, added, causes):
    file = load(corpus[name])
    assert len(members()) == added
    assert all(cause in message for cause, (_, _, message) in zip(causes, errors(file), strict=True)), errors(file)


@pytest.mark.parametrize(
    ("between", "start", "expected"),
    [
        ([], "20260101", (*HLT, "2026-06-30")),
        ([], "20260701", ("HLT", "2026-07-01")),
        ([insured(1, "025")], "20260101", HLT),
    ],
    ids=["ends-with-the-family", "starts-afterwards", "subscriber-reinstated"],
)
def test_a_dependent_added_further_down_the_file_ends_with_the_subscriber(load, family, between, start, expected):
    added = insured(5, "021", "HD*021**HLT", f"DTP*348*D8*{start}", of=1)
    load(x12_file(insured(1, "024", "DTP*357*D8*20260630"), *between, added))
    assert spans(5) == [expected]


def test_a_placeholder_for_an_end_date_cancels_nothing(load):
    load(xml_file(subscriber(1)))
    assert outcomes(load(x12_file(insured(1, "024", "DTP*357*D8*00010101")))) == ["rejected"]
    assert spans(1) == [("HLT", "2026-01-01")]
