from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("dedupe", "0001_initial")]

    operations = [
        migrations.AddIndex(
            "unit",
            models.Index(
                fields=["namespace", "status"], condition=models.Q(status="in_review"), name="queue_by_namespace"
            ),
        )
    ]
