"""Works all that an upgraded database left unfinished: `sluice shell -v0 < going_on.py`."""

import json

from django.conf import settings

from engine.nodes import work
from enrichment.models import Stream
from enrichment.services import streams
from sluice import demo

with demo.stand_in() as reltio:
    for stream in Stream.objects.all():  # Their stored addresses are those of the machine that wrote the database.
        addresses = reltio.addresses | {"output": str(settings.SLUICE_HOME / f"{stream.name}.jsonl")}
        configuration = json.loads(streams.in_force(stream).text) | addresses
        streams.deploy(stream.company, stream.name, json.dumps(configuration), "tester")
    work.drain()
