import io
import json
import random
import re
from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from formats import blocks
from formats.errors import FormatError
from formats.xml import scanning
from intake.rules.definitions import read_schema
from intake.rules.readers.records import Header, Stated
from intake.rules.readers.xml import shapes, xml_file
from intake.rules.readers.xml.records import RecordReader
from tests.formats.reading import (
    EXAMPLES,
    SCHEMA,
    SCHEMA_XML,
    TODAY,
    block_sizes,
    contents_of,
    damaged,
    read_file,
    records_of,
    refusal_of,
    seeded,
)

FAMILIES = (EXAMPLES / "families.xml").read_text(encoding="utf-8")
PERSON = "Member/Person/Fields/"
SECRET = "900119999"


def document(records="", header=""):
    return f"<dataIntakeScenario>{header}<testFile>{records}</testFile></dataIntakeScenario>"


def record(fields="<FirstName>Ada</FirstName>", entities=""):
    return f"<testRecord><Member><Person><Fields>{fields}</Fields></Person>{entities}</Member></testRecord>"


def test_the_example_gives_its_header_records_and_problems():
    header, records = read_file(FAMILIES)
    assert header == Header(
        group="2012",
        profile="Enrollment",
        independent=False,
        member_id_path=Stated(PERSON + "TaxId", 3),
        family_path=Stated(PERSON + "SubscriberId", 4),
        values={"ExpectedRecordCount": Stated("9", 10)},
    )
    assert [each.line for each in records] == [12, 17, 22, 27, 32, 37, 43, 48, 53]
    assert records[5].incoming["values"]["Coverage"] == [
        {"@": 40, "PlanCode": "DEN", "StartDate": "2026-01-01"},
        {"@": 41, "PlanCode": "HLT", "StartDate": "2026-01-01", "EndDate": "2026-06-30"},
    ]
    birth, gender = (problem for each in records for problem in each.problems)
    assert (birth[:2], gender[:2]) == ((28, PERSON + "BirthDate"), (44, PERSON + "Gender"))
    assert "02-31" not in birth.message
    assert gender.message.startswith('The value "Q" ')


def test_values_are_cleaned_and_say_where_they_stood():
    fields = "<TaxId> 900-11-0001 </TaxId>\n<gender>female</gender>\n<Salary/>\n<LastName>O<!-- -->&apos;<![CDATA[<B]]>"
    [found] = records_of(document(record(fields + "</LastName>")))
    assert found.problems == []
    assert found.incoming["values"]["Person"] == {
        "@": 1,
        "TaxId": "900110001",
        "Gender": "F",
        "@Gender": 2,
        "Salary": "",
        "@Salary": 3,
        "LastName": "O'<B",
        "@LastName": 4,
    }


def test_every_record_with_a_doubtful_or_refused_value_is_told_so():
    fields = f"<Salary>2000000</Salary><FirstName>{'x' * 300}</FirstName>"
    for found in records_of(document(record(fields) * 2)):
        assert [(problem.field, problem.warning) for problem in found.problems] == [
            (PERSON + "Salary", True),
            (PERSON + "FirstName", False),
        ]
        assert len(found.problems[1].message) < 150
        assert found.incoming["values"]["Person"] == {"@": 1, "Salary": "2000000.00", "FirstName": "x" * 255}


@pytest.mark.parametrize(
    ("fields", "entities", "path", "cause"),
    [
        ("\n<Shoe>9</Shoe>", "", PERSON + "Shoe", "no such field"),
        ("<Gender>F</Gender>\n<Gender/>", "", PERSON + "Gender", "twice"),
        (f"\n<TaxId><b>{SECRET}</b></TaxId>", "", PERSON + "TaxId", "only text"),
        (f"\n<Gender>F</Gender>{SECRET}", "", "Member/Person", "text outside"),
        ("", "\n<Pet/>", "Member/Pet", "no such entity"),
        ("", "\n<Person/>", "Member/Person", "twice"),
        ("", f"\n<Address>{SECRET}</Address>", "Member/Address", "text outside"),
        ("", "\n<Address><City>Rye</City></Address>", "Member/Address/City", "inside <Fields>"),
        ("", "</Member>\n<Member>", "", "second <Member>"),
        ("", "\n<testRecord/>", "Member/testRecord", "no such entity"),
    ],
)
def test_a_fault_of_layout_is_a_problem_and_the_rest_is_still_read(fields, entities, path, cause):
    bad, good = records_of(document(record(fields + "<LastName>Lin</LastName>", entities) + record()))
    [problem] = bad.problems
    assert (problem.line, problem.field) == (2, path)
    assert cause in problem.message
    assert SECRET not in problem.message
    assert bad.incoming["values"]["Person"]["LastName"] == "Lin"
    assert good.problems == []


def test_a_record_without_a_member_is_a_problem():
    empty, other = records_of(document("<testRecord/><testRecord><Person/></testRecord>"))
    assert "no <Member>" in empty.problems[0].message
    assert "<Person> is outside <Member>" in other.problems[0].message


@pytest.mark.parametrize(("text", "expected"), [("YES", True), (" y ", True), ("no", False), ("N", False), ("", None)])
def test_independent_is_yes_or_no_in_any_case(text, expected):
    assert read_file(document(header=f"<independent>{text}</independent>"))[0].independent is expected


def test_harmless_header_elements_are_ignored_and_fields_may_stand_among_the_records():
    fields = '<fields><field NAME="Batch">7</field></fields>'
    header, records = read_file(document(record() + fields + record(), "<note><by>HR</by></note>"))
    assert (header.values, len(records)) == ({"Batch": Stated("7", 1)}, 2)


def test_the_header_is_read_without_the_rest_of_the_file():
    assert xml_file.read_header(io.BytesIO(FAMILIES.encode()[:700])).group == "2012"


REFUSED = {
    "line 2: A DTD": '\n<!DOCTYPE a [<!ENTITY e "x">]>' + document(),
    "root is <dataIntakeScenario>": "<RecordSchema/>",
    "no <testFile>": "<dataIntakeScenario/>",
    "second <testFile>": document("</testFile><testFile>"),
    "each member in a <testRecord>": document(record() + "<Member/>"),
    "outside <testFile>": document(header=f"<more>{record()}</more>"),
    "no record inside another": document(f"<testRecord>{record()}</testRecord>"),
    "text outside": document(record() + SECRET + record()),
    "A second document": document() * 2,
    "Yes, No, Y or N": document(header="<independent>maybe</independent>"),
    "given twice": document(header="<profileName>A</profileName>" * 2),
    "must come before": document().replace("</testFile>", "</testFile><independent>Y</independent>"),
    "already given": document('<fields><field NAME="A"/><field NAME="A"/></fields>'),
    "such as <field NAME": document("<fields><field>9</field></fields>"),
    "line 3: This is not well-formed XML: an end tag": document(record(f"\r\r<TaxId>{SECRET}</Tax{SECRET}>")),
    "write them as &amp;": document(record(f"<TaxId>A & {SECRET}</TaxId>")),
    "an entity is not": document(record(f"<TaxId>&n{SECRET};</TaxId>")),
    "prefix is not declared": document(record("<p:TaxId/>")),
    "control character": document(record("<TaxId>\x01</TaxId>")),
    "limit of 256": document(record("<a>" * 300 + "</a>" * 300)),
    "limit of 1 MiB": document(record(" " * (1 << 20)) + record()),
    "30,000 lines": document(record("\n" * 30_001)),
    "limit of 1,000 elements": document(header="<note/>" * 1001),
    "line 23: These bytes are not UTF-8": FAMILIES.encode("cp1252"),
    "declares ISO8859-1 but is in UTF-8": FAMILIES.replace("UTF-8", "ISO-8859-1"),
    "declares the encoding UTF-16": FAMILIES.replace("UTF-8", "UTF-16"),
    "declares the encoding zlib": FAMILIES.replace("UTF-8", "zlib"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_cause_and_none_of_its_values(cause):
    message = refusal_of(REFUSED[cause])
    assert cause in message
    assert SECRET not in message


def test_a_file_cut_at_any_place_is_said_to_be_cut_short():
    data = FAMILIES.encode().rstrip()
    for length in [*range(60, len(data), 37), data.index("ë".encode()) + 1]:
        for step in (xml_file.check, lambda stream, tick: xml_file.split(stream, 4, tick)):
            with pytest.raises(FormatError, match="cut short"):
                step(io.BytesIO(data[:length]), blocks.no_tick)


def test_blank_lines_before_the_declaration_do_no_harm():
    assert contents_of("\r\n\r\n" + FAMILIES) == contents_of(FAMILIES)


def test_lines_are_true_beyond_65535():
    records = records_of(document((record("\n" * 999 + "<Gender>Q</Gender>") + "\n") * 140), size=200)
    assert [each.problems[0].line for each in records] == list(range(1000, 140_001, 1000))


def test_pieces_have_the_size_asked_for_and_each_block_ticks():
    stream, ticks = io.BytesIO(document(record() * 30_000).encode()), []
    _, pieces = xml_file.split(stream, 7000, lambda: ticks.append("split"))
    xml_file.check(stream, lambda: ticks.append("check"))
    assert [piece.records for piece in pieces] == [7000] * 4 + [2000]
    assert ticks == ["split"] * 2 + ["check"] * 2


DECOYS = ["", "", "", "\n", " \n\n", "<!-- </testRecord>\n<testRecord> -->", "<?note </testRecord> ?>"]
NAMES = ["Ada", "Zoë", "Who?!", "a &gt; b", "<![CDATA[</testRecord>]]>", "Mary<!----> <?x?>Ann", "&#x3c0a;", ""]


@st.composite
def awkward_documents(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    def one_record():
        tag = pick("testRecord", "testRecord", "p:testRecord")
        start = tag + pick("", "", " a='>'", ' a="/>" b="\'"', " ")
        if pick(False, False, False, True):
            return f"<{start}/>"
        field = pick("FirstName", "q:FirstName")
        person = f"<Person><Fields>{pick(*DECOYS)}<{field}>{pick(*NAMES)}</{field}></Fields></Person>"
        return f"<{start}>{pick(*DECOYS)}<Member>{person}</Member></{tag}{pick('', '', ' ')}>"

    records = "".join(pick(*DECOYS) + one_record() for _ in range(draw(st.integers(0, 12))))
    default = pick("", ' xmlns="urn:d"')
    return (
        f'{pick(*DECOYS)}<dataIntakeScenario xmlns:p="urn:p"{default}>{pick(*DECOYS)}<testFile xmlns:q="urn:q">'
        f"{records}{pick(*DECOYS)}</testFile></dataIntakeScenario>{pick(*DECOYS)}"
    )


def parsed_whole(text):
    expected = []
    for element in etree.fromstring(text).iter("{*}testRecord"):
        name = element.find(".//{*}FirstName")
        expected.append((element.sourceline, None if name is None else (name.xpath("string()"), name.sourceline)))
    return expected


def line_and_name(found):
    person = found.incoming["values"].get("Person")
    return found.line, person and (person["FirstName"], person.get("@FirstName", person["@"]))


@seeded
@given(
    awkward_documents(),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "ISO-8859-1", "windows-1252"]),
    st.integers(1, 13),
    block_sizes,
)
def test_any_piece_and_block_size_gives_the_records_of_a_whole_parse(text, newline, encoding, size, block):
    data = (f'<?xml version="1.0" encoding="{encoding}"?>' + text.replace("\n", newline)).encode(encoding)
    # With small limits, the window slides within a small file.
    with patch.multiple(scanning, MAX_ELEMENT=400, MAX_TAG=100, RUN=300):
        records = records_of(data, size=size, block=block)
    assert [line_and_name(each) for each in records] == parsed_whole(text)


RIDER = """<Entity TYPE="SEGMENT" NAME="Rider" KEY="Code"><Fields>
    <Field><Name>Code</Name><DataType>Text</DataType></Field></Fields>
  <Entity TYPE="SEGMENT" NAME="Step" KEY="Amount"><Fields>
    <Field><Name>Amount</Name><DataType>Money</DataType></Field></Fields></Entity></Entity>"""
NESTED_XML = SCHEMA_XML.replace("</RecordSchema>", RIDER + "</RecordSchema>")
LAYOUT = {
    "Member": ([], ["Person", "Coverage", "Coverage", "Rider", "Rider"]),
    "Person": (["TaxId", "FirstName", "LastName", "Gender", "Salary"], []),
    "Coverage": (["PlanCode", "StartDate"], []),
    "Rider": (["Code"], ["Step", "Step"]),
    "Step": (["Amount"], []),
}
GOOD = {
    "TaxId": ["900-11-0001", "900110002"],
    "Gender": ["F", "male "],
    "Salary": ["1", "$2,000.50"] * 4 + ["2000000"],
    "Amount": ["1", "2.5"],
    "StartDate": ["2026-01-01", "1 Feb 2026"],
}
TEXTS = ["Ada", "Zoë", "F", "1", "a > b", 'x">y', "Who?!", "Lin  "]
ODD = ["", " ", "\n", " F", "\xa01", "1\n", "a\nb", "\n>1", "a&amp;b", "&#49;", "Q", "\u200b", "<b>1</b>"]
ATTRIBUTES = [" a='>'", ' a=">1"', ' a="/>"', " a='&amp;'", "\n", " a='1'\n"]
STRAYS = [
    "x",
    "<Shoe/>",
    "<Pet/>",
    "<Shoe>9</Shoe>",
    "<Gender>F</Gender>",
    "<testRecord/>",
    "<!-- > -->",
    "<![CDATA[ ]]>",
]


def varied_document(chance):
    """Records of a few skeletons, with values that are mostly good."""

    def rarely(choices, usual="", odds=0.02):
        return chance.choice(choices) if chance.random() < odds else usual

    def element(name, content):
        name = rarely([f"p:{name}", name.lower()], name, 0.1)
        start = name + rarely(ATTRIBUTES)
        return rarely([f"<{start}/>"], f"<{start}>{content}</{name}{rarely([' '])}>")

    def joined(children, gap):
        return "".join(gap + child + rarely(STRAYS, odds=0.005) for child in children) + gap

    def entity(name, gap):
        fields, inner = (chance.sample(names, chance.randint(len(names) // 2, len(names))) for names in LAYOUT[name])
        held = element("Fields", joined([element(field, f"[[{field}]]") for field in fields], gap))
        return element(name, joined([held, *(entity(each, gap) for each in inner)], gap))

    def value(slot):
        return rarely(ODD, chance.choice(GOOD.get(slot[1], TEXTS)))

    skeletons = [gap + element("testRecord", entity("Member", gap)) for gap in chance.choices(["", " ", "\n  "], k=3)]
    records = re.sub(r"\[\[(\w+)]]", value, "".join(chance.choices(skeletons, k=40)))
    text = document(records).replace("<testFile>", '<testFile xmlns:p="urn:p">')
    return text.replace("\n", chance.choice(["\n", "\r\n", "\r"]))


def read_and_count(text, **options):
    """The records as they would be stored, and how many of them the general reader took."""
    taken = []

    class Counted(RecordReader):
        def record(self, element, first_line):
            taken.append(first_line)
            return super().record(element, first_line)

    with patch.object(shapes, "RecordReader", Counted):
        return [json.dumps(each) for each in records_of(text, **options)], len(taken)


def test_records_of_a_known_skeleton_are_exactly_those_of_the_general_reader():
    schema, total, quick = read_schema(NESTED_XML, TODAY), 0, 0
    for seed in range(100):
        chance = random.Random(seed)
        text, size = varied_document(chance), chance.choice([1, 7, 1000])
        with patch.object(shapes, "PATIENCE", -1):
            expected, general = read_and_count(text, schema=schema)
        assert general == len(expected) == 40
        found, general = read_and_count(text, schema=schema, size=size)
        assert found == expected, seed
        total, quick = total + len(found), quick + len(found) - general
    assert quick > total / 4


@pytest.mark.parametrize("gap", ["", "\r\n    "])
def test_a_skeleton_is_parsed_once_for_all_pieces_until_memory_is_full(gap):
    records = "".join(record(f"<TaxId>{900110000 + number}</TaxId>") for number in range(50))
    text, schema = document(records.replace("><", f">{gap}<")), read_schema.__wrapped__(SCHEMA_XML, TODAY)
    found, general = read_and_count(text, schema=schema, size=10)
    assert general == (2 if gap else 1)  # The first of a piece has no blank space before it.
    with patch.object(shapes, "MAX_MEMORY", 0):
        assert read_and_count(text, schema=schema, size=10) == (found, 5 * general)


def test_an_end_tag_like_the_first_records_does_not_end_another_record():
    odd = f"<TESTRECORD>{record()}</TESTRECORD>"
    assert [len(found.problems) for found in records_of(document(record() + odd + record()))] == [0, 2, 0]


def test_a_record_with_no_values_is_not_lost_behind_one_with_a_padded_end_tag():
    pair = record().replace("</testRecord>", "</testRecord >") + "<testRecord></testRecord>"
    assert [len(found.problems) for found in records_of(document(pair * 3))] == [0, 1] * 3


def test_changing_a_record_changes_no_other():
    text = document(record(entities="<Coverage><Fields><PlanCode>HLT</PlanCode></Fields></Coverage>") * 3)
    expected = contents_of(text)
    for found in records_of(text):
        found.incoming["values"]["Person"].clear()
        found.incoming["values"]["Coverage"].pop().clear()
        found.problems.append("changed")
    assert contents_of(text) == expected
    assert [found.problems for found in records_of(text)] == [[]] * 3


SPLINTERS = [b"<", b">", b"<!--", b"<![CDATA[", b"<?", b"</testRecord>", b"<testRecord>", b"<x/>", b"&", b'"', b"\r"]


@seeded
@given(damaged(FAMILIES.encode(), SPLINTERS) | damaged(FAMILIES.encode("utf-16"), SPLINTERS) | st.binary())
def test_damaged_bytes_are_refused_or_give_every_record(data):
    stream = io.BytesIO(data)
    with suppress(FormatError):  # Even out of turn, `read` fails in no other way.
        for piece in xml_file.split(stream, 2, blocks.no_tick)[1]:
            list(xml_file.read(stream, piece.place, SCHEMA))
    try:
        records = records_of(data, size=2)
    except FormatError as refusal:
        assert not re.search("9001|Okafor", str(refusal))
    else:
        text = data.decode("utf-16" if data[0] == 0xFF else "utf-8")
        assert len(records) == len(etree.fromstring(text.lstrip().encode()).findall("testFile/testRecord"))
