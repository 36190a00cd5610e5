from typing import Any

from django.db import migrations, models
from django.db.models import Q
from django.db.models.functions import Now


def retry_outages(apps: Any, schema_editor: object) -> None:
    """Until now, only its cause told that an event had failed in an outage."""
    outage = (
        Q(cause__startswith="Could not get ", cause__endswith="Replay the event when Reltio is back.")
        | Q(cause__startswith="Reltio answered 5")
        | Q(cause__startswith="Reltio answered 429 ")
    )
    failed = apps.get_model("enrichment", "Event").objects.filter(outage, status="failed")
    failed.update(status="retrying", retry_at=Now())


class Migration(migrations.Migration):
    dependencies = [("enrichment", "0002_list_indexes")]

    operations = [
        migrations.AddField(
            "stream",
            "outage_until",
            models.DateTimeField(
                editable=False, help_text="Set while Reltio may be down. Reltio is not asked before this.", null=True
            ),
        ),
        migrations.AddField(
            "event",
            "retry_at",
            models.DateTimeField(help_text="After an outage, it is not tried again before this.", null=True),
        ),
        migrations.AlterField(
            "event",
            "status",
            models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("retrying", "Waiting for Reltio"),
                    ("ready", "Waiting its turn"),
                    ("published", "Published"),
                    ("superseded", "Superseded"),
                    ("repeated", "Repeated"),
                    ("skipped", "Skipped"),
                    ("failed", "Failed"),
                ],
                default="pending",
                max_length=10,
            ),
        ),
        migrations.RunPython(retry_outages, migrations.RunPython.noop),
    ]
