import pytest

from formats.errors import FormatError
from formats.text import decode, decode_value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_the_same_however_it_was_saved(encoding):
    text = "<Display>José Peña’s año</Display>\n"
    assert decode(text.encode(encoding)) == text


def test_bytes_that_are_not_text_are_refused():
    with pytest.raises(FormatError, match="Save it as UTF-8"):
        decode(bytes(range(255)))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_short_value_full_of_accents_is_read_as_it_was_written(encoding):
    values = ["PEÑA-NÚÑEZ", "IBÁÑEZ", "CONCEIÇÃO", "Apt 3½", "Ó", "D’Angelo"]
    assert [decode_value(value.encode(encoding)) for value in values] == values


def test_bytes_of_a_value_that_are_not_text_are_marked():
    assert decode_value(b"A\x81B") == "A\ufffdB"


def test_short_utf_8_with_a_euro_sign_is_not_taken_for_windows_1252():
    table = "code;effective;amount\n99213;2026-01-01;€100\n99214;2026-01-01;€140\n"
    assert decode(table.encode()) == table
