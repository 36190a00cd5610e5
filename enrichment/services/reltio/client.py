"""The Reltio client, which reads DCRs, entities or relations, and workflow tasks, with tokens and retries."""

import logging
import os
import re
import threading
from base64 import b64encode
from collections.abc import Callable, Collection
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache, partial
from time import monotonic, sleep
from typing import TYPE_CHECKING
from urllib.parse import quote

from enrichment.rules.configuration.address_reader import Addresses
from enrichment.rules.documents import dump_json, load_json
from enrichment.rules.errors import EventError, Outage
from enrichment.rules.events import updated_time
from enrichment.rules.main_entity import Document, checked_uri
from formats.errors import FormatError

if TYPE_CHECKING:
    from enrichment.services.reltio.connections import Reply

RETRIED = frozenset({408, 429, *range(500, 600)})
WAITS = (1, 3, 7, 15)
MAX_RETRY_AFTER = 60  # In seconds. A longer Retry-After pauses the stream, and frees the worker.
PAGE_SIZE = 100
MAX_PAGES = 200
SECRETS = ("RELTIO_CLIENT_ID", "RELTIO_CLIENT_SECRET")

_ADVICE = {
    401: " It refused a fresh token too. Check that authUrl belongs to this environment.",
    403: " Check the client's roles on this tenant.",
    404: " It may have been deleted; if not, check the stream's addresses and tenant.",
}
logger = logging.getLogger(__name__)
_making = threading.Lock()


class NotFound(EventError):
    """Reltio has no such object."""


@dataclass(frozen=True, eq=False)
class _Token:
    header: str = field(repr=False)
    renew_at: float


def client_for(addresses: Addresses) -> "Client":
    with _making:
        return _client(addresses, os.getpid())


@lru_cache(maxsize=32)
def _client(addresses: Addresses, process: int) -> "Client":
    """One client for each tenant and process: a forked worker must not use its parent's sockets."""
    return Client(addresses)


class Client:
    """A client for one tenant. It is safe to share between threads."""

    def __init__(self, addresses: Addresses) -> None:
        from enrichment.services.reltio.connections import Connections

        tenant = quote(addresses.tenant, safe="")
        self._environment = addresses.reltio_url
        self._objects_url = f"{addresses.reltio_url}/reltio/api/{tenant}"
        self._tasks_url = f"{addresses.workflow_url}/workflow/{tenant}/tasks"
        self._token_url = addresses.auth_url.removesuffix("/oauth/token") + "/oauth/token"
        self._connections = Connections(addresses.reltio_url, addresses.auth_url, addresses.workflow_url)
        self._renewing = threading.Lock()
        self._token: _Token | None = None
        self._token_failure: EventError | None = None
        self.failed_requests = 0  # Goes up whenever a request meets an outage.

    def check_answers(self, needs: Collection[str]) -> None:
        """Ask each needed service once about an object that does not exist. Raises Outage if one is down."""
        probes = {
            "dcr": ("a DCR", f"{self._objects_url}/changeRequests/0"),
            "main": ("an entity", f"{self._objects_url}/entities/0"),
            "tasks": ("tasks", f"{self._tasks_url}?objectURI=changeRequests/0&offset=0&max=1"),
        }
        for need, (what, url) in probes.items():
            if need in needs or (need == "dcr" and "main" in needs):
                self._with_retries(what, partial(self._send, what, url, {"EnvironmentURL": self._environment}), ())

    def change_request(self, uri: str, updated: int | None = None) -> Document:
        """Fetch a DCR.

        Reltio's reads can lag, so a state older than the event's time, `updated`, is fetched once more.
        """
        url = f"{self._objects_url}/{checked_uri(uri, 'changeRequests')}?showObjectsInfo=true"
        dcr = self._get(uri, url)
        found = updated_time(dcr)
        if found is not None and updated is not None and found < updated:
            sleep(1)
            return self._get(uri, url)
        return dcr

    def entity_or_relation(self, uri: str) -> Document:
        return self._get(uri, f"{self._objects_url}/{checked_uri(uri, 'entities', 'relations')}")

    def tasks(self, uri: str) -> Document:
        """Fetch all pages of a DCR's tasks, as one.

        Reltio may give fewer than `max`, so a short page may not be the last.
        """
        tasks: dict[str, object] = {}
        first: Document = {}
        offset = 0
        for _ in range(MAX_PAGES):
            page = self._page(uri, offset)
            first, before, total = first or page, len(tasks), page.get("total")
            tasks |= {_identity(task): task for task in page["data"]}
            offset += len(page["data"])
            if len(tasks) == before and page["data"] and isinstance(total, int) and before < total:
                raise EventError(f"The workflow service ignores offset: it gave {before} of {total} tasks of {uri}.")
            if len(tasks) == before or (isinstance(total, int) and offset >= total):
                return first | {"data": list(tasks.values())} | ({"size": len(tasks)} if "size" in first else {})
        raise EventError(f"The tasks of {uri} run past the limit of {MAX_PAGES} pages.")

    def _page(self, uri: str, offset: int) -> Document:
        url = f"{self._tasks_url}?objectURI={checked_uri(uri, 'changeRequests')}&offset={offset}&max={PAGE_SIZE}"
        page = self._get(f"the tasks of {uri}", url, EnvironmentURL=self._environment)
        data = page.get("data") or []
        if str(page.get("status")).lower() == "failed" or not isinstance(data, list):
            raise EventError(f"The workflow service gave a failure in place of the tasks of {uri}. Check workflowUrl.")
        return page | {"data": data}

    def _send(self, what: str, url: str, headers: dict[str, str]) -> "Reply":
        token = self.sign_in()
        reply = self._connections.send(what, url, headers | {"Authorization": token.header})
        if reply.status != 401:
            return reply
        return self._connections.send(what, url, headers | {"Authorization": self.sign_in(token).header})

    def _get(self, what: str, url: str, **headers: str) -> Document:
        reply = self._with_retries(what, partial(self._send, what, url, headers))
        if reply.status != 200:
            advice = " Redirects are not followed; configure the final address." if reply.status // 100 == 3 else ""
            kind = NotFound if reply.status == 404 else EventError
            raise kind(f"Reltio answered {reply.status} for {what}.{_ADVICE.get(reply.status, advice)}")
        return _document(what, reply.body)

    def sign_in(self, refused: _Token | None = None) -> _Token:
        """A token that has not expired.

        One thread asks for a new one, and the others share its token or its failure.
        """
        earlier_failure = self._token_failure
        with self._renewing:
            if self._token is None or self._token is refused or monotonic() >= self._token.renew_at:
                if self._token_failure and self._token_failure is not earlier_failure:
                    raise copy(self._token_failure)
                try:
                    self._token = self._new_token()
                except EventError as error:
                    self._token_failure = copy(error)
                    raise
            return self._token

    def _new_token(self) -> _Token:
        headers, form = {"Authorization": _basic()}, {"grant_type": "client_credentials"}
        reply = self._with_retries(
            "a token", partial(self._connections.send, "a token", self._token_url, headers, form)
        )
        if reply.status != 200:
            raise EventError(f"Reltio answered {reply.status} for a token. Check authUrl, {' and '.join(SECRETS)}.")
        granted = _document("a token", reply.body)
        token, stated = granted.get("access_token"), str(granted.get("expires_in"))
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise EventError("Reltio's reply for a token has no usable access_token. Check authUrl.")
        life = _seconds(stated) or 3600
        return _Token(f"Bearer {token}", monotonic() + life - min(60, life / 2))

    def _with_retries(self, what: str, attempt: Callable[[], "Reply"], waits: tuple[int, ...] = WAITS) -> "Reply":
        for wait in (*waits, None):
            try:
                reply = attempt()
            except ConnectionError as error:
                cause, asked = str(error), None
            else:
                if reply.status not in RETRIED:
                    return reply
                cause, asked = f"Reltio answered {reply.status}", _retry_after(reply.retry_after)
            self.failed_requests += 1
            if wait is None or (asked or 0) > MAX_RETRY_AFTER:
                break
            if wait == WAITS[1]:
                logger.warning("Could not get %s: %s. Trying again.", what, cause)
            sleep(wait if asked is None else asked)
        raise Outage(f"Could not get {what}: {cause}.", asked or 0)


def _basic() -> str:
    values = {name: os.environ.get(name, "").strip() for name in SECRETS}
    if missing := [name for name, value in values.items() if not value]:
        raise EventError(f"Set {' and '.join(missing)} in the environment of the workers, then replay the event.")
    return "Basic " + b64encode(os.fsencode(":".join(values.values()))).decode()


def _retry_after(header: str) -> float | None:
    if (seconds := _seconds(header)) is not None:
        return seconds
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    return None


def _seconds(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None


def _document(what: str, body: bytes) -> Document:
    with suppress(FormatError, UnicodeDecodeError):  # These errors may quote the reply, and so a token.
        if isinstance(document := load_json(body.decode("utf-8-sig")), dict):
            return document
    raise EventError(f"Reltio's reply for {what} is not a JSON object that can be read. Check the stream's addresses.")


def _identity(task: object) -> str:
    """What tells one task from another. A task can come on two pages, if another is added between the requests."""
    return dump_json(task.get("taskId") or task if isinstance(task, dict) else task)
