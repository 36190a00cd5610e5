from typing import Any

from django.db import migrations


def move(apps: Any, schema_editor: Any) -> None:
    """Each template's django-q row becomes a schedule."""

    def objects(label: str) -> Any:
        return apps.get_model(label).objects.using(schema_editor.connection.alias)

    rows = objects("django_q.Schedule").filter(func="revenue.services.tasks.fire")
    for template in objects("revenue.TaskTemplate").exclude(cron=""):
        for row in rows.filter(name=f"task template {template.pk}"):
            objects("engine.Schedule").create(
                job=objects("engine.Job").get_or_create(name="RunRevenueTask")[0],
                company_id=template.company_id,
                argument=template.pk,
                about=template.name,
                cron=row.cron,
                due_at=row.next_run,
            )
    rows.delete()


class Migration(migrations.Migration):
    dependencies = [("revenue", "0001_initial"), ("engine", "0008_move_schedules")]

    operations = [migrations.RunPython(move, migrations.RunPython.noop)]
