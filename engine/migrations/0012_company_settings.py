import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engine", "0011_successors_and_folders")]

    operations = [
        migrations.AddField(
            "systemsetting",
            "company",
            models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="engine.company"
            ),
        ),
        migrations.AlterField("systemsetting", "name", models.CharField(max_length=100)),
        migrations.AddConstraint(
            "systemsetting", models.UniqueConstraint(fields=["company", "name"], name="one_setting_per_company")
        ),
        migrations.AddConstraint(
            "systemsetting",
            models.UniqueConstraint(fields=["name"], condition=models.Q(company=None), name="one_shared_setting"),
        ),
    ]
