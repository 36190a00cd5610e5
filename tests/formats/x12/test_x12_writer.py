import io
from datetime import datetime

import pytest

from formats.x12 import writer as x12
from formats.x12.reader import segments


def written(*bodies, known=x12.USUAL):
    us, them = x12.Address("ZZ", "US", "OURAPP"), x12.Address("30", "THEM", "THEIRAPP")
    envelope = x12.Envelope(us, them, 7, datetime(2026, 9, 2, 8, 5), "P", known)
    sets = (x12.transaction_set("835", control, "V1", body) for control, body in enumerate(bodies, 7))
    return "".join(x12.interchange(envelope, x12.functional_group(envelope, "HP", "V1", sets)))


def read(text, tag):
    return [each for each in segments(io.BytesIO(text.encode("ascii"))) if each.tag == tag]


def test_envelopes_count_what_they_hold():
    assert written([x12.segment("SVC", x12.composite("HC", "1", ""), "", "5", "")], []).splitlines() == [
        "ISA*00*          *00*          *ZZ*US             *30*THEM           *260902*0805*^*00501*000000007*0*P*:~",
        "GS*HP*OURAPP*THEIRAPP*20260902*0805*7*X*V1~",
        "ST*835*0007*V1~",
        "SVC*HC:1**5~",
        "SE*3*0007~",
        "ST*835*0008*V1~",
        "SE*2*0008~",
        "GE*2*7~",
        "IEA*1*000000007~",
    ]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("O'BRIEN-LEE", "O'BRIEN-LEE"),
        ("PEÑA Groß", "PENA Gross"),
        ("Łø’æ", "Lo'ae"),
        ("李", "?"),
        ("~A*B:C^D~", "A B C D"),
        ("A＊B", "A B"),
        (" A\r\nB\x1d\x1e\x1f", "A  B"),
        ("ABCDEFGHIJK M", "ABCDEFGHIJK"),
        ("ABCDEFGHIJKLM", "ABCDEFGHIJKL"),
    ],
)
def test_text_becomes_plain_ascii_that_fits(value, expected):
    assert x12.text(value, 12) == expected


@pytest.mark.parametrize(
    ("cents", "expected"), [(0, "0"), (10000, "100"), (1050, "10.5"), (-5, "-0.05"), (10**30, "9" * 16 + ".99")]
)
def test_amounts_have_no_needless_zeros(cents, expected):
    assert x12.amount(cents) == expected


@pytest.mark.parametrize(
    ("value", "known", "expected"),
    [
        ("A-1", "|!>\n", "*^:~"),
        ("A*1", "!^:~", "!^:~"),
        ("A*^:~1", "|!>$", "|!>$"),
        ("A*~1", "\x1d^:\n", "|^:>"),
        ("A*1", ".^:~", "|^:~"),
        ("A*|1", ":^*~", ">^:~"),
    ],
)
def test_only_a_delimiter_that_an_identifier_holds_gives_way(value, known, expected):
    [trace] = read(written([x12.segment("TRN", x12.identifier(value, 50))], known=known), "TRN")
    assert trace.elements == ["TRN", value]
    assert "".join(trace.delimiters) == expected


def test_an_identifier_gives_way_when_no_delimiter_is_free():
    [trace] = read(written([x12.segment("TRN", x12.identifier(f"A*~{x12.SPARE}", 50))]), "TRN")
    assert trace.elements == ["TRN", f"A??{x12.SPARE}"]


def test_a_long_interchange_keeps_its_order_and_heeds_its_last_identifier():
    values = [*map(str, range(30_000)), "A*1"]
    text = written(x12.segment("TRN", x12.identifier(value, 50)) for value in values)
    assert [trace.value(1) for trace in read(text, "TRN")] == values
    assert read(text, "SE")[0].value(1) == "30003"
