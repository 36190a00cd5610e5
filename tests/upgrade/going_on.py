"""Works all that an upgraded database left unfinished: `sluice shell -v0 < going_on.py`."""

import json

from django.conf import settings

from claims.models import ClaimFile
from engine.models import Run
from engine.nodes import work
from engine.runs.progress import chain
from enrichment import demo
from enrichment.models import Stream
from enrichment.services import streams

for run in Run.objects.all():
    assert run.subject, run
for file in ClaimFile.objects.all():
    assert list(chain(file.run)) == [run for run in (file.run, file.conversion, file.adjudication) if run], file

with demo.stand_in() as reltio:
    for stream in Stream.objects.all():  # Their stored addresses are those of the machine that wrote the database.
        addresses = reltio.addresses | {"output": str(settings.SLUICE_HOME / f"{stream.name}.jsonl")}
        configuration = json.loads(streams.in_force(stream).text) | addresses
        streams.deploy(stream.company, stream.name, json.dumps(configuration), "tester")
    work.drain()
