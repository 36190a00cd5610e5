import pytest

from formats.errors import FormatError
from formats.xml.parsing import MAX_CHARACTERS, MAX_DEPTH, parse


def test_the_declared_encoding_is_ignored_and_comments_are_kept():
    root = parse('\ufeff<?xml version="1.0" encoding="UTF-16"?><a>é<!--why--></a>')
    assert (root.text, root[0].text) == ("é", "why")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<a>\r<b>\r</a>", "line 3: This is not well-formed XML: Opening and ending tag mismatch"),
        ('\n<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "line 2: A DTD"),
        (" ", "no XML"),
        ("<a>" * (MAX_DEPTH + 1) + "</a>" * (MAX_DEPTH + 1), "limit of 64"),
        (" " * (MAX_CHARACTERS + 1), "limit of 2,000,000"),
    ],
    ids=["mismatch", "dtd", "empty", "deep", "long"],
)
def test_a_mistake_is_refused_with_its_cause(text, expected):
    with pytest.raises(FormatError, match=expected):
        parse(text)


def test_nesting_up_to_the_limit_is_read():
    assert len(list(parse("<a>" * MAX_DEPTH + "</a>" * MAX_DEPTH).iter())) == MAX_DEPTH
