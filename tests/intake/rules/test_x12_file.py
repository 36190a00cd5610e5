import io
import os
import re
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats.errors import FormatError
from formats.x12 import reader
from intake.rules.definitions import read_schema
from intake.rules.readers.x12 import x12_file
from tests.formats.reading import (
    EXAMPLES,
    SCHEMA_XML,
    TODAY,
    block_sizes,
    contents_of,
    damaged,
    read_file,
    records_of,
    refusal_of,
    seeded,
    without_lines,
)

CHANGES = (EXAMPLES / "changes.834").read_text(encoding="utf-8")
ISA, GS = CHANGES.splitlines(keepends=True)[:2]
MEMBER = "INS*Y*18*021 REF*0F*900110001 NM1*IL*1*Lin*Mei****34*900110001"  # On lines 5 to 7.


def transaction(body, purpose="2"):
    segments = ["ST*834*1", f"BGN*00*1*20260601*0900****{purpose}", *body.split()]
    return "".join(f"{segment}~\n" for segment in [*segments, f"SE*{len(segments) + 1}*1"])


def interchange(*sets):
    return f"{ISA}{GS}{''.join(sets)}GE*{len(sets)}*101~\nIEA*1*000000101~\n"


def one_record(body, **options):
    [record] = records_of(interchange(transaction(body)), **options)
    return record


def test_the_example_adds_a_newborn_ends_a_plan_and_ends_a_subscriber():
    header, (newborn, dental, leaver) = read_file(CHANGES)
    assert not header.full
    assert newborn.problems == dental.problems == leaver.problems == []
    assert (newborn.line, dental.line, leaver.line) == (8, 17, 22)
    assert without_lines(newborn.incoming["values"]) == {
        "Person": {
            "TaxId": "900110010",
            "SubscriberId": "900110001",
            "Relationship": "Child",
            "FirstName": "Nia",
            "LastName": "Okafor",
            "BirthDate": "2025-12-18",
            "Gender": "F",
        },
        "Address": {"Street": "12 Elm St", "City": "Boston", "State": "MA", "PostalCode": "02134"},
    }
    assert newborn.incoming["values"]["Person"]["@BirthDate"] == 14
    assert dental.incoming["maintenance"]["plans"] == [
        {"action": "end", "line": 20, "plan": "DEN", "start": "", "end": "2026-05-31", "effective": ""}
    ]
    ending = {"action": "end", "start": "", "end": "2026-05-31", "effective": "", "plans": []}
    assert leaver.incoming["maintenance"] == ending


def test_other_loops_give_nothing_to_the_member_or_the_plan():
    others = "NM1*31*1 N3*Box N4*Rye*NY*10580 DSB*2 DTP*360*D8*1"
    plan = "HD*021**HLT*GOLD DTP*348*D8*20260101"
    after = (
        "LX*1 NM1*P3*1*Doc N3*Clinic COB*P DTP*345*D8*20200101 NM1*IN*2*Other "
        "LS*2700 LX*1 N1*75*X REF*17*1 DTP*007*D8*20200101 LE*2700"
    )
    found = one_record(f"{MEMBER} {others} {plan} {after}")
    assert found.problems == []
    assert without_lines(found.incoming) == without_lines(one_record(f"{MEMBER} {plan}").incoming)
    assert found.incoming["maintenance"]["plans"][0]["plan"] == "GOLD"


@pytest.mark.parametrize(("code", "expected"), [("01", "Spouse"), ("53", "Partner"), ("19", "Child"), ("05", "Other")])
def test_the_relationship_comes_from_ins02(code, expected):
    found = one_record(MEMBER.replace("Y*18", f"N*{code}"))
    assert (found.incoming["values"]["Person"]["Relationship"], found.problems) == (expected, [])


def test_each_plan_has_its_action_and_one_that_is_only_offered_is_skipped():
    plans = " ".join(f"HD*{code}**HLT" for code in ("021", "001", "026", "024", "032", "025", "030", "002"))
    actions = [plan["action"] for plan in one_record(f"{MEMBER} {plans}").incoming["maintenance"]["plans"]]
    assert actions == ["add", "change", "change", "end", "reinstate", "audit", "delete"]


def test_a_street_without_a_second_line_carries_it_empty():
    schema = read_schema(SCHEMA_XML.replace("<Meaning>City<", "<Meaning>Street2<"), TODAY)
    assert one_record(f"{MEMBER} N3*Elm", schema=schema).incoming["values"]["Address"]["City"] == ""


@pytest.mark.parametrize(
    ("body", "line", "field", "cause"),
    [
        (MEMBER.replace("Y*18", "N*18"), 5, "Relationship", "INS01 and INS02"),
        (MEMBER.replace("Y*18", "Y*19"), 5, "Relationship", "INS01 and INS02"),
        (MEMBER.replace("*021", "*099"), 5, "", "INS03 must be one of"),
        (MEMBER.replace("*IL", "*QD"), 5, "", "no NM1*IL"),
        (MEMBER.replace(" NM1", " DTP*357*D8*20260231 NM1"), 7, "EndDate", "DTP*357 does not hold a date"),
        (MEMBER.replace(" NM1", " DMG*D8*19800101 NM1"), 7, "", "DMG comes before"),
        (MEMBER.replace("Mei", "M\0i"), 7, "FirstName", "not text"),
        (f"{MEMBER} NM1*IL*1*Other", 8, "", "second NM1*IL"),
        (f"{MEMBER} DMG*D8*19840231", 8, "BirthDate", "The value is not a date"),
        (f"{MEMBER} N3*Elm N3*Oak", 9, "Street", "twice"),
        (f"{MEMBER} N3*Elm Street", 9, "", "no valid tag"),
        (f"{MEMBER} HD*099**HLT", 8, "", "HD01 must be one of"),
        (f"{MEMBER} HD*021", 8, "PlanCode", "names no plan"),
        (f"{MEMBER} HD*021**HLT DTP*348*D8*20261301", 9, "StartDate", 'The value "20261301" is not a date'),
        (f"{MEMBER} HD*024**HLT DTP*349*D8*20260101 DTP*349*D8*20260102", 10, "EndDate", "twice"),
    ],
)
def test_a_bad_loop_is_a_problem_with_its_line_and_field(body, line, field, cause):
    found = one_record(body)
    [problem] = found.problems
    assert (problem.line, problem.field.rpartition("/")[2]) == (line, field)
    assert cause in problem.message
    assert found.incoming["values"]["Person"]["SubscriberId"] == "900110001"


def test_coverage_that_the_schema_cannot_hold_is_a_problem():
    schema = read_schema(re.sub(r'(?s)<Entity TYPE="SEGMENT".*</Entity>', "", SCHEMA_XML), TODAY)
    [problem] = one_record(f"{MEMBER} HD*021**HLT", schema=schema).problems
    assert "no entity for coverage" in problem.message


@pytest.mark.parametrize(("purpose", "full"), [("2", False), ("4", True), ("RX", True)])
def test_bgn08_says_whether_the_file_is_full(purpose, full):
    start = interchange(transaction(f"{MEMBER} {MEMBER}", purpose))[:-60]
    assert x12_file.read_header(io.BytesIO(start.encode())).full is full


REFUSED = {
    "an X12 837": CHANGES.replace("ST*834", "ST*837"),
    "is 004010X095A1": CHANGES.replace("005010X220A1", "004010X095A1").replace("*^*00501", "*U*00401"),
    "SE01 is 24, but the number of segments is 23": CHANGES.replace("N3*12 Elm St~\n", ""),
    "cut short": CHANGES[:500],
    "has no INS before it": interchange(transaction("NM1*IL*1*Lin")),
    "one set a full file": interchange(transaction(MEMBER), transaction(MEMBER, "4")),
    "limit of 1 MiB": interchange(transaction(MEMBER + f" REF*ZZ*{'1' * 1000}" * 1100)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(cause):
    assert cause in refusal_of(REFUSED[cause])


def test_joined_files_may_differ_in_encoding():
    text = interchange(transaction(MEMBER.replace("Lin", "Peña")))
    records = records_of(text.encode() + text.encode("cp1252"))
    assert [each.incoming["values"]["Person"]["LastName"] for each in records] == ["Peña", "Peña"]


def wrapped(text, width):
    flat = text.replace("\n", "")
    return "\n".join(flat[start : start + width] for start in range(0, len(flat), width))


names = st.sampled_from(["ISA", "INS", "IEA", "Peña", "ZOË", "O’Brien", "PEÑA-NÚÑEZ", "É", "Lin"])
layouts = st.sampled_from(
    [
        lambda text: text,
        lambda text: text.replace("\n", ""),
        lambda text: text.replace("~", ""),
        lambda text: text.replace("~\n", "\n\n"),
        lambda text: text.replace("~", "~  "),
        lambda text: text.translate(str.maketrans("*^:~", "\x1d\x1e\x1f\x1c")),
        *(lambda text, width=width: wrapped(text, width) for width in (80, 80, 104, 105, 2)),
    ]
)


@seeded
@given(
    st.lists(st.tuples(st.lists(st.lists(names, max_size=3), min_size=1, max_size=2), layouts), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    st.sampled_from(["", "\n\n", "\x1a"]),
    st.integers(1, 7),
    block_sizes,
)
def test_any_layout_piece_and_block_size_gives_the_same_records(interchanges, newline, encoding, padding, size, block):
    text, expected = padding, []
    for sets, layout in interchanges:
        bodies = [" ".join(MEMBER.replace("Lin", name) for name in members) for members in sets]
        text += layout(interchange(*map(transaction, bodies)))
        expected += [name for members in sets for name in members]
    lines = [text.count("\n", 0, ins.start()) + 1 for ins in re.finditer("I\n?N\n?S\n?[*\x1d]\n?Y", text)]
    with patch.object(reader, "MAX_SEGMENT", 256):  # So that the window slides within a small file.
        records = records_of((text + padding).replace("\n", newline).encode(encoding), size=size, block=block)
    assert [each.incoming["values"]["Person"]["LastName"] for each in records] == expected
    assert [(each.line, each.problems) for each in records] == [(line, []) for line in lines]


def test_wrapping_may_cut_a_character_in_two():
    data = CHANGES.replace("Lin", "Peña").encode()
    assert contents_of(data.replace(b"\xc3", b"\xc3\r\n")) == contents_of(data)


SPLINTERS = [b"~", b"*", b"\n", b"\r", b"ISA", b"~INS*", b"~SE*", b"~IEA*1*101~", b"~HD~", b"\x81", b"\0", b" "]


@seeded
@given(damaged(CHANGES.encode(), SPLINTERS) | damaged(CHANGES.encode("utf-16"), SPLINTERS))
def test_damaged_bytes_are_refused_or_read_alike_at_any_piece_size(data):
    try:
        records = records_of(data, size=1)
    except FormatError as refusal:
        assert not re.search("9001|Okafor", str(refusal))
    else:
        assert records == records_of(data)


@pytest.mark.skipif("SLUICE_CORPORA" not in os.environ, reason="SLUICE_CORPORA names no folder of public files")
def test_public_834s_are_read_and_only_a_ten_digit_ssn_is_a_problem():
    problems = []
    for path in Path(os.environ["SLUICE_CORPORA"]).glob("x12/*/834/*"):
        records = records_of(path.read_bytes())
        assert len(records) == path.read_bytes().count(b"INS*")
        problems += [(path.stem, problem.field) for record in records for problem in record.problems]
    assert problems == [("add-subscriber-coverage", "Member/Person/Fields/TaxId")]
