import io
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claims.rules.x12.fields import read_fields
from claims.rules.x12.splitting import splitter
from claims.rules.x12.splitting.splitter import split
from formats import blocks
from formats.errors import FormatError
from formats.x12 import chunks
from tests.claims import files
from tests.claims.files import checked, claims, damaged, group, interchange, rejected, saved, transaction_set
from tests.claims.rich_files import RICH
from tests.formats import reading


def one(prefix, control="0001", **options):
    return transaction_set(claims(1, prefix), control, **options)


NESTED = saved(
    interchange(group(one("A"), one("B", "0002")), group(one("C"), control=2)) + interchange(group(one("D")), control=2)
)
NAMED = files.file_of(
    [
        *claims(2),
        *files.subscriber("PEÑA-NÚÑEZ"),
        *files.claim("B1"),
        *files.subscriber("ISA"),
        *files.claim("B2", total="1"),
    ]
).decode()
FLAT = NAMED.replace("\n", "")
WRAPPED = "\r\n".join(FLAT[at : at + 80] for at in range(0, len(FLAT), 80))
SAVED = {
    "a byte order mark": NAMED.encode("utf-8-sig"),
    "CRLF": NAMED.replace("\n", "\r\n").encode(),
    "CR": NAMED.replace("\n", "\r").encode(),
    "a newline as the terminator": NAMED.replace("~", "").encode(),
    "CRLF as the terminator, but for the last": NAMED.replace("~\n", "\r\n").rstrip().encode(),
    "control characters": FLAT.translate(str.maketrans("*:~^", "\x1f\x1d\x1c\x1e")).encode(),
    "swapped delimiters": NAMED.translate(str.maketrans("*:", ":*")).encode(),
    "no line breaks": FLAT.encode(),
    "wrapping": WRAPPED.encode(),
    "wrapping at every letter": "\n".join(FLAT).encode(),
    "blank lines and indents": NAMED.replace("\n", "\n\n  ").encode(),
    "blank lines and Ctrl-Z at the end": f"{NAMED}\r\n\r\n\x1a".encode(),
    "Windows-1252": NAMED.encode("cp1252"),
    "UTF-16": WRAPPED.encode("utf-16"),
    "a trimmed ISA": NAMED.replace("  ", "").replace(" *", "*").encode(),
}


def outline(data):
    return split(io.BytesIO(data), 1000, blocks.no_tick)


def envelope_faults(data):
    envelopes = [
        envelope
        for each in outline(data)
        for envelope in (each.envelope, *(part.envelope for one in each.groups for part in (one, *one.sets)))
    ]
    return [(fault["level"], fault["code"]) for envelope in envelopes for fault in envelope["faults"]]


def meaning(data):
    [envelope] = [each.envelope for each in outline(data)]
    return envelope["digest"], [
        (
            (each.position, each.control, each.charged),
            read_fields("professional", each.blocks, envelope["delimiters"]),
            [(fault["position"], fault["message"]) for fault in each.faults],
        )
        for each in checked(data, size=1).claims
    ]


@pytest.fixture(params=["long chunks", "short chunks"])
def any_chunks(request, monkeypatch):
    if request.param == "short chunks":
        monkeypatch.setattr(chunks, "USUAL_LENGTH", 700)
        monkeypatch.setattr(blocks, "BLOCK", 64)


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_claims_and_digest(way, any_chunks):
    assert meaning(SAVED[way]) == meaning(NAMED.encode())
    assert rejected(SAVED[way]) == ["B2"]
    assert [each[1].subscriber.last for each in meaning(SAVED[way])[1][2:]] == ["PEÑA-NÚÑEZ", "ISA"]


@pytest.mark.parametrize(
    "way", ["CRLF", "CR", "no line breaks", "blank lines and indents", "a newline as the terminator"]
)
def test_a_claim_knows_its_line(way, any_chunks):
    lines = SAVED[way].decode().splitlines()
    assert all(f"CLM*{each.control}*" in lines[each.line - 1] for each in checked(SAVED[way], size=3).claims)


def test_the_digest_tells_other_content_and_test_data_but_not_another_time_of_sending():
    def digest(old, new):
        return outline(NAMED.replace(old, new, 1).encode())[0].envelope["digest"]

    assert digest("", "") == digest("*260901*0800*", "*260902*0900*")
    assert len({digest("", ""), digest("*P*:", "*T*:"), digest("ELM", "OAK"), digest("PEÑA", "PEÓA")}) == 4


def test_envelopes_hold_what_the_sender_said_but_no_password():
    data = saved(interchange(group(one("A", purpose="RP")), usage="T")).replace(
        b"*00*          *Z", b"*01*SECRET1234*Z"
    )
    [(envelope, [(_, [found])])] = outline(data)
    assert (envelope["header"][6], envelope["header"][15]) == ("HARBORBILLING", "T")
    assert (found.envelope["submitter_id"], found.envelope["reference"]) == ("HB01", "B0001")
    assert found.envelope["encounter"]
    assert "SECRET" not in str(outline(data))
    assert "OKAFOR" not in str(found.claim_ranges)


def test_each_interchange_has_its_own_delimiters():
    second = saved(interchange(group(one("B")), control=2)).translate(bytes.maketrans(b"*~:", b"|!>"))
    found = checked(saved(interchange(group(one("A")))) + b"\xef\xbb\xbf" + second)
    assert [(each.control, each.position, each.faults) for each in found.claims] == [("A1", 20, []), ("B1", 47, [])]


@pytest.mark.parametrize("version", ["005010X222", "005010X222A2", "005010X222E1"])
def test_any_errata_label_is_read(version):
    assert [each.faults for each in checked(files.file_of(claims(1), version)).claims] == [[]]


@pytest.mark.parametrize(
    ("start", "new", "fault", "expected"),
    [
        ("SE*", ["SE*99*0001"], ("set", "4"), "A1"),
        ("SE*", ["SE*23*0009"], ("set", "3"), "A1"),
        ("SE*", [], ("set", "2"), "A1"),
        ("GE*", ["GE*3*1"], ("group", "5"), "A1 B1"),
        ("GE*", ["GE*2*9"], ("group", "4"), "A1 B1"),
        ("GE*", [], ("group", "3"), "A1 B1"),
        ("GS*", ["GS*BE*HARBOR*SLUICE*20260901*0800*1*X*005010X222A1"], ("group", "1"), "A1 B1"),
        ("GS*", [], ("interchange", "024"), "A1 B1 C1"),
        ("IEA", ["IEA*1*000000001"], ("interchange", "021"), "A1 B1 C1"),
        ("IEA", ["IEA*2*000000009"], ("interchange", "001"), "A1 B1 C1"),
        ("IEA", [], ("interchange", "023"), "A1 B1 C1"),
        ("ISA", [interchange(usage="X")[0]], ("interchange", "020"), "A1 B1 C1"),
        ("ST*", [], ("set", "6"), "A1"),
    ],
)
def test_a_fault_of_an_envelope_rejects_the_claims_in_it(start, new, fault, expected, any_chunks):
    data = damaged(NESTED, start, *new)
    assert (envelope_faults(data), rejected(data)) == ([fault], expected.split())
    assert len(checked(data).claims) == 4


def test_a_control_number_may_not_repeat_within_its_envelope():
    data = saved(interchange(group(one("A"), one("B")), group(one("C"))))
    assert (envelope_faults(data), rejected(data)) == ([("set", "23"), ("group", "19")], ["B1", "C1"])


def test_a_set_that_is_not_an_837_of_5010_costs_no_other():
    enrollment = ["ST*834*0002*005010X220A1", "BGN*00*1*20260901", "SE*3*0002"]
    data = saved(interchange(group(one("A"), enrollment, one("B", "0003", version="004010X098A1"))))
    assert envelope_faults(data) == [("set", "1"), ("set", "I6")]
    assert [(each.control, each.faults) for each in checked(data).claims] == [("A1", [])]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b" \r\n", "The file is empty"),
        (b"name,amount\nA1,150\n", "not an X12 file"),
        (NESTED.replace(b"*:~", b"**~"), 'element and sub-element delimiters are both "*"'),
        (NESTED.replace(b"*:~", b"*~~"), 'sub-element and segment delimiters are both "~"'),
        (NESTED.replace(b"~", b"*"), 'element and segment delimiters are both "*"'),
        (NESTED.replace(b":", b"\0"), "is a NUL"),
        (damaged(NESTED, "HI", "ISA"), "The ISA segment is damaged"),
        (NESTED + b"Thank you", "An interchange must start here"),
        (NESTED.replace(b"ST*837", b"ST*834"), "This set is an X12 834"),
        (NESTED.replace(b"005010X222A1", b"004010X098A1"), "of version 004010X098A1"),
        (saved(interchange()), "no transaction set"),
        (damaged(NESTED, "N3", *["N3*" + "A" * 50] * 2000), "provider's segments are longer than the limit"),
        (damaged(NESTED, "HI", *["K3*" + "A" * 80] * 15_000), "A claim is longer than the limit"),
        (damaged(NESTED, "HI", "K3*" + "A" * 2_000_000), "limit of 1,048,576 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(data, words):
    with pytest.raises(FormatError) as refusal:
        outline(data)
    assert words in str(refusal.value)


def test_a_file_cut_short_anywhere_is_refused():
    data = files.file_of(claims(1)).rstrip(b"~\n")
    for length in range(3, len(data)):
        with pytest.raises(FormatError, match="cut short"):
            outline(data[:length])


def test_too_many_sets_are_refused(monkeypatch):
    monkeypatch.setattr(splitter, "MAX_ENVELOPES", 3)
    with pytest.raises(FormatError, match="more than the limit of 3 sets"):
        outline(NESTED)


SPLINTERS = [
    *"~ * : ~~ ~HL* ~CLM* ~CLM~ ~LX*1~ ~SE* ~ST*837*9~ ~GS~ ~GE~ ~IEA* ~ISA* ~ISA~ ~SBR*P~ ~TA1~".split(),  # noqa: SIM905
    *["\0", "\n", "\r", " ", "\x1a", "\x1d", "\ud800", "é", "²"],
]


@settings(reading.seeded, max_examples=400)
@given(
    st.binary(max_size=200)
    | st.sampled_from([NESTED, *RICH.values(), *SAVED.values()]).flatmap(
        lambda data: reading.damaged(data, [each.encode(errors="surrogatepass") for each in SPLINTERS])
    )
)
def test_any_bytes_give_a_refusal_or_a_result_that_can_be_stored(data):
    try:
        interchanges = outline(data)
    except FormatError as refusal:
        assert refusal.message
        return
    result = checked(data)
    fields = [
        read_fields("professional", each.blocks, interchanges[0].envelope["delimiters"]) for each in result.claims
    ]
    assert result == checked(data, size=1)
    assert (
        b"\\u0000" not in json.dumps([interchanges, result, msgspec.to_builtins(fields)], ensure_ascii=False).encode()
    )
