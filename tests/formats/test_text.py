import pytest

from formats.errors import FormatError
from formats.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_the_same_however_it_was_saved(encoding):
    text = "<Display>José Peña’s año</Display>\n"
    assert decode(text.encode(encoding)) == text


def test_bytes_that_are_not_text_are_refused():
    with pytest.raises(FormatError, match="Save it as UTF-8"):
        decode(bytes(range(255)))
