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


class Output(NamedTuple):
    id: str
    group: str
    body: bytes

    @property
    def size(self) -> int:
        return len(self.body) + len(f"sluice-idString{self.id}")


class Failure(NamedTuple):
    cause: str
    permanent: bool  # Sending the message again would not help.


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
    """A boto3 client for a queue. The queue's URL gives the endpoint and, as a rule, the region."""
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
    """Delete messages from the queue. A message that cannot be deleted comes again, and counts as a repeat."""
    for some in batched(messages, AT_ONCE):
        entries = [{"Id": str(place), "ReceiptHandle": message.receipt} for place, message in enumerate(some)]
        with _calling(url) as client:
            reply = client.delete_message_batch(QueueUrl=url, Entries=entries)
            if failed := {each["Id"] for each in reply.get("Failed", [])}:
                client.delete_message_batch(QueueUrl=url, Entries=[each for each in entries if each["Id"] in failed])


def send(url: str, outputs: Sequence[Output]) -> dict[str, Failure]:
    """Send at most `AT_ONCE` messages. Returns the failures, by message id."""
    if len(outputs) == 1 and outputs[0].size > LARGEST_MESSAGE:
        cause = f"The output has {outputs[0].size:,} bytes, and SQS takes {LARGEST_MESSAGE:,}. Map less, and replay it."
        return {outputs[0].id: Failure(cause, permanent=True)}
    if len(outputs) > 1 and sum(output.size for output in outputs) > LARGEST_BATCH:
        return _send_halves(url, outputs)
    try:
        with _calling(url) as client:
            reply = client.send_message_batch(QueueUrl=url, Entries=[_entry(url, output) for output in outputs])
    except QueueError as error:
        permanent = error.code in ABOUT_THE_MESSAGE
        if permanent and len(outputs) > 1:
            return _send_halves(url, outputs)
        return {output.id: Failure(str(error), permanent) for output in outputs}
    return {
        each["Id"]: Failure(f"{url}: {each['Code']}. {each.get('Message', '')}".strip(), each["SenderFault"])
        for each in reply.get("Failed", [])
    }


def _send_halves(url: str, outputs: Sequence[Output]) -> dict[str, Failure]:
    return send(url, outputs[: len(outputs) // 2]) | send(url, outputs[len(outputs) // 2 :])


def _entry(url: str, output: Output) -> dict[str, Any]:
    entry = {
        "Id": output.id,
        "MessageBody": output.body.decode(),
        "MessageAttributes": {"sluice-id": {"DataType": "String", "StringValue": output.id}},
    }
    ordering = {"MessageGroupId": output.group, "MessageDeduplicationId": output.id}
    return entry | ordering if url.endswith(".fifo") else entry
