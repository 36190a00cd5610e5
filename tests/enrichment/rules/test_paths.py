import contextlib
import copy
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enrichment.rules.documents import load_json
from enrichment.rules.paths import PathError, parse

HERE = Path(__file__).parent
RECORDS = [
    json.loads(file.read_text())
    for file in (HERE.parents[2] / "examples/enrichment/jsonpath-cases.json", HERE / "jayway-answers.json")
]
ANSWERS = [
    pytest.param(record["document"], case["path"], case["matches"], id=case["path"])
    for record in RECORDS
    for case in record["cases"]
]
ITEMS = {"l": [{"v": 1}, {"v": "1"}, {"v": True}, {"v": "x') || (@.v"}, {"v": "%B%"}, {"v": "s/true"}], "k.1": "found"}


@pytest.mark.parametrize(("document", "path", "matches"), ANSWERS)
def test_a_path_gives_jayways_answer_and_leaves_the_document_alone(document, path, matches):
    searched = copy.deepcopy(document)
    assert json.dumps(parse(path).find(searched)) == json.dumps(matches)
    assert searched == document


@pytest.mark.parametrize(
    ("path", "value", "matches"),
    [
        ("$.l[?(@.v === %A%)].v", 1, [1]),
        ("$.l[?(@.v === '%A%')].v", 1, ["1"]),
        ("$.l[?(@.v == %A%)].v", True, [True]),
        ("$.l[?(@.v == 's/%A%')].v", True, ["s/true"]),
        ("$.l[?(@.v == '%A%')].v", "x') || (@.v", ["x') || (@.v"]),
        ("$.l[?(@.v == '%A%')].v", "%B%", ["%B%"]),
        ("$.l[?(@.v == '\\%B%')].v", None, ["%B%"]),
        ("$.l[?(@.v in %A%)].v", [True, "s/true"], [True, "s/true"]),
        ("$.l[?(@.v in [%A%, 's/%A%'])].v", True, [True, "s/true"]),
        ("$['k.%A%']", 1, ["found"]),
        ("$.%A%", "k.1", ["found"]),
        ("$.%A%", "*", []),
        ("$.l[%A%].v", -1, ["s/true"]),
        ("$.l[%A%].v", True, []),
    ],
)
def test_a_parameter_is_a_value_and_never_path_text(path, value, matches):
    assert json.dumps(parse(path, ["A", "B"]).find(ITEMS, {"A": value, "B": "1"})) == json.dumps(matches)


def test_percent_signs_in_text_are_no_parameter():
    item = {"a": "x", "b": "5% or 6%"}
    assert parse("$[?(@.a == '%A%' && @.b == '5% or 6%')]", ["A", "B"]).find([item], {"A": "x"}) == [item]


@pytest.mark.parametrize(
    ("path", "reads_a_list"),
    [
        ("$", False),
        ("$.a[0]", False),
        ("$['a']", False),
        ("$.*", False),
        ("$[*].a", True),
        ("$[0]", True),
        ("$[1:]", True),
        ("$.length()", True),
        ("$[?(@.a)]", True),
    ],
)
def test_a_path_says_how_it_starts(path, reads_a_list):
    assert parse(path).reads_a_list == reads_a_list


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (" ", "the path is empty"),
        ("$.a.", "ends too soon"),
        ("$.a[0", "before its brackets are closed"),
        ("$['a]", "at character 3: this quote is never closed"),
        ("a b", "at character 3: unexpected 'b'; a name with spaces"),
        ("$[0,'a']", "at character 5: quoted text is not expected"),
        ("$['a',\"b\"]", "one kind of quote"),
        ("$['\\u12']", "four hexadecimal digits"),
        ("$[0:4:2]", "ignores the step"),
        ("$[:]", "write [*]"),
        ("$[?(@.a = 1)]", "at character 9: unexpected '= 1)]'"),
        ("$[?(@.a == b)]", "put it in quotes"),
        ("$[?(@.a == '%X%')]", "%X% is not a declared parameter"),
        ("$[?(@.a&&@.b)]", "put a space before it"),
        ("$[?(!@.a == 1)]", "Jayway ignores this !"),
        ("$[?($.a)]", "at character 5: only a path from @"),
        ("$[?(@..a.b)]", "test of existence"),
        ("$[?(@['a','b'])]", "several names"),
        ("$[?(@.a.sum() > 1)]", "only length() and size()"),
        ("$[?(@.a in ['$.b'])]", "does not take this text literally"),
        ("$[?([1] == @.a)]", "a list goes on the right"),
        ("$[?(@.a contains [1])]", "contains takes one value"),
        ("$[?(@.a =~ 'b')]", "one regular expression"),
        ("$[?(@.a =~ /%A%/)]", "a parameter in a regular expression"),
        ("$[?(@.a =~ /b/x)]", "the flag x"),
        ("$[?(@.a =~ /\\p{L}/)]", "\\p{L} is not supported"),
        ("$[?(@.a =~ /[a&&b]/)]", "is not supported"),
        ("$[?(@.a =~ /(b/)]", "malformed"),
        ("$.a.stddev()", "stddev() is not supported"),
        ("$.sum($.a)", "with an argument"),
        ("$.a.index(-1)", "write [-1]"),
        ("$.a.first().b", "must end the path"),
        ("$..a.length()", "a function after .."),
        ("$..[0].a.b", "misreads"),
        ("$..[?(!@.a)][*]", "require a member first"),
        ("$..*.a", "write ..name"),
        ("$..[?(@.a != 1)].b", "require a member first"),
        ("$" + ".a" * 1000, "longer than 2,000 characters"),
        ("$" + "[?(@" * 21 + ")]" * 21, "more than 20 deep"),
    ],
)
def test_a_path_without_a_sure_answer_is_refused_with_its_cause(path, message):
    with pytest.raises(PathError, match=re.escape(message)):
        parse(path, ["A"])


def test_paths_at_the_limits_and_deep_documents_are_searched():
    document = {"b": 1}
    for _ in range(5000):
        document = {"a": document}
    assert parse("$..b").find(document) == [1]
    assert len(parse("$" + ".a" * 999).find(document)) == 1
    assert len(parse("$" + "[?(@.a" * 20 + ")]" * 20).find(document)) == 1
    assert parse("$[?(" + " && ".join(["@"] * 390) + ")]").find([1]) == [1]


def test_threads_parse_and_search_side_by_side():
    shared = parse("$[?(@ == %A%)]", ["A"])
    numbers = list(range(200))

    def both(number):
        return parse(f"$[{number}]").find(numbers) + shared.find(numbers, {"A": number})

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(both, numbers)) == [[number, number] for number in numbers]


PIECES = [*"$@.[]()'\"*,:!/\\ 1-vl", "..", "[?(", ")]", "@.v", "==", " in ", "=~", "&&", "%A%", "length()", "null"]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.sampled_from(["", "$.l[?(@.v"]), st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["", ")]"]))
def test_any_text_is_refused_or_searched(start, pieces, end):
    with contextlib.suppress(PathError):
        assert isinstance(parse(start + "".join(pieces) + end, ["A"]).find(ITEMS, {"A": [1]}), list)


def test_a_number_with_more_digits_than_a_float_is_still_a_number():
    assert len(parse("$[?(@.n > 0)]").find(load_json('[{"n": 0.12345678901234567890123}]'))) == 1


def test_a_pattern_that_backtracks_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr("enrichment.rules.paths.patterns.MATCH_SECONDS", 0.05)
    with pytest.raises(PathError, match="took over"):
        parse("$[?(@.v =~ /(a|aa)+/)]").find([{"v": "a" * 80 + "!"}])


def test_a_pattern_whose_counts_would_fill_the_memory_is_refused():
    with pytest.raises(PathError, match="counts multiply"):
        parse("$[?(@.v =~ /(a{500}){500}/)]")
    assert parse("$[?(@.v =~ /(a{50}b{50}){2}/)].v").find([{"v": (text := ("a" * 50 + "b" * 50) * 2)}]) == [text]
