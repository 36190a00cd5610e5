import io

import pytest

from engine.nodes import work
from revenue import samples
from revenue.models import ImportFile, TaskRun
from revenue.services import tasks
from revenue.services.reporting import views
from tests.replaying import replayed


@pytest.fixture
def meters(company):
    from revenue.services.file_type import METER_FILES

    def meters(data, name="readings.csv", **options):
        stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
        file = METER_FILES.submit(
            stream, name, companies=[options.pop("company", company)], **{"actor": "tester", **options}
        ).file
        work.drain()
        return ImportFile.objects.get(pk=file.pk)

    return meters


@pytest.fixture
def task(company):
    def task(view="findings", **parameters):
        view = views.named(company, view) if isinstance(view, str) else view
        started = tasks.start(
            TaskRun(**{"company": company, "view": view, "baseline_interval": 0, **parameters}), "tester"
        )
        work.drain()
        return TaskRun.objects.get(pk=started.pk)

    return task


@pytest.fixture
def analysed(meters, task):
    def set_up():
        meters(samples.readings_csv())
        task()

    replayed("analysed", set_up)
    return TaskRun.objects.latest("pk")
