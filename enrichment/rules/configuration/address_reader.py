"""Reads and checks a configuration's addresses. A mistaken one is never quoted, as it may hold a password."""

import re
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from enrichment.rules.configuration.objects import Attributes

KEYS = ("inputQueue", "output", "reltioUrl", "authUrl", "workflowUrl", "tenant")  # In the order of Addresses.
QUEUE = "https://sqs.us-east-1.amazonaws.com/123456789012/name"


class Addresses(NamedTuple):
    """A stream's queues, URLs and tenant. One that the configuration leaves out is empty. No URL ends in a slash."""

    input_queue: str = ""
    output: str = ""
    reltio_url: str = ""
    auth_url: str = ""
    workflow_url: str = ""
    tenant: str = ""

    @property
    def output_is_queue(self) -> bool:
        return self.output.startswith(("http://", "https://"))


def read_addresses(top: Attributes) -> Addresses:
    addresses = Addresses(
        input_queue=_queue(top, "inputQueue"),
        output=_output(top),
        reltio_url=_url(top, "reltioUrl"),
        auth_url=_url(top, "authUrl"),
        workflow_url=_url(top, "workflowUrl"),
        tenant=top.name("tenant"),
    )
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,100}", addresses.tenant):
        top.refuse("tenant must be the tenant's id alone: up to 100 letters, digits, _ and -.")
    if addresses.output and addresses.output == addresses.input_queue:
        top.refuse("inputQueue and output are the same queue, so the stream would read its own output. Change one.")
    return addresses


def _output(top: Attributes) -> str:
    given = top.values.get("output")
    if isinstance(given, str) and re.match(r"(?i)[a-z][a-z0-9+.-]+://|https?:|arn:|sqs\.[^/]+\.amazonaws\.", given):
        return _queue(top, "output")
    path = top.name("output")
    if path and path.rpartition("/")[2] in ("", ".", ".."):
        top.refuse("output names a folder. Name a file in it, or an SQS queue's URL.")
    return path


def _queue(top: Attributes, key: str) -> str:
    url = _url(top, key)
    if url and not re.fullmatch(r"(/[^/]+)+/[A-Za-z0-9_-]{1,80}(\.fifo)?", urlsplit(url).path):
        top.refuse(f"{key} is not an SQS queue's URL. Use a form such as {QUEUE}.")
    return url


def _url(top: Attributes, key: str) -> str:
    text = top.name(key)
    if not text:
        return ""
    if fault := _fault(text):
        top.refuse(f"{key} {fault}")
        return ""
    parts = urlsplit(text)
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def _fault(text: str) -> str:
    parts = _split(text)
    if parts is None or parts.scheme not in ("http", "https") or not parts.hostname:
        return "must be a URL that starts with https:// and a host, in ASCII and with no spaces."
    if "@" in parts.netloc:
        return "must not hold a user name or password. Secrets come from the environment."
    if "?" in text or "#" in text:
        return "must not have a query (?) or a fragment (#)."
    if parts.scheme == "http" and not _is_loopback(parts.hostname):
        return "must start with https://. Plain http is only for localhost, 127.0.0.1 and [::1]."
    return ""


def _split(text: str) -> SplitResult | None:
    try:
        parts = urlsplit(text)
        return parts if parts.port != 0 and text.isascii() and not re.search(r"[ \\<>{}]", text) else None
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
