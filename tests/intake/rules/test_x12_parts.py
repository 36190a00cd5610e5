"""Every part of an 834 is used, is harmless, or stops."""

from importlib.resources import files

import pytest
from lxml import etree

from intake.rules.readers.x12.parts import PARTS, Loop
from tests.builders import insured, x12_file
from tests.formats.reading import records_of, refusal_of
from tests.intake.previews import hd, until

LOOPS = {
    "2000": Loop.MEMBER,
    "2100A": Loop.NAME,
    "2100B": Loop.INCORRECT_NAME,
    **{f"2100{letter}": Loop.OTHER_PARTY for letter in "CDEFGH"},
    "2200": Loop.DISABILITY,
    "2300": Loop.COVERAGE,
    "2310": Loop.PROVIDER,
    **dict.fromkeys(["2320", "2330"], Loop.OTHER_INSURANCE),
    **dict.fromkeys(["LS_LOOP", "2700", "2750"], Loop.REPORTING),
}


def lacking(parts):
    guide = etree.fromstring((files("pyx12") / "map" / "834.5010.X220.A1.xml").read_bytes())
    for segment in guide.iter("segment"):
        loop, tag = LOOPS.get(segment.getparent().get("xid"), Loop.HEADER), segment.get("xid")
        for element in segment.iterchildren("element", "composite") if tag not in parts[loop] else ():
            name = f"{tag}{int(element.findtext('seq')):02}"
            entry = parts[loop].get(name)
            if entry is None and element.findtext("usage") != "N":
                yield loop, name
            elif isinstance(entry, dict):
                yield from ((loop, name, code.text) for code in element.iter("code") if code.text not in entry)


def test_the_table_has_every_segment_element_and_code_of_the_guide():
    assert list(lacking(PARTS)) == []


def test_the_walk_finds_a_part_that_is_taken_out():
    coverage = {name: entry for name, entry in PARTS[Loop.COVERAGE].items() if name != "HD05"}
    coverage["DTP01"] = {code: use for code, use in coverage["DTP01"].items() if code != "349"}
    assert list(lacking(PARTS | {Loop.COVERAGE: coverage})) == [
        (Loop.COVERAGE, "HD05"),
        (Loop.COVERAGE, "DTP01", "349"),
    ]


@pytest.mark.parametrize(
    ("loop", "cause"),
    [
        (insured(1, "001", until("0531", "349")), 'DTP01 holds "349"'),
        ([*insured(1, "001"), until("0531")], "DTP has no meaning in the loop of the member's name"),
        (insured(1, "001", *hd("001", "HLT"), until("0531")), 'DTP01 holds "357"'),
        (insured(1, "001", *hd("001", "HLT"), "COB*P", until("0531", "349")), "other insurance"),
        (insured(1, "001", "ZZZ*1"), "ZZZ has no meaning"),
        (insured(1, "001", "HD*021**HLT****900110001"), "HD07 holds a value"),
        (["INS*N*99*001**A", *insured(1, "001")[1:]], 'INS02 holds "99"'),
        (["INS*Y*18*001**A******D8*20260501", *insured(1, "001")[1:]], "has died"),
    ],
)
def test_a_part_that_could_change_coverage_and_is_not_handled_rejects_its_record(loop, cause):
    [record] = records_of(x12_file(loop))
    [problem] = record.problems
    assert cause in problem.message and not problem.warning


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"usage": "I"}, 'ISA15 holds "I"'),
        ({"purpose": "9"}, 'BGN08 holds "9"'),
        ({"purpose": ""}, "BGN08 is empty"),
        ({"made": "20260231*0800"}, "BGN03 does not hold a date"),
        ({"header": [until("0531")]}, 'DTP01 holds "357"'),
        ({"header": [until("0531", "007"), until("0601", "007")]}, "twice"),
        ({"header": ["QTY*TO*2"]}, "QTY*TO differs"),
    ],
)
def test_such_a_part_in_the_header_refuses_the_file(options, cause):
    assert cause in refusal_of(x12_file(insured(1, "021"), **options))


def test_a_test_joined_to_a_real_interchange_is_refused():
    assert "ISA15 makes one" in refusal_of(x12_file(insured(1, "021")) + x12_file(insured(2, "021"), usage="T"))
