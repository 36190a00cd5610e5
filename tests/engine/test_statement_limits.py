"""A query that would never end, on either database."""

from types import SimpleNamespace

import pytest
from django.db.models.expressions import RawSQL

from engine import bulk, system_settings
from engine.jobs import job_types, schedules
from engine.models import Company, Schedule
from engine.nodes import work
from engine.runs import leases
from tests.engine.numbers import noted

pytestmark = pytest.mark.usefixtures("transactional_db")
ENDLESS = "WITH RECURSIVE ones (one) AS (SELECT 1 UNION ALL SELECT 1 FROM ones) SELECT COUNT(*) FROM ones"
STOPPED = ("OperationalError (57014)", "OperationalError (SQLITE_INTERRUPT)")


def plain(*lease):
    bulk.select(ENDLESS)


def streamed(*lease):
    list(Company.objects.annotate(count=RawSQL(ENDLESS, [])).iterator())


@pytest.fixture(autouse=True)
def short_leases(monkeypatch):
    for module in (leases, system_settings):
        monkeypatch.setattr(module, "LEASE_SECONDS", SimpleNamespace(get=lambda: 0.2))
    monkeypatch.setattr("engine.statement_limits.LEASES_FOR_LONG_WORK", 2)


@pytest.mark.parametrize("point", ["computed", "before commit"])
@pytest.mark.parametrize("query", [plain, streamed])
def test_an_endless_query_fails_its_batch_and_leaves_nothing_stored(start, at, point, query):
    run = start()
    with at(point, query):
        work.work_one()
    assert (run.batches.get(failures=1).error.splitlines()[0] in STOPPED, noted(run)) == (True, [])


@pytest.mark.parametrize(("quick", "query"), [(True, plain), (False, streamed)])
def test_an_endless_query_fails_its_job(company, monkeypatch, quick, query):
    monkeypatch.setattr(job_types, "_declared", {"Slow": job_types.JobType("Slow", "", len, query, 1, quick=quick)})
    job_types.add_missing_rows()
    schedules.run_now(schedule := Schedule.objects.get(job="Slow"))
    assert (schedule.outcome, schedule.message.splitlines()[0] in STOPPED) == ("failed", True)
