import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("engine", "0001_initial"),
        ("intake", "0002_profile_merges"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="DefinitionEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("create", "Created"),
                            ("relabel", "Relabelled"),
                            ("check_out", "Checked out"),
                            ("save_draft", "Saved a draft"),
                            ("check_in", "Checked in"),
                            ("undo", "Undid the check-out"),
                            ("break", "Broke the check-out"),
                        ],
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("actor", models.CharField(max_length=200, verbose_name="who")),
                ("at", models.DateTimeField(auto_now_add=True, verbose_name="when")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RemoveConstraint(
            model_name="intakeprofiledefinition",
            name="one_definition_per_name",
        ),
        migrations.AlterField(
            model_name="definitiontype",
            name="code",
            field=models.CharField(max_length=50),
        ),
        migrations.AddConstraint(
            model_name="definitiontype",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("code"),
                name="one_type_per_code",
                violation_error_message="This code exists already.",
            ),
        ),
        migrations.AddConstraint(
            model_name="intakeprofiledefinition",
            constraint=models.UniqueConstraint(
                models.F("company"),
                django.db.models.functions.text.Lower("name"),
                name="one_definition_per_name",
                violation_error_message="The company has a definition of this name already.",
            ),
        ),
        migrations.AddField(
            model_name="definitionevent",
            name="definition",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="events", to="intake.intakeprofiledefinition"
            ),
        ),
        migrations.AddField(
            model_name="definitionevent",
            name="version",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="intake.definitionversion"
            ),
        ),
    ]
