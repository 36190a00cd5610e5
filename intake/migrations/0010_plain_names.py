"""Renames columns, two stages of a load and a key of their batches. No table is renamed."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import engine.models.fields

STAGES = {"plan": "preview", "gate": "admission"}


def rename_stages(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("engine", "Run").objects.filter(kind="intake")
    batches = apps.get_model("engine", "Batch").objects.filter(run__in=runs)
    for old, new in STAGES.items():
        runs.filter(stage=old).update(stage=new)
        batches.filter(stage=old).update(stage=new)
    for pk in list(batches.filter(payload__has_key="units").values_list("pk", flat=True)):
        payload = batches.filter(pk=pk).values_list("payload", flat=True).get()
        payload["family_groups"] = payload.pop("units")
        batches.filter(pk=pk).update(payload=payload)


class Migration(migrations.Migration):
    dependencies = [
        ("engine", "0014_inbox_flaws"),
        ("intake", "0009_resolution_codes"),
    ]

    operations = [
        migrations.AlterModelTable("tablepiece", "intake_tablepiece"),
        migrations.RenameModel("TablePiece", "StagedRows"),
        migrations.RenameField("intakefile", "planned_at", "preview_sequence"),
        migrations.RenameField("intakefile", "admitted_at", "admission_sequence"),
        migrations.RenameField("intakefile", "settled_at", "finish_sequence"),
        migrations.RenameField("intakefile", "policy", "profile_settings"),
        migrations.RenameField("intakefile", "waived", "released_holds"),
        migrations.RemoveIndex("intakerecord", "records_by_unit"),
        migrations.RemoveIndex("memberchange", "changes_by_unit"),
        migrations.RenameField("intakerecord", "plan_problems", "preview_problems"),
        migrations.RenameField("intakerecord", "unit", "family_group"),
        migrations.RenameField("memberchange", "unit", "family_group"),
        migrations.AlterModelOptions(
            name="stagedrows",
            options={"default_permissions": (), "verbose_name_plural": "staged rows"},
        ),
        migrations.AlterModelOptions(
            name="unmatchedtable",
            options={
                "default_permissions": (),
                "verbose_name": "spreadsheet to match",
                "verbose_name_plural": "spreadsheets to match",
            },
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="as_of",
            field=models.DateField(help_text="Coverage left out ends on the day before.", null=True),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="date_order",
            field=models.CharField(
                blank=True,
                choices=[("dmy", "Day first"), ("mdy", "Month first")],
                help_text="As staff chose it.",
                max_length=3,
            ),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="doubts",
            field=models.JSONField(default=dict, help_text="By kind of hold, the count and lines of doubtful records."),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="envelope",
            field=models.JSONField(help_text="What an 834 says outside its members' loops.", null=True),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="format",
            field=models.CharField(
                choices=[("xml", "XML"), ("834", "X12 834"), ("table", "Spreadsheet"), ("fix", "Correction")],
                max_length=5,
            ),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="full",
            field=models.BooleanField(default=False, help_text="Coverage that the file leaves out ends."),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="holds",
            field=models.JSONField(default=dict, help_text="By kind of hold, how many members or records cause it."),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="profile_settings",
            field=models.JSONField(default=dict, help_text="The profile's settings when the file arrived."),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="repeats",
            field=models.ForeignKey(
                help_text="An older file with the same content.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="intake.intakefile",
            ),
        ),
        migrations.AlterField(
            model_name="intakefile",
            name="unread",
            field=models.JSONField(default=dict, help_text="By kind of hold, the unread parts that may matter."),
        ),
        migrations.AlterField(
            model_name="intakeprofile",
            name="date_order",
            field=models.CharField(
                blank=True,
                choices=[("dmy", "Day first"), ("mdy", "Month first")],
                help_text="Used when a spreadsheet's dates could be read either way. Set by the first that shows the order.",
                max_length=3,
            ),
        ),
        migrations.AlterField(
            model_name="intakeprofile",
            name="full_by_default",
            field=models.BooleanField(
                default=False,
                help_text="Unless a file says otherwise, coverage that the file leaves out ends.",
                verbose_name="files are full",
            ),
        ),
        migrations.AlterField(
            model_name="intakeprofile",
            name="subscriber_above",
            field=models.BooleanField(
                default=False,
                help_text="In a spreadsheet, a dependent with no family number belongs to the nearest subscriber above.",
                verbose_name="dependents follow their subscriber",
            ),
        ),
        migrations.AlterField(
            model_name="intakerecord",
            name="family_group",
            field=models.TextField(help_text="Records of one family group are previewed together."),
        ),
        migrations.AlterField(
            model_name="intakerecord",
            name="incoming",
            field=engine.models.fields.BulkJSONField(
                help_text="What the record says, as `intake.rules.readers.records` lays it out."
            ),
        ),
        migrations.AlterField(
            model_name="intakerecord",
            name="preview_problems",
            field=engine.models.fields.BulkJSONField(help_text="What conflicted with the stored members.", null=True),
        ),
        migrations.AlterField(
            model_name="member",
            name="added_by",
            field=models.ForeignKey(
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
            name="notes",
            field=engine.models.fields.BulkJSONField(
                help_text="On coverage, as `rules.members.spans` describes.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="member",
            name="search_name",
            field=models.TextField(blank=True, help_text="Last and first name, without case or accents."),
        ),
        migrations.AlterField(
            model_name="stagedrows",
            name="file",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="staged_rows",
                to="intake.intakefile",
            ),
        ),
        migrations.AddIndex(
            model_name="intakerecord",
            index=models.Index(fields=["file", "family_group"], name="records_by_family_group"),
        ),
        migrations.AddIndex(
            model_name="memberchange",
            index=models.Index(fields=["file", "step", "family_group"], name="changes_by_family_group"),
        ),
        migrations.RunPython(rename_stages),
    ]
