"""A small server on loopback that answers as Reltio's documentation says, for tests, the demo and the benchmark."""

import json
import secrets
import socket
import threading
import time
from base64 import b64encode
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl

CLIENT_ID = "sluice"
CLIENT_SECRET = "stand-in-secret"
TENANT = "standin"

_BASIC = "Basic " + b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
_TOKEN_PATH = "/oauth/token"
_TASKS_PATH = f"/workflow/{TENANT}/tasks"
_OBJECTS_PATH = f"/reltio/api/{TENANT}/"

Document = dict[str, Any]


class Answer(NamedTuple):
    status: int
    document: Any
    headers: tuple[tuple[str, str], ...] = ()


class StandIn:
    """Serves while it is open as a context manager. Each answer takes `delay` seconds."""

    def __init__(self, delay: float = 0.0) -> None:
        self.delay = delay
        self.page_size = 50
        self._objects: dict[str, Document] = {}
        self._tasks: dict[str, Document] = {}
        self._tokens: set[str] = set()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def serve(self) -> None:
        self._server.serve_forever(0.02)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def addresses(self) -> dict[str, str]:
        return {"reltioUrl": self.url, "authUrl": self.url, "workflowUrl": self.url, "tenant": TENANT}

    def put(self, dcr: Document, main: Document | None = None, tasks: Document | None = None) -> None:
        """Add or replace a change request. Its entity and its tasks stay as they were unless they are given."""
        if main is not None:
            self._objects[main["uri"]] = main
        if tasks is not None:
            self._tasks[dcr["uri"]] = tasks
        self._objects[dcr["uri"]] = dcr

    def answer(self, method: str, target: str, headers: Message, body: str) -> Answer:
        if self.delay:
            time.sleep(self.delay)
        path, _, query = target.partition("?")
        if (method, path) == ("POST", _TOKEN_PATH):
            return self._token(headers, dict(parse_qsl(body)))
        if headers["Authorization"] not in self._tokens:
            return Answer(401, {"error": "invalid_token"})
        if (method, path) == ("GET", _TASKS_PATH):
            return self._page(headers, dict(parse_qsl(query)))
        if method == "GET" and path.startswith(_OBJECTS_PATH):
            return self._object(path.removeprefix(_OBJECTS_PATH), dict(parse_qsl(query)))
        return Answer(404, {"error": "No such endpoint"})

    def _token(self, headers: Message, form: dict[str, str]) -> Answer:
        if headers["Authorization"] != _BASIC:
            return Answer(401, {"error": "invalid_client"})
        is_form = headers.get_content_type() == "application/x-www-form-urlencoded"
        if not is_form or form.get("grant_type") != "client_credentials":
            return Answer(400, {"error": "unsupported_grant_type"})
        token = secrets.token_hex(16)
        self._tokens.add(f"Bearer {token}")
        return Answer(200, {"access_token": token, "token_type": "bearer", "expires_in": 3600})

    def _object(self, uri: str, query: dict[str, str]) -> Answer:
        if (document := self._objects.get(uri)) is None:
            return Answer(404, {"error": "Object not found"})
        if query.get("showObjectsInfo") != "true":
            document = {key: value for key, value in document.items() if key != "objectsInfo"}
        return Answer(200, document)

    def _page(self, headers: Message, query: dict[str, str]) -> Answer:
        offset, most = query.get("offset", "0"), query.get("max", "10")
        if headers["EnvironmentURL"] != self.url:
            return Answer(400, {"status": "failed", "error": "EnvironmentURL must name the environment"})
        if not (offset.isdecimal() and most.isdecimal() and "objectURI" in query):
            return Answer(400, {"status": "failed", "error": "Give objectURI, and numbers for offset and max"})
        tasks = self._tasks.get(query["objectURI"], {"status": "OK", "data": [], "total": 0})
        return Answer(200, tasks | {"data": tasks["data"][int(offset) :][: min(int(most), self.page_size)]})


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, stand_in: StandIn) -> None:
        self.stand_in = stand_in
        self.connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", 0), _Handler)

    def server_close(self) -> None:
        super().server_close()
        for connection in list(self.connections):  # Or their threads would go on answering.
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):  # A client may be killed at any moment.
            super().handle()
        self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        status, document, headers = self.server.stand_in.answer(self.command, self.path, self.headers, sent)
        body = json.dumps(document).encode()
        headers += (("Content-Type", "application/json"), ("Content-Length", str(len(body))))
        head = "".join(f"{name}: {value}\r\n" for name, value in headers)
        self.wfile.write(f"HTTP/1.1 {status} \r\n{head}\r\n".encode() + body)  # One write, so one packet.

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass
