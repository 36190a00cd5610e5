"""A claim file's runs get fewer stages, conversion no longer writes to the N837 rows, and long JSON is kept as text."""

from functools import partial
from typing import Any

from django.db import migrations, models

from claims.models.fields import JSONTextField

OPEN = ["running", "stalled"]
LINES = "`decisions.LineDecision`s, in the order of the claim's lines."


def keep_json_as(column_type: str, apps: Any, editor: Any) -> None:
    """SQLite has these columns as text already, and would copy both tables to alter them."""
    if editor.connection.vendor == "postgresql":
        for table, columns in [("N837", ["fields", "blocks"]), ("claims_decision", ["lines"])]:
            changes = ", ".join(
                f"ALTER {column} TYPE {column_type} USING {column}::{column_type}" for column in columns
            )
            editor.execute(f'ALTER TABLE "{table}" {changes}')


def accept_rows(apps: Any, editor: Any) -> None:
    rows = apps.get_model("claims.N837").objects.using(editor.connection.alias)
    rows.filter(status__in=["waiting", "converted"]).update(status="accepted")


def mark_files(apps: Any, editor: Any) -> None:
    files = apps.get_model("claims.ClaimFile").objects.using(editor.connection.alias)
    loaded = files.filter(run__status="completed", run__counts__has_key="accepted")
    loaded.filter(adjudication=None).update(to_adjudicate=True)


def join_stages(apps: Any, editor: Any) -> None:
    """Splitting is now part of "admit", finishing is part of "acknowledge", and "hand on" ends "convert"."""
    runs = apps.get_model("engine.Run").objects.using(editor.connection.alias)
    batches = apps.get_model("engine.Batch").objects.using(editor.connection.alias)
    loads, conversions = runs.filter(kind="claims"), runs.filter(kind="conversion")

    batches.filter(run__in=loads.filter(stage="split"), stage="split").update(stage="admit")
    loads.filter(stage="split").exclude(key="").update(in_line=True)
    loads.filter(stage="split").update(stage="admit")
    batches.filter(run__in=loads, stage__in=["split", "finish"]).delete()
    loads.filter(stage="finish").update(stage="acknowledge")
    for run in list(loads.filter(stage="acknowledge", status__in=OPEN)):
        batches.filter(run=run, stage="acknowledge").delete()
        batches.create(run=run, stage="acknowledge")
        runs.filter(pk=run.pk).update(status="running", message="")

    batches.filter(run__in=conversions, stage="hand on").delete()
    for run in list(conversions.filter(stage="hand on").exclude(status="completed")):
        # Every row is converted. A batch of no rows lets the run end, which starts the adjudication.
        batches.create(run=run, stage="convert", size=0, payload={"items": []}, facts={"claim_type": [""]})
        runs.filter(pk=run.pk).update(status="running", message="", ended_at=None)
    conversions.filter(stage="hand on").update(stage="convert")


class Migration(migrations.Migration):
    dependencies = [("claims", "0019_patient_controls"), ("engine", "0027_runs_by_turn")]

    operations = [
        migrations.RemoveIndex("n837", "waiting_rows"),
        migrations.AlterField(
            "n837",
            "status",
            models.CharField(choices=[("accepted", "Accepted"), ("rejected", "Rejected")], max_length=10),
        ),
        migrations.AddField(
            "claimfile",
            "to_adjudicate",
            models.BooleanField(default=False, help_text="It has claims, and no adjudication has started."),
        ),
        migrations.AddIndex(
            "claimfile",
            models.Index(condition=models.Q(to_adjudicate=True), fields=["company"], name="files_to_adjudicate"),
        ),
        migrations.SeparateDatabaseAndState(
            [migrations.RunPython(partial(keep_json_as, "text"), partial(keep_json_as, "jsonb"))],
            [
                migrations.AlterField("n837", "fields", JSONTextField()),
                migrations.AlterField("n837", "blocks", JSONTextField()),
                migrations.AlterField("decision", "lines", JSONTextField(help_text=LINES)),
            ],
        ),
        *(migrations.RunPython(step, migrations.RunPython.noop) for step in (accept_rows, mark_files, join_stages)),
    ]
