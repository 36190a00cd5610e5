"""The demo's data: the example files, loaded as staff would load them."""

import io
import json
import secrets
import uuid
from collections.abc import Callable
from datetime import date
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from claims.models import ClaimFile
from claims.services import loads as claim_loads
from claims.services import reports as claim_reports
from claims.services.reference.tables import load_reference
from claims.services.remittance import remitting
from dedupe.models import Unit
from dedupe.services import namespaces
from dedupe.services.requests import CHANNEL
from engine.messages import inbox
from engine.models import Company
from engine.nodes import work
from enrichment.models import Event
from enrichment.services import receiving, streams
from enrichment.stand_in import StandIn
from intake.models import GroupCustomer, IntakeFile, IntakeProfile, IntakeProfileDefinition
from intake.services.definitions.profiles import create_profile
from intake.services.definitions.versions import define
from intake.services.loads import submit
from intake.services.reports import status_of
from revenue import samples
from revenue.models import Finding, TaskTemplate
from revenue.services import imports, tasks
from revenue.services.reporting import views

USER = "demo"
EXAMPLES = settings.ASSETS / "examples" / "intake"
PAYMENTS = settings.ASSETS / "examples" / "dedupe"
CHANGE_REQUESTS = settings.ASSETS / "examples" / "enrichment"
VISITS = settings.ASSETS / "examples" / "claims" / "visits.837"


def create(reltio: StandIn, say: Callable[[str], None]) -> str:
    """Gives the password of its user."""
    password = secrets.token_urlsafe(12)
    User.objects.create_superuser(USER, password=password)
    company = Company.objects.create(name="Prototype")
    schema, second_schema, file, record = (
        (EXAMPLES / f"{name}.xml").read_text(encoding="utf-8") for name in ("schema", "schema-v2", "file", "record")
    )
    definition = define(company, "Members", "Enrollment", schema, file, record, USER).definition
    group = GroupCustomer.objects.create(company=company, number="2012", name="Harbor Works")
    profile = create_profile(group, "Enrollment", definition, USER)
    _load("families.xml", profile, say)
    _load_claims(company, say)
    remitting.start(company, USER)
    _load("changes.834", profile, say)
    _load("families.xml", profile, say)  # Coming again, it could undo the 834.
    _load_rosters(company, definition, say)
    define(company, "Members", "Enrollment", second_schema, None, None, USER)  # Gives the profile something to merge.
    _check_payments(company, say)
    _enrich(company, reltio, say)
    _find_tampering(company, say)
    return password


def _load_rosters(company: Company, definition: IntakeProfileDefinition, say: Callable[[str], None]) -> None:
    """The second has lost half of its rows."""
    group = GroupCustomer.objects.create(company=company, number="2031", name="Weir Lane Bakery")
    profile, rows = (
        create_profile(group, "Census", definition, USER),
        (EXAMPLES / "roster.csv").read_bytes().splitlines(),
    )
    for name, some in [("roster.csv", rows), ("roster-cut-short.csv", rows[: len(rows) // 2])]:
        _load(name, profile, say, b"\n".join(some), full=True)


def _load_claims(company: Company, say: Callable[[str], None]) -> None:
    load_reference(company, VISITS.parent / "reference", USER)
    good = VISITS.read_bytes()
    # The next interchange, in which one claim does not balance and the others come a second time.
    bad = good.replace(b"*000000001", b"*000000002").replace(b"CLM*A", b"CLM*B").replace(b"B2*2900", b"B2*2950")
    for name, data in [(VISITS.name, good), ("unbalanced.837", bad)]:
        file = claim_loads.submit(io.BytesIO(data), name, company=company, actor=USER, received=date(2026, 9, 1)).file
        work.drain()
        say(f"{name}: {claim_reports.status_of(ClaimFile.objects.get(pk=file.pk)).replace('_', ' ')}")


def _check_payments(company: Company, say: Callable[[str], None]) -> None:
    namespaces.define(company, (PAYMENTS / "namespace.xml").read_text(encoding="utf-8"), USER)
    for name in ("1-first.txt", "2-repeats.txt"):
        with (PAYMENTS / name).open("rb") as stream:
            inbox.receive(CHANNEL, stream, name, USER)
        work.drain()
        say(f"{name}: {Unit.objects.latest('pk').get_status_display().lower()}")


def stand_in() -> StandIn:
    reltio = StandIn()
    for case in _change_requests():
        reltio.put(case["dcr"], case["main"], case["tasks"])
    return reltio


def _change_requests() -> list[dict[str, Any]]:
    """Each with its event, dcr, main and tasks."""
    folders = sorted(path for path in CHANGE_REQUESTS.iterdir() if path.is_dir())
    return [{path.stem: json.loads(path.read_bytes()) for path in folder.iterdir()} for folder in folders]


def _enrich(company: Company, reltio: StandIn, say: Callable[[str], None]) -> None:
    """The events are handed over as a queue's reader would, so the demo needs no SQS."""
    output = {"output": str(settings.SLUICE_HOME / "enriched.jsonl")}
    configuration = json.loads((CHANGE_REQUESTS / "config.json").read_bytes()) | reltio.addresses | output
    stream = streams.deploy(company, "DCR", json.dumps(configuration, indent=2), USER).stream
    events = [case["event"] for case in _change_requests()]
    unknown = {"type": "CHANGE_REQUEST_CREATED", "object": {"uri": "changeRequests/0Zz0000"}}
    events += [events[0], unknown, {"type": "ENTITY_CHANGED", "object": {"uri": "entities/1Kd7RwA"}}]
    receiving.receive(stream, [(str(uuid.uuid4()), json.dumps(event)) for event in events], USER)
    work.drain()
    say(f"{stream}: {stream.events.filter(status=Event.Status.PUBLISHED).count()} of {len(events)} events published")


def _find_tampering(company: Company, say: Callable[[str], None]) -> None:
    imports.submit(io.BytesIO(samples.readings_csv()), "readings.csv", company=company, actor=USER)
    view = views.named(company, "findings")
    template = TaskTemplate.objects.create(company=company, name="Nightly analysis", cron="0 2 * * *", view=view)
    tasks.reschedule(template)
    tasks.start(template, USER)
    work.drain()
    say(f"{template}: {Finding.objects.count()} findings")


def _load(name: str, profile: IntakeProfile, say: Callable[[str], None], data: bytes = b"", full: bool = False) -> None:
    stream = io.BytesIO(data or (EXAMPLES / name).read_bytes())
    file = submit(stream, name, actor=USER, companies=Company.objects.all(), profile=profile, full=full).file
    work.drain()
    say(f"{name}: {status_of(IntakeFile.objects.get(pk=file.pk)).replace('_', ' ')}")
