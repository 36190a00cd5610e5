"""moto's SQS server on loopback, for the tests and benchmarks of enrichment."""

import json
import os
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import boto3

# boto3 must not find real credentials, nor look for them at a cloud's metadata address.
ENVIRONMENT = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}
# To see whether a message has expired, moto scans the whole queue. Merely handing out 500 then takes it ten seconds.
SERVER = """import moto.server, moto.sqs.models
moto.sqs.models.SQSBackend.is_message_valid_based_on_retention_period = lambda *_: True
moto.server.main()"""


class Queues:
    def __init__(self, port: int) -> None:
        self.client = boto3.client("sqs", endpoint_url=f"http://127.0.0.1:{port}", region_name="us-east-1")

    def create(self, fifo: bool = False, **attributes: str) -> str:
        name = uuid.uuid4().hex + ".fifo" * fifo
        made = self.client.create_queue(QueueName=name, Attributes=attributes | ({"FifoQueue": "true"} if fifo else {}))
        return str(made["QueueUrl"])

    def put(self, url: str, events: Sequence[object]) -> None:
        bodies = [event if isinstance(event, str) else json.dumps(event) for event in events]
        for start in range(0, len(bodies), 10):
            entries = [{"Id": str(at), "MessageBody": body} for at, body in enumerate(bodies[start : start + 10])]
            self.client.send_message_batch(QueueUrl=url, Entries=entries)

    def take_all(self, url: str) -> list[Any]:
        taken = []
        while some := self.client.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"):
            entries = [{"Id": str(at), "ReceiptHandle": each["ReceiptHandle"]} for at, each in enumerate(some)]
            self.client.delete_message_batch(QueueUrl=url, Entries=entries)
            taken += [json.loads(each["Body"]) for each in some]
        return taken

    def size(self, url: str) -> int:
        """With the messages that someone has received and not deleted."""
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        found = self.client.get_queue_attributes(QueueUrl=url, AttributeNames=names)["Attributes"]
        return sum(int(found[name]) for name in names)


@contextmanager
def sqs_server() -> Iterator[Queues]:
    os.environ |= ENVIRONMENT
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-c", SERVER, "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _answers(port):
                if server.poll() is not None:
                    raise RuntimeError("moto's server did not start.")
                time.sleep(0.05)
            yield Queues(port)
        finally:
            server.kill()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
