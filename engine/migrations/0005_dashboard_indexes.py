from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engine", "0004_drop_folders")]

    operations = [
        migrations.AddIndex("run", models.Index(fields=["ended_at"], name="runs_by_end")),
        migrations.AddIndex(
            "inboxmessage", models.Index(fields=["id"], condition=models.Q(error__gt=""), name="failed_messages")
        ),
        migrations.AddIndex(
            "outboxmessage", models.Index(fields=["id"], condition=models.Q(error__gt=""), name="failing_replies")
        ),
    ]
