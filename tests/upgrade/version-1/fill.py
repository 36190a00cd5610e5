"""Fills the database of version 1, with that version's code. README.md in the folder above says how to run it."""

import io
import json
from datetime import date

from dedupe.services.requests import CHANNEL
from django.conf import settings
from engine.children import Child
from intake.services.profiles import create_profile

from claims.services import loads as claim_loads
from claims.services import remitting
from claims.services.reference import load_reference
from dedupe.services import namespaces
from engine import inbox, system_settings, work
from engine.models import Company, Run
from enrichment.services import receiving, streams
from intake.models import GroupCustomer
from intake.services import loads
from intake.services.definitions import define
from revenue import samples
from revenue.models import TaskRun
from revenue.services import imports, tasks
from sluice import demo

USER = demo.USER
STEPS = 15  # The most batches that any kind of work has here.
PAYER = {
    "PayerName": "Sluice Health",
    "PayerId": "SH01",
    "PayerTaxId": "990000100",
    "PayerStreet": "40 Lock Lane",
    "PayerCity": "Lowell",
    "PayerState": "MA",
    "PayerPostalCode": "01852",
    "PayerContact": "Claims Desk",
    "PayerPhone": "9785550142",
}


def stop_after(steps):
    """Work that many batches, or all of them for None, and then keep what is unfinished from the workers."""
    for _ in range(10_000 if steps is None else steps):
        if not work.work_one():
            break
    Run.objects.filter(status="running").update(status="parked")


def fill(name, steps):
    """Give a new company the same work as every other, and stop each kind of work after that many batches."""
    company = Company.objects.create(name=name)
    texts = [(demo.EXAMPLES / f"{part}.xml").read_text() for part in ("schema", "file", "record")]
    definition = define(company, "Members", "Enrollment", *texts, USER).definition

    def load(profile, file, data, **options):
        companies = Company.objects.filter(pk=company.pk)
        loads.submit(io.BytesIO(data), file, actor=USER, companies=companies, profile=profile, **options)

    def new_profile(group):
        return create_profile(
            GroupCustomer.objects.create(company=company, number=group), "Enrollment", definition, USER
        )

    load(new_profile("2012"), "families.xml", (demo.EXAMPLES / "families.xml").read_bytes())
    bakery, roster = new_profile("2031"), (demo.EXAMPLES / "roster.csv").read_bytes().splitlines()
    load(bakery, "first.csv", b"\n".join(roster[:-3]), full=True)
    stop_after(None)
    load(bakery, "second.csv", b"\n".join([roster[0], *roster[1:-4], *roster[-3:]]), full=True, as_of=date(2026, 9, 30))
    stop_after(steps)

    load_reference(company, demo.VISITS.parent / "reference", USER)
    visits = io.BytesIO(demo.VISITS.read_bytes())
    claim_loads.submit(visits, "visits.837", company=company, actor=USER, received=date(2026, 9, 1))
    stop_after(steps)

    def own(file):
        return (demo.PAYMENTS / file).read_bytes().replace(b"DUP_PAYMENT", b"DUP_PAYMENT_%d" % company.pk)

    namespaces.define(company, own("namespace.xml").decode(), USER)
    inbox.receive(CHANNEL, io.BytesIO(own("1-first.txt")), "1-first.txt", USER)
    stop_after(None)
    inbox.receive(CHANNEL, io.BytesIO(own("2-repeats.txt")), "2-repeats.txt", USER)
    stop_after(steps)

    output = {"output": str(settings.SLUICE_HOME / f"{company.pk}.jsonl")}
    configuration = json.loads((demo.CHANGE_REQUESTS / "config.json").read_bytes()) | reltio.addresses | output
    stream = streams.deploy(company, f"DCR{company.pk}", json.dumps(configuration), USER).stream
    receiving.receive(stream, [("1", json.dumps(demo._change_requests()[0]["event"]))], USER)
    stop_after(steps)

    imports.submit(io.BytesIO(samples.readings_csv(2, 380)), "readings.csv", company=company, actor=USER)
    tasks.start(TaskRun(company=company, view=tasks.TaskTemplate.objects.get().view, baseline_interval=0), USER)
    stop_after(steps)


for setting, value in PAYER.items():
    system_settings.change(setting, value, USER)
reltio = demo.stand_in()
server = Child(reltio.serve)
try:
    demo.create(reltio, print)
    same_number = io.BytesIO(demo.VISITS.read_bytes().replace(b"CLM*A", b"CLM*C"))
    claim_loads.submit(same_number, "again.837", company=Company.objects.get(), actor=USER, received=date(2026, 9, 1))
    stop_after(None)  # It is held, since its interchange came before with other claims.
    fill("Finished", None)
    remitting.start(Company.objects.get(name="Finished"), USER)
    stop_after(None)
    fill("Remitting", None)
    remitting.start(Company.objects.get(name="Remitting"), USER)
    stop_after(0)
    for steps in range(STEPS):
        fill(f"Stopped after {steps}", steps)
finally:
    server.kill()
Run.objects.filter(status="parked").update(status="running")
