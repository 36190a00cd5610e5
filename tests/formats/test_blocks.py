import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats import blocks
from formats.errors import FormatError
from tests.formats.reading import seeded


@seeded
@given(st.text("a<\r\né\u3c0a\u0a3c😀"), st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]), st.integers(1, 4))
def test_a_window_knows_the_line_and_offset_of_markup_wherever_blocks_end(text, encoding, half):
    before = "\ufeffa" + text
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK", 2 * half)
        window = blocks.Window(io.BytesIO((before + ">").encode(encoding)))
        while window.look(1) and window.data[window.cursor] != ord(">"):
            window.advance(window.cursor + 1)
    assert window.offset == len(before.encode(encoding))
    assert window.line == len((before + ">").splitlines())


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "large").open("w+b") as stream:
        stream.truncate(blocks.MAX_FILE + 1)
        with pytest.raises(FormatError, match="limit of 1 GiB"):
            next(blocks.blocks(stream, 0, pytest.fail))
