import io
import os
import struct
from pathlib import Path

import pytest

from formats import rfh2
from formats.errors import FormatError
from formats.rfh2 import Property
from tests.formats.mq_headers import header

EXAMPLES = Path(__file__).parents[2] / "examples" / "dedupe"
USR = "<usr><Name>Peña</Name></usr>"


def read(data):
    return rfh2.read(io.BytesIO(data))


@pytest.mark.parametrize("padding", [" ", "\0"])
@pytest.mark.parametrize("folder_ccsid", [1208, 1200, 13488, 17584])
@pytest.mark.parametrize("order", ["big", "little"])
def test_folders_are_read_in_each_byte_order_and_encoding(order, folder_ccsid, padding):
    head = header("<a>1</a>", USR + " ", order=order, folder_ccsid=folder_ccsid, padding=padding, ccsid=819)
    assert read(head + b"body") == (["<a>1</a>", USR], order, len(head), 819)


@pytest.mark.parametrize(("last", "ccsid"), [(1200, 1200), (-2, 819)])
def test_chained_headers_each_have_their_own_byte_order_and_the_last_describes_the_body(last, ccsid):
    head = header("<a/>", follows=b"MQHRF2  ", ccsid=819) + header(USR, order="little", folder_ccsid=1200, ccsid=last)
    assert read(head + b"body") == (["<a/>", USR], "big", len(head), ccsid)


@pytest.mark.parametrize("name", ["1-first.big-endian.bin", "2-repeats.little-endian.bin"])
def test_the_examples_are_written_back_byte_for_byte(name):
    data = (EXAMPLES / name).read_bytes()
    found = read(data)
    folders = [rfh2.write_folder(*rfh2.read_folder(folder)) for folder in found.folders]
    assert rfh2.write(folders, found.byte_order) == data[: found.length]


@pytest.mark.parametrize(
    ("offset", "number", "cause"),
    [
        (4, 1, "not of version 2"),
        (8, 5000, "5,000, which points outside the message"),
        (8, -1, "less than its fixed part"),
        (8, 0, "less than its fixed part"),
        (8, 38, "points outside the header"),
        (32, 819, "NameValueCCSID 819"),
        (36, 400, "400, which points outside the header"),
        (36, -4, "points outside the header"),
        (44, -1, "not in UTF-8"),
    ],
)
def test_a_wrong_number_refuses_the_message_with_the_cause(offset, number, cause):
    data = bytearray(header(USR) + b" " * 1000)
    struct.pack_into(">i", data, offset, number)
    with pytest.raises(FormatError, match=cause):
        read(data)


@pytest.mark.parametrize(("rest", "cause"), [(b"RFH ", "cut short"), (b"<body/>" * 9, "does not start with")])
def test_a_promised_header_must_follow(rest, cause):
    with pytest.raises(FormatError, match=f"at byte 36 .*{cause}"):
        read(header(follows=b"MQHRF2  ") + rest)


def test_an_endless_chain_is_refused():
    with pytest.raises(FormatError, match="limit of 1 MiB"):
        read(header(follows=b"MQHRF2  ") * 40_000)


def test_values_keep_their_type_their_nil_and_their_group():
    text = """<usr><A dt="i4"> 7 </A><B xsi:nil='true'></B><g><C>a&lt;b</C></g></usr>"""
    values = [Property("A", "7", "i4"), Property("B", "", nil=True), Property("g.C", "a<b")]
    assert list(rfh2.read_folder(text)[1]) == values
    assert list(rfh2.read_folder(rfh2.write_folder("usr", values))[1]) == values


@pytest.mark.skipif("SLUICE_CORPORA" not in os.environ, reason="SLUICE_CORPORA names no folder of public files")
@pytest.mark.parametrize(("name", "count"), [("single_rfh2.dat", 3), ("multiple_rfh2.dat", 5)])
def test_public_messages_parse(name, count):
    data = Path(os.environ["SLUICE_CORPORA"], "rfh2", name).read_bytes()
    found = read(data)
    folders = [rfh2.read_folder(folder) for folder in found.folders]
    assert (len(folders), folders[0][0], folders[-1][0]) == (count, "psc", "mcd")
    assert data[found.length :].startswith(b"<testData>")
