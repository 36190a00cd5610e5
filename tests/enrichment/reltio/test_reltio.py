import gzip
import json
import logging
import socket
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from enrichment.rules.configuration.address_reader import Addresses
from enrichment.rules.errors import EventError, Outage
from enrichment.services.reltio import client as module
from enrichment.services.reltio import connections
from enrichment.services.reltio.client import Client, client_for
from enrichment.stand_in import CLIENT_ID, CLIENT_SECRET, TENANT, Answer
from tests.enrichment.cases import case
from tests.enrichment.faulty_reltio import FaultyReltio

DCR = case("hcp-created")["dcr"]
URI = DCR["uri"]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(module, "sleep", waited.append)
    return waited


@pytest.fixture
def client(reltio):
    return Client(addresses(reltio.url))


def addresses(url):
    return Addresses(reltio_url=url, auth_url=url, workflow_url=url, tenant=TENANT)


def count(server, text):
    return sum(text in line for line in server.requests)


def answer_with(server, matching, make):
    usual = server.answer
    server.answer = lambda *request: make() if matching in request[1] else usual(*request)


def together(action, threads=16):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda _: action(), range(threads)))


def numbered(count):
    return [{"taskId": str(number)} for number in range(count)]


@pytest.mark.parametrize("ending", ["", "/oauth/token"])
def test_a_change_request_is_read_with_a_token_and_its_objects_info(reltio, ending):
    client = Client(addresses(reltio.url)._replace(auth_url=reltio.url + ending))
    assert client.change_request(URI) == DCR
    assert reltio.requests == ["POST /oauth/token", f"GET /reltio/api/{TENANT}/{URI}?showObjectsInfo=true"]


def test_a_process_has_one_client_for_its_addresses(reltio):
    assert len(set(together(lambda: client_for(addresses(reltio.url))))) == 1


def test_many_threads_ask_for_one_token_and_renew_it_once(reltio, client):
    reltio.delay = 0.02
    for tokens in (1, 2):
        assert together(lambda: client.change_request(URI)) == [DCR] * 16
        assert count(reltio, "/oauth/token") == tokens
        reltio.expire_tokens()


@pytest.mark.parametrize(("seconds", "tokens"), [(3500, 1), (3550, 2)])
def test_a_token_is_renewed_a_minute_before_it_expires(reltio, client, monkeypatch, seconds, tokens):
    for now in (0, seconds):
        monkeypatch.setattr(module, "monotonic", lambda now=now: now)
        client.change_request(URI)
    assert (count(reltio, "POST"), count(reltio, "GET")) == (tokens, 2)


def test_a_fresh_token_that_is_refused_fails(reltio, client):
    reltio.fail(401, times=9)
    with pytest.raises(EventError, match=r"401 .* fresh token"):
        client.change_request(URI)
    assert (count(reltio, "POST"), count(reltio, "GET")) == (2, 2)


def test_threads_that_waited_for_a_token_share_its_failure_and_a_later_one_asks_again(reltio, client):
    arrived, lock = threading.Barrier(16), client._renewing

    class Gate:
        def __enter__(self):
            arrived.wait(10)
            lock.acquire()

        def __exit__(self, *_):
            lock.release()

    def refused():
        with pytest.raises(EventError, match="400 for a token"):
            client.change_request(URI)

    client._renewing = Gate()
    reltio.fail(400, matching="/oauth/token")
    together(refused)
    assert reltio.requests == ["POST /oauth/token"]
    client._renewing = lock
    assert client.change_request(URI) == DCR


def test_a_missing_secret_is_named(reltio, client, monkeypatch):
    monkeypatch.delenv("RELTIO_CLIENT_SECRET")
    with pytest.raises(EventError, match="Set RELTIO_CLIENT_SECRET in the environment"):
        client.change_request(URI)
    assert reltio.requests == []


@pytest.mark.parametrize(
    "answer",
    [
        Answer(401, {"error": CLIENT_SECRET}),
        Answer(200, {"access_token": f"{CLIENT_SECRET}\n"}),
        Answer(200, [CLIENT_SECRET]),
        Answer(200, {}, ((f"bad header {CLIENT_SECRET}", ""),)),
    ],
)
def test_a_secret_that_the_server_echoes_reaches_no_message_or_log(reltio, client, caplog, answer):
    caplog.set_level(logging.INFO)
    answer_with(reltio, "/oauth/token", lambda: answer)
    with pytest.raises(EventError, match="a token") as raised:
        client.change_request(URI)
    assert CLIENT_SECRET not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_a_client_shows_no_token(reltio, client):
    answer_with(reltio, "/oauth/token", lambda: Answer(200, {"access_token": "t0ken"}))
    answer_with(reltio, URI, lambda: Answer(200, DCR))
    assert client.change_request(URI) == DCR
    assert "t0ken" not in repr(vars(client))


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504, 520])
@pytest.mark.parametrize("matching", ["/oauth/token", URI])
def test_a_passing_failure_is_retried_after_longer_and_longer_waits(reltio, client, waits, status, matching):
    reltio.fail(status, times=4, matching=matching)
    assert client.change_request(URI) == DCR
    assert waits == [1, 3, 7, 15]


def test_the_fifth_failure_is_the_last(reltio, client, waits):
    reltio.fail(503, times=9)
    with pytest.raises(Outage, match=f"{URI}: Reltio answered 503"):
        client.change_request(URI)
    assert (waits, count(reltio, "GET")) == ([1, 3, 7, 15], 5)


@pytest.mark.parametrize("status", [400, 403, 404])
def test_a_lasting_failure_is_not_retried(reltio, client, waits, status):
    reltio.fail(status)
    with pytest.raises(EventError, match=f"{status} for {URI}"):
        client.change_request(URI)
    assert (waits, count(reltio, "GET")) == ([], 1)


@pytest.mark.parametrize(
    ("header", "wait"), [(0, 0), (60, 60), ("soon", 1), ("-4", 1), ("nan", 1), ("Sun Nov  6 08:49:37 1994", 0)]
)
def test_retry_after_sets_the_wait_if_it_can_be_read(reltio, client, waits, header, wait):
    reltio.fail(429, retry_after=header)
    assert client.change_request(URI) == DCR
    assert waits == [wait]


def test_retry_after_may_be_a_date(reltio, client, waits):
    reltio.fail(503, retry_after=format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True))
    client.change_request(URI)
    assert waits == [pytest.approx(40, abs=10)]


def test_a_retry_after_past_the_limit_is_left_to_the_stream(reltio, client, waits):
    reltio.fail(429, retry_after=61)
    with pytest.raises(Outage, match="429") as raised:
        client.change_request(URI)
    assert (waits, raised.value.seconds) == ([], 61)


@pytest.mark.parametrize(("listens", "cause"), [(True, "timed out"), (False, "no connection")])
def test_time_outs_and_refused_connections_are_retried(monkeypatch, waits, listens, cause):
    monkeypatch.setattr(connections, "TIMEOUT_SECONDS", 0.02)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        with pytest.raises(Outage, match=cause):
            Client(addresses(f"http://127.0.0.1:{silent.getsockname()[1]}")).change_request(URI)
    assert waits == [1, 3, 7, 15]


def test_a_redirect_is_not_followed(reltio, client):
    with FaultyReltio() as other:
        answer_with(reltio, URI, lambda: Answer(302, {}, (("Location", other.url),)))
        with pytest.raises(EventError, match="Redirects are not followed"):
            client.change_request(URI)
    assert other.requests == []


@pytest.mark.parametrize(
    "uri", ["{}/", "{}/..", "{}/../a", "{}/a/b", "{}/a?b", "{}/a#b", "{}/%2e", "{}/a\n", "{}/é", "/{}/a", "URL/{}/a"]
)
def test_a_uri_that_is_more_than_an_id_makes_no_request(reltio, client, uri):
    for kind, read in [
        ("changeRequests", client.change_request),
        ("changeRequests", client.tasks),
        ("entities", client.entity_or_relation),
    ]:
        with pytest.raises(EventError, match=f"is not a URI of the form {kind}/ID"):
            read(uri.format(kind).replace("URL", reltio.url))
    assert reltio.requests == []


def test_a_reply_past_the_limit_fails_and_the_next_is_read(reltio, client):
    reltio.put({"uri": "changeRequests/big", "text": "x" * connections.MAX_REPLY_BYTES})
    with pytest.raises(EventError, match="over the limit of 16 MiB"):
        client.change_request("changeRequests/big")
    assert client.change_request(URI) == DCR


def test_the_limit_counts_a_compressed_reply_as_it_unpacks(client, monkeypatch):
    packed = httpx.ByteStream(gzip.compress(json.dumps({"text": "x" * connections.MAX_REPLY_BYTES}).encode()))
    reply = httpx.Response(200, headers={"Content-Encoding": "gzip"}, stream=packed)
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lambda *_: reply)
    with pytest.raises(EventError, match="over the limit of 16 MiB"):
        client.change_request(URI)


@pytest.mark.parametrize(("total", "pages"), [({"total": 7}, 3), ({}, 4), ({"size": 7}, 4)])
def test_every_page_of_tasks_is_read_though_each_is_short(reltio, client, total, pages):
    tasks = {"status": "OK", "data": numbered(7)} | total
    reltio.page_size = 3
    reltio.put(DCR, tasks=tasks)
    assert client.tasks(URI) == tasks
    assert count(reltio, f"/tasks?objectURI={URI}&") == pages


def test_a_server_that_ignores_offset_gives_each_task_once(reltio, client):
    answer_with(reltio, "/tasks", lambda: Answer(200, {"data": numbered(3)}))
    assert client.tasks(URI) == {"data": numbered(3)}


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (lambda: {"data": numbered(3), "total": 5}, "ignores offset: it gave 3 of 5"),
        (lambda: {"status": "failed"}, "gave a failure"),
        (lambda ids=iter(range(999)): {"data": [{"id": next(ids)}]}, "limit of 200 pages"),  # noqa: B008
    ],
)
def test_tasks_that_cannot_all_be_read_fail(reltio, client, page, cause):
    answer_with(reltio, "/tasks", lambda: Answer(200, page()))
    with pytest.raises(EventError, match=cause):
        client.tasks(URI)


def test_the_stand_in_refuses_what_reltio_would(reltio):
    form = {"grant_type": "client_credentials"}
    with httpx.Client(base_url=reltio.url, verify=False) as http:
        assert http.post("/oauth/token", data=form, auth=(CLIENT_ID, "wrong")).status_code == 401
        assert http.post("/oauth/token", json=form, auth=(CLIENT_ID, CLIENT_SECRET)).status_code == 400
        assert http.get(f"/reltio/api/{TENANT}/{URI}").status_code == 401
        token = http.post("/oauth/token", data=form, auth=(CLIENT_ID, CLIENT_SECRET)).json()["access_token"]
        http.headers["Authorization"] = f"Bearer {token}"
        assert http.get(f"/reltio/api/{TENANT}/{URI}").json().keys() == DCR.keys() - {"objectsInfo"}
        assert http.get(f"/workflow/{TENANT}/tasks?objectURI={URI}").status_code == 400
