"""Grows the demo's tables, and times the admin's pages on them. `benchmarks.admin` runs it on a database of its own."""

import json
import time
from collections.abc import Sequence
from importlib import import_module

from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Permission, User
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from engine.access import rights
from engine.admin.dashboard import NEEDS, address_in
from engine.demo import USER
from engine.files.drops import folders
from engine.models import Alert, Company, DropFolder, Node
from engine.nodes import heartbeats
from sluice import demo

ROUNDS = 3
FIRST = 100_000  # The copies' keys start here in every table, so that copy n of a file has copy n of a run.
PAST = "'2020-01-01 00:00:00'"
HALF_IN_ONE = "CASE WHEN n % 2 THEN {last} ELSE n END"  # Half of the rows are in the newest file.
# A copy is of a table's first row, with these columns set anew. It is finished work: what needs a person stays as few
# among many, which only an index finds. Long texts that no list shows are emptied, or the database would not fit.
COPIES: dict[str, dict[str, str]] = {
    "engine.Run": {"receipt": "n", "status": "'completed'", "ended_at": PAST},
    "engine.Batch": {"run_id": "n", "payload": "'{}'"},
    "engine.AccessEvent": {},
    "engine.Alert": {"cause": "n"},
    "engine.DroppedFile": {"run_id": "n", "settled": "1", "cause": "''"},
    "engine.Node": {"status": "'stopped'", "temporary": "1"},
    "engine.InboxMessage": {"run_id": "n", "headers": "'{}'"},
    "engine.OutboxMessage": {"due": "0", "headers": "'{}'"},
    "intake.IntakeFile": {"run_id": "n", "values": "'{}'", "totals": "'{}'", "profile_settings": "'{}'"},
    "intake.IntakeRecord": {
        "number": "n",
        "file_id": HALF_IN_ONE,
        "outcome": "'changed'",
        "incoming": """'{"values": {}}'""",
    },
    "intake.Member": {"number": "n", "is_subscriber": "0", "data": "'{}'"},
    "claims.ClaimFile": {"run_id": "n", "conversion_id": "NULL", "adjudication_id": "NULL"},
    "claims.N837": {"number": "n", "file_id": HALF_IN_ONE, "fields": "'{}'", "blocks": "'[]'"},
    "claims.Claim": {"number": "n", "status": "'paid'", "reached_by_id": "NULL"},
    "claims.Remittance": {"control": "n", "number": "n", "written_at": PAST},
    "claims.Fee": {"code": "n"},
    "dedupe.Unit": {"group_id": "n", "name": "n", "envelope": "'{}'"},
    "enrichment.Event": {
        "message_id": "n",
        "digest": "n",
        "dcr": "n",
        "reply_id": "NULL",
        "body": "''",
        "inputs": "''",
        "output": "''",
    },
    "revenue.ImportFile": {"run_id": "n"},
    "revenue.ServicePoint": {"number": "n"},
    "revenue.Finding": {"point_id": "n", "status": "'dismissed'", "score": "n / 1e5", "plot": "'[]'", "reason": "''"},
    "revenue.TaskRun": {"run_id": "n", "figures": "'{}'"},
}


def run(sizes: Sequence[int]) -> None:
    call_command("migrate", verbosity=0)
    import_module("sluice.urls")  # Registers the admin's pages.
    with demo.loaded(lambda line: None):
        add_what_the_demo_lacks(Company.objects.earliest("pk"))
    clients, urls, times = users(), pages(), []
    for size in sizes:
        grow(size)
        times.append({page: {name: timed(client, page) for name, client in clients.items()} for page in urls})
    print(json.dumps(times))


def add_what_the_demo_lacks(company: Company) -> None:
    """The rows that only a running node makes."""
    heartbeats.report(heartbeats.join("benchmark", 1, temporary=False), Node.Status.DEAD)
    Alert.objects.create(cause="benchmark", kind=Alert.Kind.LATE, company=company, at=timezone.now())
    folder = DropFolder.objects.create(company=company, kind=next(iter(folders.kinds)), path="benchmark")
    folder.files.create(name="benchmark", source="benchmark", size=1, modified=1, arrived_at=timezone.now())


def users() -> dict[str, Client]:
    found = {"superuser": User.objects.get(username=USER)}
    for name, company in [
        ("its company", Company.objects.earliest("pk")),
        ("another", Company.objects.create(name="Other")),
    ]:
        found[name] = User.objects.create_user(name, is_staff=True)
        found[name].user_permissions.set(Permission.objects.all())
        rights.grant(rights.ACCESS, found[name], company, company, USER)
    clients = {name: Client(headers={"host": "localhost"}) for name in found}
    for name, client in clients.items():
        client.force_login(found[name], backend="django.contrib.auth.backends.ModelBackend")
    return clients


def grow(size: int) -> None:
    with connection.cursor() as cursor, connection.constraint_checks_disabled():
        for pragma in ("journal_mode=OFF", "synchronous=OFF", "cache_size=-500000", "ignore_check_constraints=ON"):
            cursor.execute(f"PRAGMA {pragma}")
        for label, changed in COPIES.items():
            with transaction.atomic():
                cursor.execute(_copying(label, changed, size))
    connection.close()  # The next one has Sluice's own settings.


def _copying(label: str, changed: dict[str, str], size: int) -> str:
    model = apps.get_model(label)
    table, key, rows = f'"{model._meta.db_table}"', str(model._meta.pk.column), model._default_manager
    columns = {str(field.column): f'"{field.column}"' for field in model._meta.concrete_fields}
    columns |= {key: "n"} | {name: value.replace("{last}", str(FIRST + size - 1)) for name, value in changed.items()}
    first = FIRST + rows.filter(pk__gte=FIRST).count()
    return f"""
        WITH RECURSIVE copies(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < {FIRST + size}),
        original AS MATERIALIZED (SELECT * FROM {table} ORDER BY {key} LIMIT 1)
        INSERT INTO {table} ("{'", "'.join(columns)}")
        SELECT {", ".join(columns.values())} FROM original CROSS JOIN copies"""


def pages() -> list[str]:
    """The dashboard, the list of each table that grew or that counts its rows, and the lists that tiles lead to."""
    models = [
        model for label in [*COPIES, "enrichment.Stream"] if admin.site.is_registered(model := apps.get_model(label))
    ]
    lists = [f"/admin/{model._meta.app_label}/{model._meta.model_name}/" for model in models]
    tiles = [address_in(need.model, need.address.format(ids=0)) for need in NEEDS if need.model in models]
    return ["/admin/", *lists, *tiles]


def timed(client: Client, page: str) -> float:
    """In CPU seconds, which with SQLite include the database's. The least counts."""
    times = []
    for _ in range(ROUNDS):
        started = time.process_time()
        if (status := client.get(page).status_code) != 200:
            raise SystemExit(f"{page} answered {status}.")
        times.append(time.process_time() - started)
    return min(times)
