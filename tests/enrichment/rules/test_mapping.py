import json
from pathlib import Path

import pytest

from enrichment.rules.configuration.reader import read_configuration
from enrichment.rules.errors import EventError
from enrichment.rules.mapping import Inputs, apply, explain

EXAMPLES = Path(__file__).parents[3] / "examples" / "enrichment"
CASES = [f"{kind}-{event}" for kind in ("hcp", "hco", "relation") for event in ("created", "changed")]
ITEMS = [{"k": "a", "n": 1, "v": "x"}, {"k": "b", "n": 2, "v": "y"}, {"k": "a", "n": 3}, {"k": "a", "n": 4, "v": "z"}]
MAIN = {"type": "configuration/entityTypes/HCP", "items": ITEMS, "rows": [[1, 2], [3]], "none": None, "one": ITEMS[0]}


def payload(*mappings):
    definition = [{"fieldNameOutput": "f", "targetEntity": "main", **each} for each in mappings]
    text = json.dumps({"statusMapping": [{"reltioEventType": "T", "payloadDefinition": definition}]})
    return read_configuration(text).payloads["T"]


def value(mapping, dcr=None):
    return apply(payload(mapping), Inputs({"type": "T"}, dcr, MAIN))["f"]


def type_1(keep, select, collection="$.items", **more):
    paths = {"targetCollection": collection, "targetCollectionFilter": keep, "targetCollectionSelect": select}
    return {"mappingType": "1", **{key: path for key, path in paths.items() if path}, **more}


def with_parameters(keep, select="$.n", **more):
    parameters = [{"name": name, "targetEntity": "dcr", "jsonPath": f"$.{name}[*]"} for name in "PQ" if name in keep]
    return type_1(keep, select, jsonPathReplacementParameters=parameters, **more)


@pytest.mark.parametrize("name", CASES)
def test_each_example_gives_its_expected_output_and_is_explained_alike(name):
    *inputs, expected = (
        json.loads((EXAMPLES / name / f"{part}.json").read_text()) for part in (*Inputs._fields, "expected")
    )
    mappings = read_configuration((EXAMPLES / "config.json").read_text()).payloads[inputs[0]["type"]]
    assert apply(mappings, Inputs(*inputs)) == expected
    assert {each.field: each.value for each in explain(mappings, Inputs(*inputs)) if not each.left_out} == expected


@pytest.mark.parametrize(
    ("path", "multiple", "expected"),
    [
        ("$.rows", None, [[1, 2], [3]]),
        ("$.rows[1]", "first", [3]),
        ("$.rows[1]", "list", [[3]]),
        ("$.absent", None, None),
        ("$.absent", "first", None),
        ("$.absent", "list", []),
        ("$.none", "list", [None]),
        ("$.items[*].n", "first", 1),
        ("$.items[*].n", "list", [1, 2, 3, 4]),
    ],
)
def test_the_matches_make_the_value(path, multiple, expected):
    assert value({"jsonPath": path} | ({"multiple": multiple} if multiple else {})) == expected


@pytest.mark.parametrize("mapping", [{"jsonPath": "$.items[*].v"}, type_1("$[?(@.v)]", "$[*].v"), type_1("", "$.v")])
def test_several_matches_are_an_error_that_names_the_field(mapping):
    with pytest.raises(EventError, match='Field "f": 3 values match'):
        value(mapping)


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        (type_1("$[?(@.k == 'a')]", "$.v"), ["x", "z"]),
        (type_1("$[?(@.k == 'a')]", "$['v']"), ["x", "z"]),
        (type_1("$[?(@.k == 'a')]", "$[*].v"), ["x", "z"]),
        (type_1("$[?(@.k == 'a')]", "$[1].n"), [3]),
        (type_1("$[?(@.k == 'a')]", "$[-1].n"), [4]),
        (type_1("$[?(@.k == 'a')]", "$[?(@.n > 1)].n"), [3, 4]),
        (type_1("$[?(@.k == 'a')]", "$.length()"), [3]),
        (type_1("$[?(@.k == 'b')]", "$"), [ITEMS[1]]),
        (type_1("$[?(@.k == 'b')]", ""), [ITEMS[1]]),
        (type_1("$[?(@.k == 'c')]", "$[0].n"), []),
        (type_1("$", "$.n"), [1, 2, 3, 4]),
        (type_1("$[?(@.k == 'b')]", "$.n", "$.items[*]"), [2]),
        (type_1("$[?(@.k == 'a')]", "$.n", "$.one"), [1]),
        (type_1("$[?(@.k == 'a')]", "$.n", "$.absent"), []),
        (type_1("", "$[0]", "$.rows[*]"), [[1, 2]]),
        (type_1("", "$[0]", "$.rows[0]"), [1]),
        (type_1("$[?(@.n == 2)]", "$.v", jsonPath="$.one"), ["y"]),
    ],
)
def test_type_1_filters_a_collection_and_selects_from_what_is_kept(mapping, expected):
    assert value(mapping | {"multiple": "list"}) == expected


@pytest.mark.parametrize(
    ("keep", "dcr", "expected"),
    [
        ("$[?(@.n > %P%)]", {"P": [2]}, [3, 4]),
        ("$[?(@.k == %P%)]", {"P": ["b"]}, [2]),
        ("$[?(@.n in %P%)]", {"P": [[1, 4]]}, [1, 4]),
        ("$[?(@.k == '%P%')]", {"P": ["b' || @.k == 'a"]}, []),
        ("$[?(@.k == '%P%' || @.v == '%Q%')]", {"P": ["%Q%"], "Q": ["b"]}, []),
        ("$[?(@.k != '%P%')]", {}, []),
    ],
)
def test_a_parameter_is_bound_as_a_value(keep, dcr, expected):
    assert value(with_parameters(keep, multiple="list"), dcr) == expected


def test_a_parameter_with_no_match_makes_the_field_null():
    assert value(with_parameters("$[?(@.k != '%P%')]", "$.length()"), {}) is None


def test_a_parameter_with_several_matches_is_an_error_whatever_else_holds():
    with pytest.raises(EventError, match='Field "f": 2 values match the parameter Q'):
        value(with_parameters("$[?(@.k == %P% && @.k == %Q%)]", multiple="first"), {"Q": ["a", "b"]})


@pytest.mark.parametrize(
    ("external", "expected"),
    [({"DCRStatus": "SENT"}, "SENT"), *((each, "NEW") for each in ({"DCRStatus": ""}, {"DCRStatus": None}, {}, None))],
)
def test_the_status_is_the_external_one_if_that_has_a_value(external, expected):
    dcr = {"state": "NEW", "externalInfo": external}
    assert value({"targetEntity": "BUILT-IN", "jsonPath": "DCR-STATUS"}, dcr) == expected


def test_a_field_for_another_type_is_left_out_and_its_input_is_not_needed():
    mappings = payload(
        {"targetEntity": "tasks", "jsonPath": "$.total", "typeFilter": "configuration/relationTypes"},
        {"fieldNameOutput": "a.b", "targetEntity": "events", "jsonPath": "$.type", "typeFilter": "configuration/ent"},
    )
    assert apply(mappings, Inputs({"type": "T"}, main=MAIN)) == {"a.b": "T"}
    assert (mappings.needs, mappings.needs_for(MAIN["type"])) == ({"main", "tasks"}, set())


def test_the_explanation_gives_each_step_and_goes_on_after_an_error():
    mappings = payload(with_parameters("$[?(@.k == %P%)]"), {"fieldNameOutput": "g", "jsonPath": "$.one.n"})
    failed, good = explain(mappings, Inputs({}, {"P": ["a"]}, MAIN))
    assert [(step.label, len(step.matches)) for step in failed.steps] == [
        ("%P% from dcr", 1),
        ("targetCollection", 4),
        ("targetCollectionFilter", 3),
        ("targetCollectionSelect", 3),
    ]
    assert "3 values match" in failed.error
    assert (good.value, good.error) == (1, "")
