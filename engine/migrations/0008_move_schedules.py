from typing import Any

from django.db import migrations
from django.utils import timezone

from engine.cron import every


def move(apps: Any, schema_editor: Any) -> None:
    """Each job's django-q row becomes a schedule. A daily one keeps its time of day."""
    database = schema_editor.connection.alias
    rows = apps.get_model("django_q", "Schedule").objects.using(database).filter(func="engine.jobs.fire")
    for row in rows.filter(name__in=apps.get_model("engine", "Job").objects.using(database).values("name")):
        due = timezone.localtime(row.next_run)
        cron = every(row.minutes) if row.minutes < 24 * 60 else f"{due.minute} {due.hour} * * *"
        apps.get_model("engine", "Schedule").objects.using(database).create(job_id=row.name, cron=cron, due_at=due)
    rows.delete()


class Migration(migrations.Migration):
    dependencies = [("engine", "0007_schedules"), ("django_q", "0018_task_success_index")]

    operations = [migrations.RunPython(move, migrations.RunPython.noop)]
