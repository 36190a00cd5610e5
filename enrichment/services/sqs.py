"""Amazon SQS, through boto3, which is optional and slow to import."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from engine.errors import Refused
from formats.batching import batched

AT_ONCE = 10
LARGEST_MESSAGE = 1024 * 1024
LARGEST_BATCH = 256 * 1024  # Amazon takes 1 MiB, but services that copy its interface may not.
REGION = re.compile(r"(?:^|\.)([a-z]{2}(?:-[a-z]+)+-\d+)\.")
ABOUT_THE_MESSAGE = ("BatchRequestTooLong", "InvalidParameterValue", "InvalidMessageContents")
_making = threading.Lock()


class Message(NamedTuple):
    id: str
    body: str
    receipt: str


class Parcel(NamedTuple):
    id: str
    group: str
    body: bytes

    @property
    def size(self) -> int:
        return len(self.body) + len(f"sluice-idString{self.id}")


class Failure(NamedTuple):
    cause: str
    lasting: bool  # Sending it again would not help.


class QueueError(Refused):
    code = ""


@contextmanager
def _calling(url: str) -> Iterator[Any]:
    if find_spec("boto3") is None:
        raise QueueError("boto3 is not installed. Install Sluice with its sqs extra.")
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        with _making:
            client = _client(*urlsplit(url)[:2], os.getpid())
        yield client
    except ClientError as error:
        detail = error.response.get("Error", {})
        refusal = QueueError(f"{url}: {detail.get('Code')}. {detail.get('Message', '')}".strip())
        refusal.code = str(detail.get("Code")).rpartition(".")[2]
        raise refusal from None
    except BotoCoreError as error:
        raise QueueError(f"{url}: {error}") from None


@cache
def _client(scheme: str, host: str, process: int) -> Any:
    """The queue's own address says where to connect, and mostly in which region."""
    import boto3
    from botocore.config import Config

    session = boto3.Session()
    region = found[1] if (found := REGION.search(host)) else session.region_name or "us-east-1"
    limits = Config(connect_timeout=3, read_timeout=10, retries={"mode": "standard", "total_max_attempts": 2})
    return session.client("sqs", endpoint_url=f"{scheme}://{host}", region_name=region, config=limits)


def receive(url: str, wait: int) -> list[Message]:
    with _calling(url) as client:
        reply = client.receive_message(QueueUrl=url, MaxNumberOfMessages=AT_ONCE, WaitTimeSeconds=wait)
    return [Message(each["MessageId"], each["Body"], each["ReceiptHandle"]) for each in reply.get("Messages", [])]


def delete(url: str, messages: Sequence[Message]) -> None:
    """One that stays comes again, and is then counted as a repeat."""
    for some in batched(messages, AT_ONCE):
        entries = [{"Id": str(place), "ReceiptHandle": message.receipt} for place, message in enumerate(some)]
        with _calling(url) as client:
            if failed := {each["Id"] for each in _failed(client.delete_message_batch(QueueUrl=url, Entries=entries))}:
                client.delete_message_batch(QueueUrl=url, Entries=[each for each in entries if each["Id"] in failed])


def _failed(reply: dict[str, Any]) -> list[dict[str, Any]]:
    return list(reply.get("Failed", []))


def send(url: str, parcels: Sequence[Parcel]) -> dict[str, Failure]:
    """At most `AT_ONCE`. Gives those that were not taken, by id."""
    if len(parcels) == 1 and parcels[0].size > LARGEST_MESSAGE:
        cause = f"Its output has {parcels[0].size:,} bytes, and SQS takes {LARGEST_MESSAGE:,}. Map less, and replay it."
        return {parcels[0].id: Failure(cause, lasting=True)}
    if len(parcels) > 1 and sum(parcel.size for parcel in parcels) > LARGEST_BATCH:
        return _send_halves(url, parcels)
    try:
        with _calling(url) as client:
            reply = client.send_message_batch(QueueUrl=url, Entries=[_entry(url, parcel) for parcel in parcels])
    except QueueError as error:
        lasting = error.code in ABOUT_THE_MESSAGE
        if lasting and len(parcels) > 1:
            return _send_halves(url, parcels)
        return {parcel.id: Failure(str(error), lasting) for parcel in parcels}
    return {
        each["Id"]: Failure(f"{url}: {each['Code']}. {each.get('Message', '')}".strip(), each["SenderFault"])
        for each in _failed(reply)
    }


def _send_halves(url: str, parcels: Sequence[Parcel]) -> dict[str, Failure]:
    return send(url, parcels[: len(parcels) // 2]) | send(url, parcels[len(parcels) // 2 :])


def _entry(url: str, parcel: Parcel) -> dict[str, Any]:
    entry = {
        "Id": parcel.id,
        "MessageBody": parcel.body.decode(),
        "MessageAttributes": {"sluice-id": {"DataType": "String", "StringValue": parcel.id}},
    }
    ordering = {"MessageGroupId": parcel.group, "MessageDeduplicationId": parcel.id}
    return entry | ordering if url.endswith(".fifo") else entry
