from typing import Any

import django.db.models.deletion
from django.db import migrations, models

UNADMITTED = ("split", "parse", "link", "preview", "leave out", "admission")


def count_record_ids(apps: Any, schema_editor: Any) -> None:
    models_with_ids = (apps.get_model("intake", name) for name in ("IntakeRecord", "Member", "Family"))
    if last := max(model.objects.aggregate(last=models.Max("pk"))["last"] or 0 for model in models_with_ids):
        apps.get_model("engine", "Guard").objects.create(key="intake record ids", version=last)


def restart_unadmitted_loads(apps: Any, schema_editor: Any) -> None:
    """A load that has changed no member yet is read again. So is a held or cancelled one, when it is set going.

    A stalled one runs again, since nothing that it had set aside is left to retry or discard.
    """
    batches = apps.get_model("engine", "Batch").objects
    runs = apps.get_model("engine", "Run").objects.filter(kind="intake")
    for run in runs.filter(status__in=("running", "stalled"), stage__in=UNADMITTED):
        batches.filter(run=run).delete()
        batches.create(run=run, stage="split", payload={"jobs": ["check", "split"]})
        runs.filter(pk=run.pk).update(stage="split", status="running", message="")


class Migration(migrations.Migration):
    dependencies = [
        ("engine", "0027_runs_by_turn"),
        ("intake", "0016_permissions_to_match_and_export"),
    ]

    operations = [
        migrations.CreateModel(
            name="PlainRecords",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("added", "Added"),
                            ("changed", "Changed"),
                            ("unchanged", "Unchanged"),
                            ("rejected", "Rejected"),
                            ("not_applied", "Not applied"),
                        ],
                        max_length=12,
                    ),
                ),
                ("first", models.IntegerField(help_text="The least of their numbers.")),
                ("last", models.IntegerField()),
                ("size", models.IntegerField()),
                (
                    "data",
                    models.BinaryField(
                        help_text="Their numbers, members and family groups, as three compressed JSON lists."
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "plain records",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RecordBlock",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        help_text="That of its first record. A file's ids are consecutive.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("first", models.IntegerField(help_text="The number of its first record.")),
                ("size", models.IntegerField()),
                ("data", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RemoveIndex(
            model_name="intakerecord",
            name="records_by_family_group",
        ),
        migrations.AlterField(
            model_name="family",
            name="group",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="intake.groupcustomer",
            ),
        ),
        migrations.AlterField(
            model_name="member",
            name="added_by",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                help_text="The profile that loaded all of the member's coverage, except where the notes name another.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="intake.intakeprofile",
            ),
        ),
        migrations.AlterField(
            model_name="member",
            name="family",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="members",
                to="intake.family",
            ),
        ),
        migrations.AlterField(
            model_name="member",
            name="group",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="members",
                to="intake.groupcustomer",
                verbose_name="group customer",
            ),
        ),
        migrations.AlterField(
            model_name="member",
            name="layout",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                help_text="The record schema of the last file that changed the member.",
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="intake.profileversion",
            ),
        ),
        migrations.AlterField(
            model_name="memberchange",
            name="file",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="changes",
                to="intake.intakefile",
            ),
        ),
        migrations.AddField(
            model_name="plainrecords",
            name="file",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="plain_records",
                to="intake.intakefile",
            ),
        ),
        migrations.AddField(
            model_name="recordblock",
            name="file",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="blocks",
                to="intake.intakefile",
            ),
        ),
        migrations.AddIndex(
            model_name="plainrecords",
            index=models.Index(fields=["file", "first"], name="plain_records_by_number"),
        ),
        migrations.AddConstraint(
            model_name="recordblock",
            constraint=models.UniqueConstraint(fields=("file", "first"), name="one_block_per_record"),
        ),
        migrations.RunPython(count_record_ids),
        migrations.RunPython(restart_unadmitted_loads),
    ]
