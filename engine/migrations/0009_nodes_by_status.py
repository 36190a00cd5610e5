from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engine", "0008_move_schedules")]

    operations = [migrations.AddIndex("node", models.Index(fields=["status"], name="nodes_by_status"))]
