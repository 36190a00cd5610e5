from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engine", "0010_refused_file_alerts")]

    operations = [
        migrations.AddIndex(
            "node",
            models.Index(fields=["name", "started_at"], condition=models.Q(temporary=False), name="nodes_by_name"),
        ),
        migrations.AddIndex("droppedfile", models.Index(fields=["folder", "id"], name="dropped_by_folder")),
    ]
