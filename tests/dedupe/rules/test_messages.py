import codecs
import random
import re
import tracemalloc

import pytest

from dedupe.rules.messages import bodies
from dedupe.rules.messages.envelopes import read_envelope
from dedupe.rules.messages.layout import LAYOUT
from dedupe.rules.messages.replies import as_text, write_reply
from dedupe.rules.namespaces import read_namespace
from formats.blocks import no_tick
from formats.errors import FormatError
from tests.dedupe.rules.reading import (
    BODY,
    EXAMPLES,
    FIRST,
    HEADERS,
    MCD,
    USR,
    envelope_of,
    fields_of,
    items_of,
    outline_of,
    stream_of,
    with_usr,
)
from tests.formats.mq_headers import header

ACCENTED = FIRST.replace("5012", "Peña").replace("TransactionServer", "Núñez")
ITEM = '<record><fields><field name="A">1</field></fields></record>'


def holding(records, total=9, other=""):
    totals = f"<totals><totalItems>{total}</totalItems></totals>"
    return f"{MCD}\n{USR}\n<duplicateCheck>{totals}{other}<records>\n{records}</records></duplicateCheck>"


def test_the_example_gives_its_envelope_and_its_items_with_their_lines():
    usr = {"Namespace": "DUP_PAYMENT", "GroupId": "G1", "ClientId": "TransactionServer", "UowName": "20261201_0001"}
    assert envelope_of(FIRST)[:5] == ("dupCheck", usr, "text", True, "")
    found = [(line, fields["PAYMENT_ID"], fields["AUX_ONUS"]) for line, fields in items_of(FIRST)]
    assert found == [(7, "1001", "5012"), (8, "1002", "830"), (9, "1003", "")]


@pytest.mark.parametrize("name", ["1-first.big-endian.bin", "2-repeats.little-endian.bin"])
def test_a_binary_example_reads_as_its_text_does(name):
    binary, text = (EXAMPLES / name).read_bytes(), (EXAMPLES / f"{name.split('.')[0]}.txt").read_bytes()
    assert envelope_of(binary)[:3] == (*envelope_of(text)[:2], "binary")
    assert fields_of(binary) == fields_of(text)


SAVED = {
    "mark": codecs.BOM_UTF8 + ACCENTED.encode(),
    "mark before the body": ACCENTED.replace("<?xml", "\ufeff<?xml"),
    "utf-16": ACCENTED.replace("\n", "\r\n").encode("utf-16"),
    "unmarked utf-16": ACCENTED.encode("utf-16-be"),
    "declared windows-1252": ACCENTED.replace("UTF-8", "windows-1252").encode("cp1252"),
    "old mac": ACCENTED.replace("\n", "\r"),
    "blank lines": "\n \n" + ACCENTED.replace("\n", "\n\n"),
    "one line": ACCENTED.replace("\n", ""),
    "indented": ACCENTED.replace("><", ">\n  <"),
    "usr first": ACCENTED.replace(MCD, "").replace("</usr>", f"</usr>{MCD}"),
    "other folders": f"<!-- saved -->\n<jms><Dst>a&b</Dst></jms><mqext/>{ACCENTED}",
    "other case": ACCENTED.replace("dupCheck", " DUPCHECK ").replace("ClientId", "clientid").replace("cord>", "CORD>"),
    "single quotes": ACCENTED.replace('"', "'"),
    "cdata and comments": ACCENTED.replace("830", "8<!-- </record> --><![CDATA[3]]>&#48;"),
    "namespace": ACCENTED.replace("<duplicateCheck", '<duplicateCheck xmlns="urn:a" xmlns:d="urn:b"')
    .replace("record>", "d:record>")
    .replace("<field ", '<field d:type="text" '),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it_reads_the_same(form):
    assert envelope_of(SAVED[form])[:5] == envelope_of(ACCENTED)[:5]
    assert fields_of(SAVED[form]) == fields_of(ACCENTED)


@pytest.mark.parametrize(
    ("ccsid", "codec"),
    [(1208, "utf-8"), (0, "utf-8"), (1200, "utf-16-be"), (13488, "utf-16"), (819, "latin-1"), (500, "cp500")],
)
def test_the_header_and_not_the_declaration_gives_a_binary_bodys_encoding(ccsid, codec):
    data = header(MCD, USR, ccsid=ccsid) + BODY.replace("5012", "Peña").encode(codec)
    assert fields_of(data) == fields_of(ACCENTED)


@pytest.mark.parametrize(("ccsid", "cause"), [(1200, "not XML in UTF-16"), (943, "CodedCharSetId is 943")])
def test_a_false_or_unknown_encoding_is_refused(ccsid, cause):
    with pytest.raises(FormatError, match=cause):
        envelope_of(header(MCD, USR, ccsid=ccsid) + BODY.encode())


@pytest.mark.parametrize("name", ["Type", "type", "JMSType", "jmstype"])
def test_a_bare_body_takes_only_the_known_names_from_its_headers(name):
    headers = {name: "dupCheck", "namespace": "N", "GROUPID": "G", "ClientId": " C", "UowName": "U", "ack": "1"}
    usr = {"Namespace": "N", "GroupId": "G", "ClientId": "C", "UowName": "U"}
    assert envelope_of(BODY, headers)[:3] == ("dupCheck", usr, "headers")
    assert fields_of(BODY, headers) == fields_of(FIRST)


def test_folders_outrank_headers_and_type_outranks_a_clients_own_header():
    assert envelope_of(FIRST, HEADERS) == envelope_of(FIRST)
    assert envelope_of(BODY, {"type": "text", **HEADERS}).type == "dupCheck"


@pytest.mark.parametrize(
    ("element", "mode"),
    [(f"<BatchMode>{text}</BatchMode>", True) for text in ("TRUE", "1", "yes", "")]
    + [(f'<BatchMode dt="boolean">{text}</BatchMode>', False) for text in ("False", "0", " NO ")]
    + [('<BatchMode xsi:nil="true"/>', True)],
)
def test_batch_mode_is_true_unless_it_says_otherwise(element, mode):
    assert envelope_of(with_usr(element)).batch_mode is mode


@pytest.mark.parametrize(("text", "day"), [("20261201", "2026-12-01"), ("01/02/2026", ""), ("Day 7", "")])
def test_the_business_day_is_a_date_only_where_it_can_mean_one(text, day):
    envelope = envelope_of(with_usr(f"<BusinessDay>{text}</BusinessDay>"))
    assert (envelope.business_day, envelope.usr["BusinessDay"]) == (day, text)


REFUSED = {
    'Type is "dupFind", which is unknown': FIRST.replace("dupCheck", "dupFind"),
    "no <mcd> folder with a <Type>": FIRST.replace(MCD, ""),
    "Type is given twice": MCD.replace("dupCheck", "dupRemove") + FIRST,
    "has no type: it starts with neither": BODY,
    "has no GroupId or UowName": FIRST.replace(">G1<", "> <").replace("UowName", "Name"),
    "GroupId is given twice": with_usr("<groupid>G2</groupid>"),
    'BatchMode cannot be "maybe"': with_usr("<BatchMode>maybe</BatchMode>"),
    "PresId has more than the limit of 255": with_usr(f"<PresId>{'x' * 256}</PresId>"),
    "PresId has a line break": with_usr("<PresId>a\nb</PresId>"),
    "past the limit of 1,000 elements": with_usr("<a/>" * 1000),
    "line 2: The <usr> folder is not closed": FIRST.replace("</usr>", ""),
    "line 2: The <usr> folder cannot be read": with_usr("<PresId>a & b</PresId>"),
    "has no body": MCD + USR,
    "line 4: .* not <duplicateCheck>": FIRST.replace("duplicateCheck", "payments"),
    "line 8: This is not well-formed": FIRST.replace("830", "8 & 30"),
    "line 7: These bytes are not UTF-8": FIRST.replace("5012", "Peña").encode("cp1252"),
    "cut short": FIRST[:-200],
    "DTD": FIRST.replace("<duplicateCheck>", "<!DOCTYPE a><duplicateCheck>"),
    "follows the end of the document": FIRST + FIRST,
    "3 items, which is more than its totalItems of 2": FIRST.replace(">3<", ">2<"),
    "has no totalItems": FIRST.replace("<totalItems>3</totalItems>", ""),
    "line 5: totalItems is not a number": FIRST.replace(">3<", ">three<"),
    "totalItems must be a whole number from 0": holding("", total=-1),
    "totalItems is given twice": holding(ITEM, other="<totalItems>1</totalItems>"),
    "may have no items": FIRST.replace("dupCheck", "dupDelUOW"),
    "line 3: An item or a field is out of place": holding("", other=ITEM),
    "line 4: <records> may hold only": holding(f"<batch>{ITEM}</batch>"),
    "put no record inside another": holding(f"<record>{ITEM}</record>"),
    "line 4: This item has <fields> twice": holding("<record><fields/><fields/></record>"),
    "line 5: An item or a field is out of place": holding(ITEM + '\n<record><field name="A">1</field></record>'),
    "line 5: This item has a field twice": holding(
        ITEM + "\n" + ITEM.replace("</f", '</field><field name="a">2</f', 1)
    ),
    "<record> holds loose text": holding("<record>1,2</record>"),
    'line 4: The attribute "value" of <field>': holding(ITEM.replace(">1<", ' value="1"><')),
    '"b" is not understood in <field>': holding(ITEM.replace(">1<", "><b>1</b><")),
    '"A" is not understood in <fields>': holding("<record><fields><A>1</A></fields></record>"),
    "a field with no name": holding(ITEM.replace(' name="A"', "")),
    'The status "re-run" is unknown': holding(ITEM, other='<status code="re-run"/>'),
    'The status "test" is unknown': holding(ITEM, other="<status>Test</status>"),
    "text outside the records": holding(f"{ITEM}4400112233,100"),
    '"Batch_Mode" nearly matches BatchMode': with_usr("<Batch_Mode>false</Batch_Mode>"),
    '"Options.BatchMode" nearly matches': with_usr("<Options><BatchMode>false</BatchMode></Options>"),
    '"IsRerun" does not mark a rerun': with_usr("<IsRerun>true</IsRerun>"),
    "<BatchMode> has an attribute that MQ does not define": with_usr('<BatchMode value="false"/>'),
    "nil and yet has a value": holding(ITEM.replace(">1<", ' nil="true">1<')),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_message_is_refused_with_the_cause(cause):
    with pytest.raises(FormatError, match=cause):
        items_of(REFUSED[cause])


EVERY_PART = holding(ITEM, other='<status code="new"></status><note>a</note>')


@pytest.mark.parametrize("part", LAYOUT)
@pytest.mark.parametrize("addition", [' void="true">', "><void/>"])
def test_an_unknown_attribute_or_element_refuses_the_message_wherever_it_is(part, addition):
    assert fields_of(EVERY_PART) == [{"A": "1"}]
    with pytest.raises(FormatError, match=r"is not understood|may hold only"):
        items_of(re.sub(rf"(<{part}\b[^>]*)>", rf"\1{addition}", EVERY_PART, flags=re.IGNORECASE))


def test_parts_that_cannot_change_the_result_pass():
    schema = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="Dup.xsd"'
    text = with_usr("<Rerun>false</Rerun><BatchId>7</BatchId><Region>East</Region>")
    text = text.replace("<duplicateCheck", f"<duplicateCheck {schema}").replace("<record>", '<record id="1">')
    assert fields_of(text.replace('"AUX_ONUS"><', '"AUX_ONUS" xsi:nil="true"><')) == fields_of(FIRST)


def test_a_transport_header_that_nearly_matches_a_setting_refuses_the_message():
    with pytest.raises(FormatError, match="nearly matches BatchMode"):
        envelope_of(BODY, HEADERS | {"batch-mode": "false"})


@pytest.mark.parametrize("body", ["", "\r\n", "<duplicateCheck/>"])
def test_deleting_a_unit_needs_no_body(body):
    folders = [MCD.replace("dupCheck", "dupDelUOW"), USR]
    assert outline_of("".join(folders) + body) == (0, False, [])
    assert outline_of(header(*folders, ccsid=1200) + body.encode("utf-16-be")) == (0, False, [])
    assert outline_of(body, HEADERS | {"Type": "dupDelUOW"}) == (0, False, [])


def test_a_part_may_have_fewer_items_than_its_unit_and_only_the_rerun_code_reruns():
    assert outline_of(holding(ITEM, other='<status code="new"/><note>a</note>'))[:2] == (9, False)
    assert outline_of((EXAMPLES / "3-rerun.txt").read_bytes())[:2] == (3, True)


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_items_and_lines_do_not_depend_on_the_size_of_pieces(size):
    records = [ITEM.replace(">1<", f">{n}<" if n % 50 else f"><![CDATA[{n}]]><") for n in range(1, 301)]
    found = items_of(holding("\n".join(records), total=300), size=size)
    assert found == [(n + 3, {"A": str(n)}) for n in range(1, 301)]


def test_memory_does_not_grow_with_the_message():
    def peak(count):
        stream = stream_of(holding(ITEM.replace(">1<", f">{'1' * 2000}<") * count, total=count))
        tracemalloc.start()
        for chunk in bodies.split(stream, read_envelope(stream, {}), 500, no_tick).chunks:
            bodies.read(stream, chunk.location)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20_000) < 1.3 * peak(5000)


def damaged(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at, source = chance.randrange(min(len(data), chance.choice([50, 300, 5000])) + 1), chance.randrange(2000)
        new = chance.choice([b"", chance.randbytes(chance.randint(1, 4)), data[source : source + 30], b"\0", b"<!--"])
        data[at : at + chance.choice([0, 1, len(new), len(new), 30, 5000])] = new
    return bytes(data)


@pytest.mark.parametrize("seed", range(3))
def test_damaged_bytes_are_refused_or_read_and_answered(seed):
    chance, rules = random.Random(seed), read_namespace((EXAMPLES / "namespace.xml").read_text())
    samples = [*(stream_of(data).read() for data in SAVED.values()), BODY.encode(), chance.randbytes(300)]
    samples += [path.read_bytes() for path in sorted(EXAMPLES.glob("*.bin"))] * 3
    samples.append(header(MCD, follows=b"MQHRF2  ") + header(USR, folder_ccsid=1200, ccsid=37) + BODY.encode("cp037"))
    outcomes = set()
    for _ in range(1500):
        data = damaged(chance, chance.choice(samples))
        try:
            for fields in fields_of(data, HEADERS):
                rules.prepare(fields, 1)
        except FormatError as error:
            assert "4400112233" not in str(error)
            outcomes.add("refused")
        else:
            headers, parts = write_reply("dupResponse", envelope_of(data, HEADERS), 3, [])
            assert "<Type>dupResponse</Type>" in "".join(as_text(stream_of(b"".join(parts)), headers))
            outcomes.add("answered")
    assert outcomes == {"refused", "answered"}
