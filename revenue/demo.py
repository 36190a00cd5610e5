"""Revenue protection's part of the demo: meter readings, and a nightly task that finds tampering in them."""

import io

from engine.demo import USER, Demo
from engine.nodes import work
from revenue import samples
from revenue.models import Finding, TaskTemplate
from revenue.services import tasks
from revenue.services.file_type import METER_FILES
from revenue.services.reporting import views


def load(demo: Demo) -> None:
    METER_FILES.submit(io.BytesIO(samples.readings_csv()), "readings.csv", companies=[demo.company], actor=USER)
    view = views.named(demo.company, "findings")
    template = TaskTemplate.objects.create(company=demo.company, name="Nightly analysis", cron="0 2 * * *", view=view)
    tasks.reschedule(template)
    tasks.start(template, USER)
    work.drain()
    demo.say(f"{template}: {Finding.objects.count()} findings")
