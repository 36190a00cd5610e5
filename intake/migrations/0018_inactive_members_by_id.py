from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("intake", "0017_record_blocks")]

    operations = [
        migrations.RemoveIndex(model_name="member", name="inactive_members"),
        migrations.AddIndex(
            model_name="member",
            index=models.Index(
                condition=models.Q(("active", False)), fields=["former_number", "group"], name="inactive_members"
            ),
        ),
    ]
