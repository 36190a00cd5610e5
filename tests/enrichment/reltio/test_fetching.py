import json

import pytest

from enrichment.rules.configuration.reader import read_configuration
from enrichment.rules.errors import EventError
from enrichment.services.reltio import fetching
from tests.enrichment.cases import CASES, CONFIG, case

HCP, HCO = "configuration/entityTypes/HCP", "configuration/entityTypes/HCO"
RELATION = "configuration/relationTypes/AffiliatedWith"
PERSON, PLACE, LINK, OTHER_PERSON = "entities/1Kd7RwA", "entities/3Vs9HgJ", "relations/6Cx4QsP", "entities/2Pn5TcE"
TYPES = {PERSON: HCP, PLACE: HCO, LINK: RELATION, OTHER_PERSON: HCP}
URI = "changeRequests/D1"


def reading(target, only=None):
    mapping = {"fieldNameOutput": target, "targetEntity": target, "jsonPath": "$.attributes"}
    return mapping | ({"typeFilter": only} if only else {})


def changing(*uris, **more):
    return {
        "uri": URI,
        "state": "AWAITING_REVIEW",
        "updatedTime": 5,
        "changes": {uri: [{"type": "UPDATE_ATTRIBUTE"}] for uri in uris},
        "objectsInfo": {uri: {"type": TYPES.get(uri)} for uri in uris},
    } | more


def creating(uri="entities/new", kind="CREATE_ENTITY", **more):
    changes = [{"type": kind, "newValue": {"type": HCP, "label": "New"}}, {"type": "INSERT_ATTRIBUTE", "newValue": {}}]
    return changing(changes={uri: changes}, **more)


def asked(server):
    return [line.split("/", 3)[3].split("?")[0].removeprefix("standin/") for line in server.requests if "GET" in line]


@pytest.fixture
def fetch(reltio):
    def fetch(dcr, *mappings, updated=5, into=None, **settings):
        reltio.put(dcr)
        payloads = [{"reltioEventType": "CHANGE_REQUEST_CREATED", "payloadDefinition": mappings or [reading("main")]}]
        configuration = read_configuration(json.dumps({"statusMapping": payloads} | reltio.addresses | settings))
        fetched = {} if into is None else into
        payload = configuration.payloads["CHANGE_REQUEST_CREATED"]
        fetching.fetch(configuration, payload, {"object": {"updatedTime": updated}}, URI, fetched)
        return fetched

    return fetch


@pytest.mark.parametrize("name", CASES)
def test_each_example_is_fetched_as_it_is_written(reltio, name):
    example, fetched = case(name), {}
    configuration = read_configuration(json.dumps(CONFIG | reltio.addresses))
    event = example["event"]
    fetching.fetch(configuration, configuration.payloads[event["type"]], event, event["object"]["uri"], fetched)
    assert fetched == {key: example[key] for key in ("dcr", "main", "tasks")}
    assert len(asked(reltio)) == 3


@pytest.mark.parametrize(
    ("mappings", "requests"),
    [
        ([reading("event")], []),
        ([reading("dcr")], [URI]),
        ([reading("tasks")], ["tasks"]),
        ([reading("main")], [URI, PERSON]),
        ([reading("event", HCP)], [URI]),
        ([reading("main", HCO), reading("tasks", HCO)], [URI]),
        ([reading("main", HCO), reading("tasks", HCP)], [URI, "tasks"]),
    ],
)
def test_only_what_the_mappings_read_is_fetched(reltio, fetch, mappings, requests):
    fetch(changing(PERSON), *mappings)
    assert asked(reltio) == requests


def test_a_main_entity_that_is_not_read_is_its_uri_and_type(fetch):
    assert fetch(changing(PERSON), reading("event", HCP))["main"] == {"uri": PERSON, "type": HCP}


def test_a_type_that_the_dcr_does_not_give_is_fetched_once(reltio, fetch):
    assert fetch(changing(PERSON, PLACE, objectsInfo=None), mainEntityTypes=[HCO])["main"]["uri"] == PLACE
    assert asked(reltio) == [URI, PERSON, PLACE]


@pytest.mark.parametrize(
    ("named", "order", "main"),
    [
        ([LINK], [HCP], LINK),
        ([LINK, LINK], [], LINK),
        ([OTHER_PERSON], [], OTHER_PERSON),
        ([], [HCO, HCP], PLACE),
        ([None], [HCP, HCO], PERSON),
        ([], ["configuration/entityTypes/Location", "configuration/relationTypes"], LINK),
    ],
)
def test_the_main_entity_is_the_one_named_or_else_the_first_by_type(fetch, named, order, main):
    settings = {"mainEntityPath": "$.named[*]"} | ({"mainEntityTypes": order} if order else {})
    assert fetch(changing(PERSON, PLACE, LINK, named=named), **settings)["main"]["uri"] == main


@pytest.mark.parametrize(
    ("dcr", "cause"),
    [
        (changing(PERSON, OTHER_PERSON, PLACE), f"tie between {PERSON}, {OTHER_PERSON}, each of type {HCP}"),
        (changing(PLACE, LINK), "tie between .* lists the type of none"),
        (changing(PERSON, named=[PERSON, PLACE]), "matches several objects"),
        (changing(PERSON, named=[7]), "mainEntityPath .* is not a URI"),
        (changing("entities/../x"), "is not a URI"),
        (changing(), "has no changes"),
        (changing(changes=[1]), "has no changes"),
        (changing(changes={PERSON: [{"type": "CREATE_ENTITY"}]}), "no object as its newValue"),
        (changing(changes={PERSON: [{"type": "CREATE_ENTITY", "newValue": {}}]}), "gives no type"),
    ],
)
def test_an_unclear_main_entity_fails_with_its_cause_and_keeps_the_dcr(reltio, fetch, dcr, cause):
    kept = {}
    with pytest.raises(EventError, match=cause):
        fetch(dcr, into=kept, mainEntityPath="$.named[*]", mainEntityTypes=[HCP])
    assert (kept, asked(reltio)) == ({"dcr": dcr}, [URI])


@pytest.mark.parametrize(("uri", "kind"), [("entities/new", "CREATE_ENTITY"), ("relations/new", "CREATE_RELATIONSHIP")])
@pytest.mark.parametrize("state", ["AWAITING_REVIEW", "REJECTED"])
def test_an_object_yet_to_be_created_is_built_from_its_new_value(reltio, fetch, uri, kind, state):
    dcr = creating(uri, kind, state=state)
    assert fetch(dcr) == {"dcr": dcr, "main": {"uri": uri, "type": HCP, "label": "New"}}
    assert asked(reltio) == [URI]


def test_a_created_entity_is_fetched_once_applied_and_built_only_if_it_is_missing(reltio, fetch):
    assert fetch(creating(PERSON, state="APPLIED"))["main"] == case("hcp-created")["main"]
    assert fetch(creating(state="APPLIED"))["main"]["label"] == "New"
    reltio.fail(403, matching="entities/new")
    with pytest.raises(EventError, match="403"):
        fetch(creating(state="APPLIED"))


def test_a_missing_entity_fails(fetch):
    with pytest.raises(EventError, match="404 for entities/gone"):
        fetch(changing("entities/gone"))


@pytest.mark.parametrize(
    ("updated", "read", "waits"),
    [(4, 5, []), (5, 5, []), (None, 5, []), (9, 6, [1]), ("1970-01-01T00:00:01Z", 6, [1])],
)
def test_a_dcr_older_than_its_event_is_read_once_more(reltio, fetch, monkeypatch, updated, read, waits):
    waited = []

    def catch_up(seconds):
        waited.append(seconds)
        reltio.put(changing(PERSON, updatedTime=6))

    monkeypatch.setattr("enrichment.services.reltio.client.sleep", catch_up)
    assert fetch(changing(PERSON), reading("dcr"), updated=updated)["dcr"]["updatedTime"] == read
    assert waited == waits
