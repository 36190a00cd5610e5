from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engine", "0014_inbox_flaws")]

    operations = [
        migrations.AddField(
            "run", "subject_model", models.CharField(default="", help_text="Such as claims.claimfile.", max_length=100)
        ),
        migrations.AddField("run", "subject_id", models.BigIntegerField(default=0)),
        migrations.AddField(
            "run",
            "parameters",
            models.JSONField(default=dict, help_text="What the run was asked to do, beyond its subject."),
        ),
        migrations.AddField(
            "run",
            "parent",
            models.ForeignKey(
                help_text="The run whose work this one continues.",
                null=True,
                on_delete=models.PROTECT,
                related_name="children",
                to="engine.run",
            ),
        ),
    ]
