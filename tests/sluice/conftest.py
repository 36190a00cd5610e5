import io
import json

import pytest
from axes.models import AccessAttempt, AccessLog
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.utils import timezone

from claims.models import Benefit, Claim, Fee, Modifier, Plan, Provider, ProviderChange
from claims.services.adjudication import examining
from claims.services.reference.tables import load_reference
from claims.services.remittance import remitting
from dedupe.services import namespaces
from dedupe.services.file_type import PAYMENT_FILES
from dedupe.services.units import CHANNEL
from engine.access import rights, tokens
from engine.files.drops import folders
from engine.jobs import schedules
from engine.messages import inbox
from engine.models import (
    Alert,
    AlertRecipient,
    Company,
    DropFolder,
    Identity,
    Node,
    Schedule,
)
from engine.nodes import heartbeats, work
from enrichment.services import receiving, streams
from intake.models import GroupCustomer, IntakeProfileDefinition
from intake.services.definitions.profiles import create_profile
from intake.services.definitions.versions import define
from intake.services.loading import column_matching as matching
from tests.builders import EXAMPLES, subscriber, xml_file
from tests.claims.conftest import load_claims, queue_claims
from tests.dedupe.messages import NAMESPACE, message, payment
from tests.enrichment.cases import CONFIG
from tests.intake.conftest import batch_size, load, profile, queue
from tests.replaying import replayed
from tests.sluice.openid_provider import provider  # noqa: F401
from tests.sluice.secret_company import SECRET, add_revenue, owned_admins

# Fixtures of other apps that these tests use.
__all__ = [
    "batch_size",
    "load",
    "load_claims",
    "profile",
    "queue",
    "queue_claims",
]


@pytest.fixture
def theirs(profile, load, load_claims, admin_user):
    """One object of each company-owned model, with the secret in every name."""
    company = Company.objects.create(name=f"{SECRET} Inc")

    def set_up():
        rights.grant(rights.ACCESS, admin_user, company, company, SECRET)
        texts = [(EXAMPLES / name).read_text() for name in ("schema.xml", "file.xml", "record.xml")]
        define(company, SECRET, "Enrollment", *texts, SECRET)
        group = GroupCustomer.objects.create(company=company, number=SECRET, name=SECRET)
        create_profile(group, SECRET, IntakeProfileDefinition.objects.get(name=SECRET), SECRET)
        load(
            xml_file(
                subscriber(1, LastName=SECRET),
                subscriber(1, LastName=SECRET, City=SECRET),
                profile=SECRET,
                group=SECRET,
            ),
            actor=SECRET,
        )
        matching.keep(io.BytesIO(f"SSN,Surname\n1,{SECRET}\n".encode()), f"{SECRET}.csv", group.profiles.get(), SECRET)
        load(EXAMPLES / "families.xml")
        visits = (EXAMPLES.parent / "claims" / "visits.837").read_bytes()
        load_claims(visits.replace(b"CLM*A", f"CLM*{SECRET}".encode()), company=company, actor=SECRET)
        load_claims(visits)
        load_reference(company, EXAMPLES.parent / "claims" / "reference", SECRET)
        Modifier.objects.create(company=company, modifier="50", percent="150")
        names = {Plan: "code", Benefit: "plan", Fee: "code", Provider: "name", ProviderChange: "name"}
        for model, name in names.items():
            model.objects.filter(pk=model.objects.latest("pk").pk).update(**{name: SECRET})
        examining.deny(Claim.objects.filter(company=company).earliest("pk"), "PR-31", SECRET, SECRET, seen=0)
        remitting.start(company, SECRET)
        schedules.save(Schedule(job_id="RemitClaims", cron="@daily"), company)
        namespaces.define(company, NAMESPACE.replace("DUP_PAYMENT", SECRET), SECRET)
        repeated = message([payment(1), payment(2)], group=SECRET, Namespace=SECRET)
        inbox.receive(CHANNEL, io.BytesIO(repeated), SECRET, SECRET)
        table = io.BytesIO(f"PAYMENT_ID,ACCOUNT,ROUTING_TRANSIT,AMOUNT,{SECRET}\n{SECRET},1,2,3,\n".encode())
        PAYMENT_FILES.submit(table, SECRET, actor=SECRET, companies=[company], namespace=SECRET)
        stream = streams.deploy(company, SECRET, json.dumps(CONFIG), SECRET).stream
        receiving.receive(stream, [(SECRET, SECRET)], SECRET)
        add_revenue(company)
        folder = DropFolder.objects.create(company=company, kind=next(iter(folders.kinds)), path=SECRET)
        folder.files.create(name=SECRET, source=SECRET, size=1, modified=1, arrived_at=timezone.now(), cause=SECRET)
        Alert.objects.create(cause=SECRET, kind=Alert.Kind.LATE, company=company, at=timezone.now(), detail=SECRET)
        AlertRecipient.objects.create(company=company, address=f"{SECRET}@example.com")
        work.drain()

    replayed("theirs", set_up)
    return {
        each.model: each.model.objects.filter(**{each.company_path or "pk": company.pk}).latest("pk")
        for each in owned_admins()
    }


@pytest.fixture
def shared(theirs, admin_user):
    """One object of each model that belongs to no company. Those that only superusers may see have the secret."""
    User.objects.filter(pk=admin_user.pk).update(last_name=SECRET)
    Group.objects.create(name=SECRET)
    AccessAttempt.objects.create(username=SECRET, failures_since_start=1)
    tokens.create(admin_user, SECRET, name=SECRET)
    Identity.objects.create(user=admin_user, issuer="https://login.example.com", subject=SECRET)
    AccessLog.objects.create(username=SECRET)
    heartbeats.report(heartbeats.join("east", 1, temporary=False), Node.Status.DEAD)
    return {model: model.objects.latest("pk") for model in admin.site._registry if model not in theirs}
