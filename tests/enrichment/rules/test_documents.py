import json

import pytest

from enrichment.rules.documents import dump_json, load_json
from formats.errors import FormatError


def test_numbers_keep_their_value():
    text = '{"a":[123456789012345678901234567890,0.12345678901234567890123,1e-400,1.5,-0.0,true,null]}'
    assert dump_json(load_json(text)) == text


def test_text_is_written_on_one_line_with_nothing_that_a_queue_refuses():
    value = {"é\0": "😀\n\u2028\ud800\uffff"}
    assert dump_json(value) == r'{"é\u0000":"😀\n\u2028\ud800\uffff"}'
    assert json.loads(dump_json(value)) == value


@pytest.mark.parametrize(
    ("value", "cause"),
    [("NaN", "no NaN"), ("-Infinity", "no -Inf"), ("1e999", "beyond"), ("9" * 301, "300"), ("[" * 100, "100 deep")],
)
def test_what_cannot_be_kept_is_refused_with_its_line(value, cause):
    with pytest.raises(FormatError, match=f"line 2: .*{cause}"):
        load_json(f'["NaN",\n{value}]')


def test_brackets_in_text_are_not_nesting():
    assert load_json(json.dumps(['"' + "[" * 200])) == ['"' + "[" * 200]
