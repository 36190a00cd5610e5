"""Works all that an upgraded database left unfinished: `sluice shell -v0 < going_on.py`."""

import json
from collections import Counter

from django.conf import settings
from django.template.loader import render_to_string

from claims.models import Claim, ClaimFile, Decision, Provider
from claims.services.explanations.reading import explanations
from engine.models import Company, Run
from engine.nodes import work
from engine.runs.progress import chain
from enrichment import demo
from enrichment.models import Stream
from enrichment.services import streams
from intake.models import IntakeFile
from tests.builders import records_in
from tests.claims.billing import list_provider

for run in Run.objects.all():
    assert run.subject, run
for file in ClaimFile.objects.all():
    assert list(chain(file.run)) == [run for run in (file.run, file.conversion, file.adjudication) if run], file

stored = list(Decision.objects.values_list("pk", flat=True))
letters = [
    render_to_string("admin/claims/explanations/letter.html", {"each": one}) for one in explanations(stored, True)
]
assert len(letters) == len(stored)
assert any("Your out-of-pocket maximum" in letter for letter in letters)

# The upgrade lists only the providers that were already paid, so some companies have to add theirs.
HARBOR = ("1234567893", "990000001", "HARBOR CLINIC", "1 DOCK RD", "021101234", True)
for company in Company.objects.all():
    listed = Provider.objects.filter(company=company)
    was_paid = Claim.objects.filter(company=company, status="paid").exists()
    rows = list(listed.values_list("npi", "tax_id", "name", "street", "postal_code", "in_network"))
    assert rows == [HARBOR] * was_paid, company
    if not was_paid:
        list_provider(company)

with demo.stand_in() as reltio:
    for stream in Stream.objects.all():  # Their stored addresses are those of the machine that wrote the database.
        addresses = reltio.addresses | {"output": str(settings.SLUICE_HOME / f"{stream.name}.jsonl")}
        configuration = json.loads(streams.in_force(stream).text) | addresses
        streams.deploy(stream.company, stream.name, json.dumps(configuration), "tester")
    work.drain()

for file in IntakeFile.objects.all():
    assert Counter(record.outcome for record in records_in(file)) == Counter(file.run.counts), file.pk
