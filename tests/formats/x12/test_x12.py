import io

import pytest

from formats.blocks import no_tick
from formats.errors import FormatError
from formats.x12.chunks import chunks
from formats.x12.envelopes import checked
from formats.x12.reader import MAX_SEGMENT, Delimiters, segments

ISA = "ISA*00*          *00*          *ZZ*SENDER         *ZZ*RECEIVER       *260601*0900*^*00501*000000007*0*T*:~"
CLAIM = ISA + "\nGS*HC*S*R*20260601*0900*7*X*005010X222A1~\nST*837*1~\nSV1*HC:99213*40~\nSE*3*1~\nGE*1*7~IEA*1*7~"


def tokenize(text):
    return list(checked(segments(io.BytesIO(text.encode()))))


def test_a_segment_knows_its_elements_line_position_and_offset():
    service = tokenize(CLAIM)[3]
    assert service.elements == ["SV1", "HC:99213", "40"]
    assert (service.line, service.position, service.offset) == (4, 4, CLAIM.index("SV1"))
    assert (service.value(2), service.value(9)) == ("40", "")
    assert service.delimiters == Delimiters("*", "^", ":", "~")


def test_each_interchange_has_its_own_delimiters():
    found = tokenize(CLAIM + "\n\ufeff" + CLAIM.translate(str.maketrans("*~:", "|!*")))
    assert [segment.elements for segment in found if segment.tag == "SV1"] == [
        ["SV1", "HC:99213", "40"],
        ["SV1", "HC*99213", "40"],
    ]


def test_an_isa_whose_padding_was_trimmed_is_read():
    assert len(tokenize(CLAIM.replace(" ", ""))) == 7


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("*:~", "**~", 'The element and sub-element delimiters are both "*"'),
        ("*:~", "*~~", 'The sub-element and segment delimiters are both "~"'),
        ("*^*", "*:*", 'The repetition and sub-element delimiters are both ":"'),
        ("*^*", "***", 'The element and repetition delimiters are both "*"'),
        ("*:~", "*A~", "The sub-element delimiter in the ISA must be"),
        ("*260601*0900*^", "*^", "The ISA segment is damaged"),
        ("SE*3", "SE*4", "line 5: Segment 5: SE01 is 4, but the number of segments is 3"),
        ("SE*3*1", "SE*3*2", "SE02 differs from that in ST02"),
        ("GE*1*7", "GE*2*7", "GE01 is 2, but the number of sets is 1"),
        ("GE*1*7", "GE*1*8", "GE02 differs from that in GS06"),
        ("IEA*1*7", "IEA*0*7", "IEA01 is 0, but the number of groups is 1"),
        ("IEA*1*7", "IEA*1*8", "IEA02 differs from that in ISA13"),
        ("SE*3*1~", "", "SE was expected"),
        ("GE*1*7~", "N3*X~GE*1*7~", "ST or GE was expected"),
        ("IEA*1*7~", "", "cut short"),
        ("IEA*1*7~", "IEA*1*7~\nThank you", "line 7: An interchange must start here"),
        ("*40", "*" + "4" * MAX_SEGMENT, "line 4: A segment has no terminator within the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_interchange_is_refused_with_its_cause(old, new, expected):
    with pytest.raises(FormatError) as refusal:
        tokenize(CLAIM.replace(old, new))
    assert expected in str(refusal.value)


def folded(text, end):
    lines = text.replace("~\n", "~").split("~")
    return "".join(line[at : at + 80] + end for line in lines for at in range(0, len(line), 80))


def in_chunks(text):
    found = [reading.chunk for reading in chunks(io.BytesIO(text.encode()), no_tick, ("ST",))]
    return [each.segment(at) for each in found for at, letter in enumerate(each.text) if letter == "\n"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("read", [tokenize, in_chunks])
def test_where_lines_end_segments_the_isa_may_be_wrapped_and_no_other(read, end):
    found = read(folded(CLAIM * 2, end))
    assert [each.elements for each in found] == [each.elements for each in tokenize(CLAIM * 2)]
    assert [each.line for each in found[:9]] == [1, 3, 4, 5, 6, 7, 8, 9, 11]
    assert len(read(folded(CLAIM.replace("*40", "*" + "4" * 67), end))) == 7
    with pytest.raises(FormatError, match=r"line 5: .* wrapped at 80 columns"):
        read(folded(CLAIM.replace("*40", "*" + "4" * 70), end))
