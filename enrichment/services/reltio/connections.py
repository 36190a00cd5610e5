"""HTTP requests from many threads, over connections that are kept open."""

import ssl
from collections import deque
from functools import cache
from time import monotonic
from typing import NamedTuple

import httpx

from enrichment.rules.errors import EventError

MAX_REPLY_BYTES = 16 * 2**20
TIMEOUT_SECONDS = 30.0
CONNECT_SECONDS = 10.0

_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "sluice"}


class Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class Connections:
    """Lends each request an httpx client of its own, since a shared pool scans every connection for each request."""

    def __init__(self, *urls: str) -> None:
        secure = any(url.lower().startswith("https:") for url in urls)
        # Loading the certificates is slow. A context without them trusts no server.
        self._context = _trusting_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._idle: deque[httpx.Client] = deque()

    def send(self, what: str, url: str, headers: dict[str, str], form: dict[str, str] | None = None) -> Reply:
        """GET a URL, or POST a form to it. Raises ConnectionError if another try may help, else EventError."""
        client = self._borrow()
        # Most httpx errors can quote a header or the reply, so their text is neither shown nor chained.
        try:
            request = httpx.Request("POST" if form else "GET", url, headers=_HEADERS | headers, data=form)
            return _read(what, client.send(request, stream=True))
        except httpx.TimeoutException:
            raise ConnectionError("it timed out") from None
        except httpx.ConnectError as error:
            raise ConnectionError(f"no connection could be made ({error})") from None
        except (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ProxyError) as error:
            raise ConnectionError(f"the connection failed ({type(error).__name__})") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise EventError(f"Could not get {what} ({type(error).__name__}). Check the stream's addresses.") from None
        finally:
            self._idle.append(client)

    def _borrow(self) -> httpx.Client:
        try:
            return self._idle.pop()
        except IndexError:
            timeout = httpx.Timeout(TIMEOUT_SECONDS, connect=CONNECT_SECONDS)
            return httpx.Client(verify=self._context, timeout=timeout, follow_redirects=False)


@cache
def _trusting_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _read(what: str, response: httpx.Response) -> Reply:
    body, deadline = bytearray(), monotonic() + TIMEOUT_SECONDS
    try:
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise EventError(f"Reltio's reply for {what} is over the limit of {MAX_REPLY_BYTES // 2**20} MiB.")
            if monotonic() > deadline:
                raise httpx.ReadTimeout("The body is too slow")
    finally:
        response.close()
    return Reply(response.status_code, response.headers.get("Retry-After", ""), bytes(body))
