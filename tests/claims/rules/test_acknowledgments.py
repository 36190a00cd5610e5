"""Replies written from made-up values, so that each can be wrong in just the way that a test needs."""

import io
import tracemalloc
from datetime import date, datetime

import pytest

from claims.rules.acknowledgments.echoes import AckClaim, AckSet
from claims.rules.acknowledgments.replies import needs_ta1, write_277, write_ta1
from claims.rules.x12.values import ClaimFields, LineFields, Party
from formats.x12.ack_999 import write_999
from formats.x12.reader import segments
from formats.x12.replies import Stamp
from tests.claims.judge import pyx12_errors

STAMP = Stamp(41, datetime(2026, 9, 2, 8, 5), date(2026, 9, 1))
ISA = "ISA*00**00**ZZ*HARBOR*30*SLUICE*260831*0800*^*00501*000000123*0*P*:"
GS = "GS*HC*HARBORAPP*SLUICEAPP*20260831*0800*17*X*005010X222A1"
NASTY = ["", " ", "X", "É" * 300, "A*B:C^D~E", "A\nB\r\x1d\x1e\x1f\0", "李", "٣٣", "0001-01-01", "~"]


def edited(segment, changes):
    return [changes.get(number, value) for number, value in enumerate(segment.split("*"))]


def interchange(*faults, isa=None, delimiters="*^:~"):
    return {"header": edited(ISA, isa or {}), "delimiters": list(delimiters), "digest": "", "faults": list(faults)}


def group(*faults, stated="1"):
    return {"header": GS.split("*"), "stated_sets": stated, "faults": list(faults)}


def fault(level="claim", code="7", element="CLM05-1", **changes):
    place = {"position": 20, "line": 20, "tag": element.partition("-")[0][:-2], "loop": "2300", "element": element}
    return place | {"level": level, "code": code, "kind": "invalid", "message": "Wrong.", "warning": False} | changes


CLINIC, PATIENT = Party(id="1234567893", last="CLINIC"), Party(id="M1", last="OKAFOR", first="AMARA", is_person=True)


def claim(*faults, number=1, control="A1", charged=15000, days=("2026-03-10",), **changes):
    fields = {"provider": CLINIC, "subscriber": PATIENT, "patient": PATIENT, "edition": 0, "currency": "USD"}
    lines = [LineFields(date=day) for day in days]
    return AckClaim(number, control, charged, ClaimFields(**fields | {"lines": lines} | changes), list(faults))


def a_set(*claims, loose=(), **changes):
    envelope = {
        "position": 3,
        "control": "0001",
        "version": "005010X222A1",
        "identifier": "837",
        "reference": "B1",
        "claim_type": "professional",
        "encounter": False,
        "faults": [],
        "submitter_id": "HB01",
        "submitter_name": "HARBOR",
        "receiver_id": "SH01",
        "receiver_name": "SLUICE",
    }
    flawed = [each.faults for each in claims if each.faults]
    return AckSet(envelope | changes, list(loose), lambda: flawed, lambda: claims)


def valid(chunks):
    data = "".join(chunks).encode("ascii")
    assert pyx12_errors(data) == []
    return data


def lines(data, *starts):
    return [line.removesuffix("~") for line in data.decode().splitlines() if line.startswith(starts or "")]


def notes(*sets, outer=None, within=None):
    """The 999 from AK1 to AK9, less those that only name a group or set."""
    return lines(valid(write_999(STAMP, outer or interchange(), within or group(), sets)), "IK", "AK9")


def statuses(*claims, **changes):
    return valid(write_277(STAMP, interchange(), group(), [a_set(*claims, **changes)]))


def test_the_judge_finds_a_wrong_count_and_what_is_not_x12():
    assert "SE count" in pyx12_errors(statuses(claim()).replace(b"SE*", b"SE*1"))[0]
    assert pyx12_errors(b"hello")


def test_a_ta1_is_for_a_bad_interchange_or_one_that_asks():
    assert not needs_ta1(interchange())
    assert needs_ta1(interchange(isa={14: "1"}))
    assert needs_ta1(interchange(fault("interchange", "001")))


@pytest.mark.parametrize(
    ("received", "expected"),
    [
        (interchange(), "TA1*000000123*260831*0800*A*000"),
        (interchange(fault("interchange", "001")), "TA1*000000123*260831*0800*R*001"),
        (
            interchange(fault("interchange", "014"), isa={9: "260231", 10: "2500", 13: "A~"}),
            "TA1*000000000*260901*0000*R*014",
        ),
    ],
)
def test_a_ta1_names_the_interchange_and_its_fault(received, expected):
    assert lines(valid(write_ta1(STAMP, received)))[1:] == [expected, "IEA*0*000000041"]


def test_a_clean_group_is_accepted_by_a_999_to_its_sender():
    assert lines(valid(write_999(STAMP, interchange(isa={15: "T"}), group(), [a_set(claim())]))) == [
        "ISA*00*          *00*          *30*SLUICE         *ZZ*HARBOR         *260902*0805*^*00501*000000041*0*T*:",
        "GS*FA*SLUICEAPP*HARBORAPP*20260902*0805*41*X*005010X231A1",
        "ST*999*0041*005010X231A1",
        "AK1*HC*17*005010X222A1",
        "AK2*837*0001*005010X222A1",
        "IK5*A",
        "AK9*A*1*1*1",
        "SE*6*0041",
        "GE*1*41",
        "IEA*1*000000041",
    ]


def test_a_999_gives_each_fault_once_in_order_and_counts_from_the_st():
    inherited = fault("provider", "3", "", tag="N3", loop="2010AA", position=10)
    childless = fault("subscriber", "1", "NM103", loop="2010BA", position=25)
    first = claim(inherited, fault(), fault(code="6", element="CLM02"))
    second = claim(inherited, fault(code="1", element="", tag="smith", loop="HEADER", position=30))
    assert notes(a_set(first, claim(inherited), second, loose=[childless])) == [
        "IK3*N3*8*2010*3",
        "IK3*CLM*18*2300*8",
        "IK4*2**6",
        "IK4*5:1**7",
        "IK3*NM1*23*2010*8",
        "IK4*3**1",
        "IK3*???*28**1",
        "IK5*E*5",
        "AK9*E*1*1*1",
    ]


def test_warnings_and_balancing_are_no_faults_of_syntax():
    assert notes(a_set(claim(fault(warning=True), fault(code="", kind="balance")))) == ["IK5*A", "AK9*A*1*1*1"]


def test_a_fault_of_a_set_or_its_header_rejects_only_that_set():
    count, header = fault("set", "4", "SE01"), fault("header", "7", "BHT02", position=4, loop="")
    assert notes(
        a_set(claim(count), faults=[count]), a_set(claim()), a_set(claim(header)), within=group(stated="3")
    ) == [
        *["IK5*R*4", "IK5*A"],
        *["IK3*BHT*2**8", "IK4*2**7", "IK5*R*5"],
        "AK9*P*3*3*1",
    ]


def test_a_fault_of_a_group_or_interchange_rejects_every_set():
    assert notes(a_set(), within=group(fault("group", "5"), stated="2")) == ["IK5*R", "AK9*R*2*1*0*5"]
    assert notes(a_set(), outer=interchange(fault("interchange", "001"))) == ["IK5*R", "AK9*R*1*1*0"]


def test_a_position_that_does_not_fit_is_left_out_but_still_counts():
    assert notes(a_set(claim(fault(position=2_000_000)))) == ["IK5*E*5", "AK9*E*1*1*1"]


def test_a_277_answers_each_claim_under_its_provider():
    unbalanced = fault(code="", element="CLM02", kind="balance", message="Unbalanced: by 0.50.")
    doctor = Party(last="LIN", first="MEI", tax_id="990000001", is_person=True)
    accepted = claim(fault(warning=True), number=901, days=["2026-03-12", "", "2026-03-10"])
    rejected = claim(unbalanced, control="A2", charged=2050, provider=doctor)
    assert lines(statuses(accepted, rejected))[2:-2] == [
        *["ST*277*0041*005010X214", "BHT*0085*08*41*20260902*0805*TH"],
        *["HL*1**20*1", "NM1*PR*2*SLUICE*****PI*SH01", "TRN*1*41", "DTP*050*D8*20260901", "DTP*009*D8*20260902"],
        *["HL*2*1*21*1", "NM1*41*2*HARBOR*****46*HB01", "TRN*2*B1", "STC*A1:19:PR*20260902*WQ*170.5"],
        *["QTY*90*1", "QTY*AA*1", "AMT*YU*150", "AMT*YY*20.5"],
        *["HL*3*2*19*1", "NM1*85*2*CLINIC*****XX*1234567893", "TRN*1*3", "STC*A1:19:PR**WQ*150"],
        *["QTY*QA*1", "AMT*YU*150"],
        *["HL*4*3*PT", "NM1*QC*1*OKAFOR*AMARA****MI*M1", "TRN*2*A1", "STC*A2:20*20260902*WQ*150"],
        *["REF*1K*901", "DTP*472*RD8*20260310-20260312"],
        *["HL*5*2*19*1", "NM1*85*1*LIN*MEI****FI*990000001", "TRN*1*5", "STC*A1:19:PR**U*20.5"],
        *["QTY*QC*1", "AMT*YY*20.5"],
        *["HL*6*5*PT", "NM1*QC*1*OKAFOR*AMARA****MI*M1", "TRN*2*A2"],
        *["STC*A7:400*20260902*U*20.5********Segment 20 - Unbalanced - by 0.50.", "DTP*472*D8*20260310"],
        "SE*39*0041",
    ]


@pytest.mark.parametrize(
    ("found", "claim_type", "expected"),
    [
        (fault("set", "4", "SE01"), "professional", "A3:21"),
        (fault(), "professional", "A7:249"),
        (fault(), "institutional", "A7:228"),
        (fault(element="SV101-2", loop="2400", kind="missing"), "professional", "A6:454"),
        (fault(element="SV301-3", loop="2400"), "dental", "A7:453"),
        (fault(element="HI01-2"), "professional", "A7:255"),
        (fault("provider", element="NM109", loop="2010AA"), "professional", "A7:562:85"),
        (fault("patient", element="", tag="N3", loop="2010CA", kind="missing"), "professional", "A6:126:QC"),
        (fault(element="NM103", loop="2330A"), "professional", "A7:21"),
    ],
)
def test_a_rejection_has_the_status_that_fits_its_fault(found, claim_type, expected):
    assert lines(statuses(claim(found), claim_type=claim_type), "STC")[-1].split("*")[1] == expected


def test_a_claim_gives_its_first_ten_reasons():
    reasons = lines(statuses(claim(*(fault(message=f"No {n}") for n in range(12)))), "STC*A7")
    assert [reason.split("*")[12] for reason in reasons] == [f"Segment 20 - No {n}" for n in range(10)]


def test_service_dates_are_the_statement_period_or_the_lines_or_the_day_received():
    stay = claim(statement_from="2026-03-01", statement_to="2026-03-31")
    assert lines(statuses(stay, claim(), claim(days=[])), "DTP*472") == [
        "DTP*472*RD8*20260301-20260331",
        "DTP*472*D8*20260310",
        "DTP*472*D8*20260901",
    ]


def test_the_sets_of_a_277_take_consecutive_control_numbers():
    data = valid(write_277(STAMP, interchange(), group(), iter([a_set(claim()), a_set(claim())])))
    assert lines(data, "ST*", "GE") == ["ST*277*0041*005010X214", "ST*277*0042*005010X214", "GE*2*41"]


@pytest.mark.parametrize("theirs", ["|!>$", "\x1d\x1e\x1f\n"])
def test_a_patient_control_number_that_holds_our_delimiters_comes_back_as_it_was(theirs):
    odd = claim(control="A*1:2^3~4", patient=Party(last="O*NEIL~"))
    data = valid(write_277(STAMP, interchange(delimiters=theirs), group(), [a_set(odd)]))
    read = {each.tag: each.elements for each in segments(io.BytesIO(data))}
    assert (read["TRN"][2], read["NM1"][3]) == ("A*1:2^3~4", "O NEIL")


@pytest.mark.parametrize("value", NASTY, ids=range(len(NASTY)))
def test_replies_are_valid_whatever_every_value_is(value):
    outer = interchange(isa=dict.fromkeys(range(1, 17), value))
    within = group(fault("group", value), stated=value) | {"header": ["GS", *[value] * (len(value) % 9)]}
    anybody = Party(**dict.fromkeys(Party.__annotations__, value))
    people = dict.fromkeys(["provider", "subscriber", "patient"], anybody)
    found = fault(code=value, element=value, tag=value, loop=value, message=value)
    claims = [claim(*faults, control=value, charged=-(10**18), days=[value], **people) for faults in ([], [found])]
    texts = {key: value for key, usual in a_set().envelope.items() if isinstance(usual, str)}
    sets = [a_set(*claims, faults=[fault("set", value)], **texts)]
    valid(write_ta1(STAMP, outer))
    valid(write_999(STAMP, outer, within, sets))
    assert sum(each.tag == "HL" for each in segments(io.BytesIO(valid(write_277(STAMP, outer, within, sets))))) == 5


@pytest.mark.parametrize(("write", "providers"), [(write_999, 1), (write_277, 1), (write_277, 2)])
def test_a_reply_is_never_held_in_memory(write, providers):
    def claims():
        for n in range(5000):
            faults = [fault(position=20 * n + 9 + each) for each in range(4)]
            yield claim(*faults, provider=Party(id=f"ID{n % providers}"))

    sets = [a_set()._replace(claims=claims, flawed=lambda: (each.faults for each in claims()))]
    tracemalloc.start()
    try:
        size = sum(map(len, write(STAMP, interchange(), group(), sets)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size
