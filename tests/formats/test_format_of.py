import gzip
import io
import zipfile

import pytest

from intake.rules.readers.registry import format_of
from tests.formats.reading import refusal_of


def zipped(name):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(name, "<a/>")
    return data.getvalue()


FILES = {
    "is empty": b"\xef\xbb\xbf \r\n",
    "an OpenDocument": zipped("opendocument"),
    "a zip archive": zipped("members.xml"),
    "gzip": gzip.compress(b"<a/>"),
    "a PDF": b"%PDF-1.7",
    "JSON": b'{"a": 1, "b": 2}',
    "EBCDIC": "ISA*00".encode("cp500"),
    "UTF-32": "<a/>".encode("utf-32"),
    "without its ISA": b"ST*834*1~",
    "neither XML": b"Hello",
}


@pytest.mark.parametrize("data", ["ISABEL,Peña\n".encode("utf-16"), b"[Draft]\nSSN;DOB", zipped("[Content_Types].xml")])
def test_a_table_is_known_by_its_content(data):
    assert format_of(io.BytesIO(data)) == "table"


@pytest.mark.parametrize("kind", FILES)
def test_a_file_of_another_kind_is_refused_as_what_it_seems_to_be(kind):
    assert kind in refusal_of(FILES[kind])
