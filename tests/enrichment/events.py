"""Change events for a stream, and what the stream published."""

import base64
import gzip
import json


def lines(output):
    return [json.loads(line) for line in output.read_text().splitlines()] if output.exists() else []


def zipped(event):
    return base64.b64encode(gzip.compress(json.dumps(event).encode())).decode()


def put(reltio, made):
    reltio.put(made["dcr"], made["main"], made["tasks"])
    return made["event"]


class Died(BaseException):
    pass
