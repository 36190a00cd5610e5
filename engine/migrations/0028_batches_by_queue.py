from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engine", "0027_runs_by_turn")]

    operations = [
        migrations.RemoveIndex(model_name="batch", name="routed_batches"),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                condition=models.Q(("job__isnull", False), ("status", "pending")),
                fields=["job", "agent", "nodes", "id"],
                name="batches_by_queue",
            ),
        ),
    ]
