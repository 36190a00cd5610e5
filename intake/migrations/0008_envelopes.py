from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("intake", "0007_problem_codes"),
    ]

    operations = [
        migrations.AddField(
            model_name="intakefile",
            name="envelope",
            field=models.JSONField(help_text="An 834's `rules.records.Envelope`.", null=True),
        ),
        migrations.AddField(
            model_name="intakeprofile",
            name="verify_replaces",
            field=models.BooleanField(
                default=False,
                help_text="Apply this sender's 834s that are marked as a verify (BGN08 = 4). Otherwise they are dry runs.",
                verbose_name="verify means replace",
            ),
        ),
    ]
