import io
import random

import pytest

from claims.rules.x12.checking import states
from claims.rules.x12.guides.loops import loops_of
from claims.rules.x12.guides.maps import Loop
from claims.rules.x12.splitting import claim_ranges
from claims.rules.x12.splitting.splitter import split
from claims.rules.x12.values import is_rejected
from formats.blocks import no_tick
from tests.claims import files
from tests.claims.files import EXAMPLES, checked, claim, damaged, file_of, patient, provider, rejected, subscriber
from tests.claims.rich_files import RICH, with_one_element_changed, with_one_segment_changed

FAMILIES = file_of(
    [
        *[*provider(), *subscriber(), *claim("A1", ("100", "50")), *claim("A2")],
        *[*subscriber(), *patient(), *claim("A3"), *patient("ADA"), *claim("A4")],
        *[*provider("1987654328"), *subscriber(), *claim("A5"), *subscriber(), *claim("A6")],
    ]
)
DENTAL = (EXAMPLES / "dental.837").read_bytes()
VALID = {**RICH, "families": FAMILIES, "dental": DENTAL}


def faults_in(data):
    claims, loose = checked(data)
    faults = [*(fault for each in claims for fault in each.faults), *loose]
    return list({(fault["position"], fault["message"]): fault for fault in faults}.values())


@pytest.mark.parametrize("data", [*VALID.values(), *(path.read_bytes() for path in EXAMPLES.glob("*.837"))], ids=len)
def test_a_valid_file_has_no_faults(data):
    assert checked(data).claims
    assert faults_in(data) == []


def test_a_claim_comes_with_its_place_its_totals_and_the_loops_above_it():
    first, _, _, fourth, *_ = checked(FAMILIES).claims
    assert first[:5] == (20, 20, "A1", 15000, 2)
    assert [(block.level, block.position) for block in fourth.blocks] == [
        ("provider", 8),
        ("subscriber", 33),
        ("patient", 51),
        ("claim", 57),
    ]
    assert fourth.blocks[-1].text.split("\n") == claim("A4")


@pytest.mark.parametrize(
    ("start", "new", "element", "code", "words"),
    [
        ("CLM", "CLM*A1*151***11:B:1*Y*A*Y*Y", "CLM02", "", "is 151.00, but the service lines add up to 150.00"),
        ("CLM", "CLM*A1****11:B:1*Y*A*Y*Y", "CLM02", "1", "is required"),
        ("CLM", "CLM*A1*1,50***11:B:1*Y*A*Y*Y", "CLM02", "6", "must be a number"),
        ("CLM", "CLM*A1*150.001***11:B:1*Y*A*Y*Y", "CLM02", "6", "fraction of a cent"),
        ("CLM", "CLM*A1*10000000000***11:B:1*Y*A*Y*Y", "CLM02", "5", "less than ten billion"),
        ("CLM", "CLM*A1*150*X**11:B:1*Y*A*Y*Y", "CLM03", "I10", "is not used"),
        ("CLM", "CLM*A1*150***11:B:1*Q*A*Y*Y", "CLM06", "7", 'has "Q", which is not one of its codes. Use N, Y.'),
        ("CLM", "CLM*A1*150***11:B:1:1*Y*A*Y*Y", "CLM05", "13", "4 components"),
        ("CLM", "CLM*A1*150***11:B:1*OKAFOR*A*Y*Y", "CLM06", "7", "is too long to be one of its codes. Use N, Y."),
        ("CLM", "CLM*A1*150***11:B:1*Y*A*Y*Y**AA:QQ", "CLM11-2", "7", "not one of its codes"),
        ("HI", "HI*QQ:R69", "HI01-1", "7", "Use ABK, BK"),
        ("HI", "HI*ABK:R69 ", "HI01-2", "6", "ends in a space"),
        ("HI", "HI*ABK:R\x0069", "HI01-2", "6", "control character"),
        ("HI", "HI*ABK:R69*", "", "8", "ends in an element delimiter"),
        ("LX", "LX*1*1", "LX02", "3", "has 2 elements"),
        ("LX*2", "LX*3", "LX01", "I12", "this is line 2"),
        ("SV1", "SV1*HC:99213:A*100*UN*1***1", "SV101-3", "4", "too short"),
        ("DTP", "DTP*472*D8*20260229", "DTP03", "8", "a real date"),
        ("DTP", "DTP*472*RD8*20260228", "DTP03", "8", "two real dates"),
    ],
)
def test_an_error_in_a_claim_rejects_it_alone_and_names_the_segment_element_and_cause(start, new, element, code, words):
    data = damaged(FAMILIES, start, new)
    [fault] = faults_in(data)
    assert rejected(data) == ["A1"]
    assert files.segments_of(data)[fault["position"] - 1] == new.strip()
    assert (fault["level"], fault["element"], fault["code"]) == ("claim", element, code)
    assert words in fault["message"]


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("start", "new", "level", "element", "expected"),
    [
        ("BHT", "BHT*0019*00*B1*20261301*0800*CH", "header", "BHT04", "A1 A2 A3 A4 A5 A6"),
        ("N4", "N4*BOSTON*MAS*021101234", "provider", "N402", "A1 A2 A3 A4"),
        ("DMG", "DMG*D8*19800314*Q", "subscriber", "DMG03", "A1 A2"),
        ("NM1*85", "NM1*85*2*HARBOR CLINIC*****XX", "provider", "NM109", "A1 A2 A3 A4"),
        ("DMG", "DMG*D8*19800230*F", "subscriber", "DMG02", "A1 A2"),
        ("HL*3", "HL*9*1*22*1", "subscriber", "HL01", "A3 A4"),
        ("HL*3", "HL*3*2*22*1", "subscriber", "HL02", "A3 A4"),
        ("HL*3", "HL*3*1*23*1", "subscriber", "HL03", "A3 A4"),
        ("PAT", "PAT*18", "patient", "PAT01", "A3"),
    ],
)
def test_an_error_in_a_loop_rejects_the_claims_under_it(start, new, level, element, expected, size):
    data = damaged(FAMILIES, start, new)
    assert rejected(data, size) == expected.split()
    assert [(fault["level"], fault["element"]) for fault in faults_in(data)] == [(level, element)]


@pytest.mark.parametrize("name", VALID)
@pytest.mark.parametrize("how", ["left out", "misspelt", "followed by an unknown one"])
def test_one_damaged_segment_gives_at_most_two_errors_and_costs_no_other_claim(name, how):
    segments, claims = files.segments_of(VALID[name]), checked(VALID[name]).claims
    for index in range(7, len(segments) - 3):
        old = segments[index]
        new = {"left out": [], "misspelt": [f"ZZZ*{old.partition('*')[2]}"]}.get(how, [old, "ZZZ*1"])
        data = files.saved(files.recounted([*segments[:index], *new, *segments[index + 1 :]]))
        above = {
            each.control
            for each in claims
            for block in each.blocks
            if 0 <= index + 1 - block.position <= block.text.count("\n")
        }
        errors = [fault for fault in faults_in(data) if not fault["warning"]]
        assert bool(new) <= len(errors) <= 2, old
        assert set(rejected(data)) <= above, old


def test_the_claims_of_a_subscriber_without_an_hl_are_not_given_to_the_one_before():
    data = damaged(file_of([*files.claims(1), *subscriber("LIN"), *claim("B1"), *claim("B2")]), "HL*3")
    assert rejected(data, size=1) == ["B1", "B2"]
    assert "LIN" in checked(data, size=1).claims[-1].blocks[1].text


def test_a_claim_without_its_clm_is_a_fault_over_no_claim():
    claims, [fault] = checked(damaged(FAMILIES, "CLM*A2"))
    assert [(each.control, each.service_lines, each.faults) for each in claims[:2]] == [("A1", 2, []), ("A3", 1, [])]
    assert (fault["tag"], fault["kind"], fault["position"]) == ("CLM", "missing", 28)


@pytest.mark.parametrize(
    ("loops", "words"),
    [
        ([], "no provider (loop 2000A) under this header"),
        (provider(), "no subscriber (loop 2000B) under this provider"),
        (provider() + claim(), "no subscriber (loop 2000B) above this claim"),
        (provider() + subscriber() + patient(), "no claim (loop 2300) under this patient"),
        (provider() + patient() + claim(), "no subscriber (loop 2000B) above this patient"),
        (provider() + subscriber() + claim(charges=["1"] * 51), "may have 50 service lines"),
        (provider() + subscriber() + claim() + ["DTP*472*D8*20260310"], "may occur only once"),
        (provider() + subscriber() + ["NM1*PR*2*OTHER*****PI*O1"] + claim(), "Loop 2010BB"),
    ],
)
def test_loops_must_nest_and_repeat_as_the_guide_says(loops, words):
    [fault] = faults_in(file_of(loops))
    assert words in fault["message"]


def test_claims_beyond_a_subscribers_hundred_are_rejected():
    loops = provider() + subscriber() + [each for number in range(102) for each in claim(f"A{number + 1}")]
    assert rejected(file_of(loops), size=7) == ["A101", "A102"]


@pytest.mark.parametrize(
    ("data", "element"),
    [
        (file_of(provider("1234567890") + subscriber() + claim()), "NM109"),
        (damaged(FAMILIES, "N4", "N4*BOSTON*MA*02110"), "N403"),
        (damaged(RICH["institutional"], "N4", "N4*BOSTON*MA*02110"), "N403"),
        (damaged(RICH["institutional"], "LX*2", "LX*5"), "LX01"),
    ],
    ids=["npi", "zip", "institutional zip", "institutional line"],
)
def test_a_warning_rejects_nothing(data, element):
    assert [(fault["element"], fault["warning"]) for fault in faults_in(data)] == [(element, True)]
    assert rejected(data) == []


def test_a_dme_certificate_is_not_taken_for_the_other_pwk_of_its_line():
    assert faults_in(damaged(FAMILIES, "SV1", "SV1*HC:E0431*100*UN*1***1", "PWK*CT*AD")) == []


@pytest.mark.parametrize(
    ("start", "new", "element"),
    [
        ("SV3", "SV3*AD:D0120*56", "CLM02"),
        ("SV3", "SV3*AD*55", "SV301-2"),
        ("SV3", "SV3*AD:D0120*55****ONE", "SV306"),
        ("DTP", "DTP*472*D8*20260532", "DTP03"),
    ],
)
def test_a_dental_claim_is_checked_for_balance_and_the_fields_in_use(start, new, element):
    data = damaged(DENTAL, start, new)
    assert ([fault["element"] for fault in faults_in(data)], rejected(data)) == ([element], ["D1"])


def test_no_message_quotes_what_could_tell_of_a_person():
    data = damaged(FAMILIES, "NM1*IL", "NM1*IL*OKAFOR*AMARA*****900110001*" + "9" * 90, "OKAFOR AMARA*19800314")
    data = damaged(data, "DMG", "DMG*D8*198003140*F")
    words = str(faults_in(data))
    assert len(faults_in(data)) > 3
    assert not any(secret in words for secret in ("OKAFOR", "AMARA", "900110001", "19800314"))


def test_a_claim_keeps_a_bounded_number_of_errors_and_a_bounded_control_number():
    [found] = checked(file_of(provider() + subscriber() + claim("A" * 999) + ["ZZZ*1"] * 500)).claims
    assert (len(found.faults), found.control, is_rejected(found.faults)) == (20, "A" * 255, True)


def test_the_result_does_not_depend_on_the_size_of_the_claim_ranges():
    rng = random.Random(1)
    for _ in range(150):
        data = rng.choice(list(VALID.values()))
        for _ in range(rng.randint(1, 6)):
            data = with_one_segment_changed(data, rng) if rng.random() < 0.7 else with_one_element_changed(data, rng)[0]
        if data.count(b"ST*837*0001*00501") == data.count(b"\nIEA*") == 1:
            assert checked(data, size=1) == checked(data, size=2) == checked(data)


def test_the_result_does_not_depend_on_what_is_remembered(monkeypatch):
    expected = checked(RICH["professional"])
    monkeypatch.setattr(states, "MAX_REMEMBERED", 3)
    monkeypatch.setattr(states, "MAX_STATES", 3)
    monkeypatch.setattr(states, "_memory", type(states._memory)())
    assert checked(RICH["professional"]) == expected


def test_a_piece_of_long_claims_ends_early(monkeypatch):
    monkeypatch.setattr(claim_ranges, "MAX_RANGE_BYTES", 100_000)
    data = file_of(files.claims(1000))
    sizes = [
        claim_range.claims for claim_range in split(io.BytesIO(data), 5000, no_tick)[0].groups[0].sets[0].claim_ranges
    ]
    assert (sum(sizes), len(sizes) > 1, rejected(data)) == (1000, True, [])


@pytest.mark.parametrize("claim_type", ["professional", "institutional", "dental"])
def test_every_segment_of_a_guide_can_be_compiled_and_explained(claim_type):
    waiting = list(loops_of(claim_type).values())
    for each in waiting:
        if isinstance(each, Loop):
            waiting += each.children
        else:
            assert not each.proves(each.tag)
            assert each.findings(each.tag) or not each.layout[0]


@pytest.mark.parametrize(
    ("start", "segment", "elements"),
    [
        ("N4*BOSTON*MA*02134", "N4*LAVAL*QC*H7N1A1*CA", ["N402"]),
        ("N4*BOSTON*MA*02134", "N4*JUBA***SS", ["N404"]),
        ("CLM", "CLM*A1*150***97:B:1*Y*A*Y*Y", ["CLM05-1"]),
        ("OI", "OI***Y***Y~MOA***N782*MA01*N999", ["MOA03", "MOA05"]),
        ("AMT*D", "CAS*CO*311*50~AMT*D*100", []),
    ],
)
def test_a_code_that_is_newer_than_our_copy_of_its_list_rejects_nothing(start, segment, elements):
    other = ["SBR*P*18*******CI", "AMT*D*100", "OI***Y***Y", "NM1*IL*1*OKAFOR*AMARA****MI*X1", "NM1*PR*2*B*****PI*OP01"]
    data = file_of([*provider(), *subscriber(), *claim()[:2], *other, *claim()[2:]])
    [found] = checked(damaged(data, start, *segment.split("~"))).claims
    assert [(fault["element"], fault["warning"]) for fault in found.faults] == [(each, True) for each in elements]


def test_a_code_of_the_wrong_length_is_still_an_error():
    assert rejected(damaged(file_of(files.claims(1)), "N4*BOSTON*MA*02134", "N4*BOSTON*MASS*02134")) == ["A1"]
