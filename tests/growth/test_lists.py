"""A page of a list must not cost more for the finished rows that it does not show."""

from collections import Counter

import pytest
from django.db import connection
from django.utils import timezone

from claims.models import Remittance
from dedupe.models import Namespace, Unit
from engine.files import storage
from enrichment.models import Event
from tests.growth.steps import FEW_STEPS, counting
from tests.staff import staff

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by its statistics.")


@pytest.fixture
def finished(company, namespace, stream, start):
    run, [stored] = start(), storage.store_many([b"835"])
    other = Namespace.objects.create(company=company, name="Other")
    paid = {"claims": 1, "paid": 1, "brought_forward": 0, "carried_forward": 0, "run": run, "stored": stored}
    paid |= dict.fromkeys(["made_at", "written_at"], timezone.now())
    return {
        Unit: lambda number: Unit(namespace=[namespace, other][number % 2], name=number, status="finished", total=1),
        Event: lambda number: Event(stream=stream, digest=number, status="published", run=run),
        Remittance: lambda number: Remittance(company=company, number=number, control=number, **paid),
    }


@pytest.mark.parametrize("is_superuser", [True, False])
@pytest.mark.parametrize(
    ("model", "query"), [(Unit, ""), (Event, "status__exact=retrying"), (Remittance, "sending=waits")]
)
def test_a_list_costs_no_more_with_ten_times_the_rows(
    finished, company, admin_client, monkeypatch, model, query, is_superuser
):
    monkeypatch.setattr("engine.admin.ledgers.CappedPaginator.cap", 100)
    client = admin_client if is_superuser else staff("*", of=[company])

    def steps_after_adding(numbers):
        model.objects.bulk_create(map(finished[model], numbers))
        with counting(steps := Counter()):
            assert client.get(f"/admin/{model._meta.app_label}/{model._meta.model_name}/?{query}").status_code == 200
        return steps

    few, many = steps_after_adding(range(200)), steps_after_adding(range(200, 2000))
    assert not [sql for sql, steps in many.items() if steps > 2 * max(few[sql], FEW_STEPS)]
