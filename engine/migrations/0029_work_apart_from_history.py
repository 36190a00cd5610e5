from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engine", "0028_batches_by_queue")]

    operations = [
        migrations.AddField(
            model_name="dropfolder",
            name="outbound_filled_at",
            field=models.DateTimeField(help_text="All replies made until then have been written.", null=True),
        ),
        migrations.AddIndex(
            model_name="droppedfile", index=models.Index(fields=["taken_at"], name="dropped_by_taking")
        ),
        migrations.AddIndex(model_name="outboxmessage", index=models.Index(fields=["made_at"], name="replies_by_time")),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ended_at", None)), fields=["subject_model", "company", "receipt"], name="open_runs"
            ),
        ),
    ]
