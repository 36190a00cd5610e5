import json

import pytest

from enrichment.rules.configuration.reader import ConfigurationError, read_configuration
from enrichment.rules.mapping import Inputs, apply
from tests.enrichment.rules.configurations import CREATED, text

QUEUE = "https://sqs.us-east-1.amazonaws.com/123456789012/events"
TYPE_1 = {"mappingType": 1, "targetCollection": "$.a"}
PARAMETER = {"name": "P", "targetEntity": "tasks", "jsonPath": "$.p"}


def mistakes(text):
    with pytest.raises(ConfigurationError) as caught:
        read_configuration(text)
    return caught.value.mistakes


def parameters(*changes):
    return TYPE_1 | {"jsonPathReplacementParameters": [PARAMETER | each for each in changes]}


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"typefilter": "x"}, 'unknown attribute. Did you mean "typeFilter"?'),
        ({"targetEntity": "task"}, 'Did you mean "tasks"?'),
        ({"targetEntity": 3}, "targetEntity must be text, not a number"),
        ({"targetEntity": "BUILT-IN", "jsonPath": "DCR_STATUS"}, 'unknown built-in. Did you mean "DCR-STATUS"?'),
        ({"jsonPath": "DCR-STATUS"}, "is a built-in"),
        ({"jsonPath": "$.a["}, 'jsonPath "$.a["'),
        ({"jsonPath": " "}, "jsonPath is empty"),
        ({"jsonPath": "$[?(@.a == '%P%')]"}, "%P%"),
        ({"multiple": "last"}, "multiple"),
        ({"typeFilter": "configuration "}, "a space at one end"),
        *(({"mappingType": each}, "must be 0 or 1") for each in (2, True, None, "one", [])),
        ({"targetCollection": "$.a"}, "belongs to type 1"),
        ({"mappingType": "0", "jsonPathReplacementParameters": []}, "belongs to type 1"),
        ({"mappingType": 1, "jsonPath": ""}, "jsonPath is empty"),
        ({"mappingType": 1, "jsonPath": "", "targetCollection": " "}, "no path to read"),
        (TYPE_1 | {"targetEntity": "BUILT-IN"}, "has no collection"),
        (TYPE_1 | {"targetCollectionFilter": "$.type"}, "would keep nothing"),
        (parameters({}) | {"targetCollectionFilter": "$[?(@.a == %OTHER%)]"}, "OTHER"),
        (parameters({}, {}), 'parameter 2 ("P"): an earlier parameter has this name'),
        (parameters({"name": "%P%"}), "no % signs"),
        (parameters({"jsonpath": "$"}), 'Did you mean "jsonPath"?'),
        (parameters({"jsonPath": "$[?(@.a == '%P%')]"}), "%P%"),
    ],
)
def test_a_bad_mapping_is_refused_by_name(mapping, cause):
    (mistake,) = mistakes(text({"fieldNameOutput": "first"}, mapping))
    assert mistake.startswith(f'{CREATED}, mapping 2 ("city")')
    assert cause in mistake


@pytest.mark.parametrize("filters", [("", ""), ("", "t/HCP"), ("t/HCP", "t/HCP"), ("t/HCPX", "t/HCP"), ("t", "t/HCP")])
def test_a_shared_name_is_refused_if_one_type_could_pass_both_filters(filters):
    (mistake,) = mistakes(text(*({"typeFilter": each} for each in filters)))
    assert f'clashes with that of {CREATED}, mapping 1 ("city")' in mistake


def test_all_mistakes_are_given_at_once_up_to_a_limit():
    assert len(mistakes(text({"x": 1, "jsonPath": "$["}, {"targetEntity": "x"}, tenant="a/b"))) == 5
    assert mistakes(text(*[{}] * 500))[100:] == ["Only the first 100 mistakes are listed."]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("{\n\n,}", "line 3: This is not JSON"),
        ("[]", "must be an object"),
        ("{}", "statusMapping is missing"),
        ('{"statusMapping": {}}', "must be an array, not an object"),
        ('{"statusMapping": [null]}', "item 1 must be an object, not null"),
        (text().replace('"jsonPath"', '"jsonPath": "$", "jsonPath"'), '("city"): "jsonPath" is written more than once'),
        (json.dumps({"statusMapping": json.loads(text())["statusMapping"] * 2}), "an earlier item has this"),
        (text(event_type="CHANGE_REQUEST_CRAETED"), f'Did you mean "{CREATED}"?'),
        (text(*[{}] * 1001), "more than 1,000 items"),
        (text() + " " * 1_000_000, "more than 1,000,000 characters"),
        (text(reltioURL="x"), 'Did you mean "reltioUrl"?'),
        (text(input_queue="x"), 'Did you mean "inputQueue"?'),
        (text(mainEntityType=[]), 'Did you mean "mainEntityTypes"?'),
        (text(mainEntityTypes=["a", 1]), "item 2 must be a type"),
        (text(mainEntityPath="$["), "mainEntityPath"),
        (text(reltioUrl="http://reltio.example"), "must start with https://"),
        (text(reltioUrl="http://localhost.example"), "must start with https://"),
        (text(reltioUrl="reltio.example"), "must be a URL"),
        (text(reltioUrl="https://reltio.example:port"), "must be a URL"),
        (text(authUrl="https://me:hunter2@auth.example"), "user name or password"),
        (text(workflowUrl="https://flow.example/?key=hunter2"), "query"),
        (text(tenant="../other"), "id alone"),
        (text(inputQueue="https://sqs.example"), "not an SQS queue's URL"),
        (text(output="s3://bucket/key"), "must be a URL"),
        (text(output="out/"), "names a folder"),
        (text(inputQueue=QUEUE, output=QUEUE + "/"), "the same queue"),
    ],
    ids=lambda each: each[-30:],
)
def test_a_bad_configuration_is_refused_with_its_cause(written, cause):
    (mistake,) = mistakes(written)
    assert cause in mistake
    assert "hunter2" not in mistake


def test_addresses_lose_their_last_slash_and_may_be_plain_http_on_loopback():
    read = read_configuration(text(reltioUrl="http://127.0.0.1:8000/", authUrl="http://[::1]/a/", output="out.jsonl"))
    assert read.addresses[:4] == ("", "out.jsonl", "http://127.0.0.1:8000", "http://[::1]/a")
    assert (read.main_entity_path, read.main_entity_types) == (None, ())


@pytest.mark.parametrize(
    ("mapping", "missing"),
    [
        ({"targetEntity": "event"}, []),
        ({"targetEntity": "event", "typeFilter": "t"}, ["reltioUrl", "authUrl", "tenant"]),
        (parameters({}), ["reltioUrl", "authUrl", "workflowUrl", "tenant"]),
    ],
)
def test_running_needs_only_the_addresses_that_the_mappings_read(mapping, missing):
    assert read_configuration(text(mapping, inputQueue=QUEUE)).missing == ["output", *missing]


@pytest.mark.parametrize(
    ("paths", "value"),
    [
        ({"jsonPath": "$.a[?(@.k == '%P%')].v"}, 2),
        ({"jsonPath": "$.a"}, [{"k": "x", "v": 1}, {"k": "y", "v": 2}]),
        ({"jsonPath": "$.a", "targetCollectionFilter": "$[?(@.k == '%P%')]", "targetCollectionSelect": "$.v"}, 2),
        ({"jsonPath": "$", "targetCollectionFilter": "$.a[?(@.k == '%P%')]", "targetCollectionSelect": "$[0].v"}, 2),
        ({"jsonPath": "", "targetCollectionSelect": "$.a[0].v"}, 1),
    ],
)
def test_a_type_1_mapping_with_no_target_collection_starts_from_its_own_path(paths, value):
    mapping = {"mappingType": 1, "jsonPathReplacementParameters": [PARAMETER]} | paths
    inputs = Inputs({}, main={"a": [{"k": "x", "v": 1}, {"k": "y", "v": 2}]}, tasks={"p": "y"})
    assert apply(read_configuration(text(mapping)).payloads[CREATED], inputs) == {"city": value}
