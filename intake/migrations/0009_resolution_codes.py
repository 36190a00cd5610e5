"""Stores how a record was dealt with as a code and its values, and what a file had that was not read."""

import re
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

WORDINGS = [
    (re.compile(r"Corrected by file (\d+)\."), "corrected", "resolved_by"),
    (re.compile(r"File (\d+) accepted the member\."), "overtaken", "resolved_by"),
    (re.compile(r"Dismissed by (.*)\.", re.DOTALL), "dismissed", "dismissed_by"),
]
# In a folded heading.
COVERAGE = re.compile(
    "plan|cov|benefit|elect|product|med|health|hlt|den|vis|rx|pharm|hmo|ppo|epo|hdhp|cobra|waive|declin|end|term|stop"
    "|cancel|exp|thr[ou]|until|separ|disenrol|dea?th|deceased|lastday|status|action|start|begin|eff"
)


def add_codes(apps: Any, schema_editor: Any) -> None:
    rejected = apps.get_model("intake", "IntakeRecord").objects.filter(outcome="rejected")
    for said in list(rejected.exclude(resolution=None).values_list("resolution", flat=True).distinct()):
        for wording, code, column in WORDINGS:
            if found := wording.fullmatch(said):
                rejected.filter(resolution=said).update(resolution=code, **{column: found[1]})


def ask_again(apps: Any, schema_editor: Any) -> None:
    """Anyone who could upload could have a column ignored, so those that may bear on coverage lose that."""
    for ignored in apps.get_model("intake", "IgnoredColumns").objects.all():
        ignored.headings = [heading for heading in ignored.headings if not COVERAGE.search(heading)]
        ignored.save()


class Migration(migrations.Migration):
    dependencies = [
        ("intake", "0008_envelopes"),
    ]

    operations = [
        migrations.AddField(
            model_name="intakefile",
            name="unread",
            field=models.JSONField(
                default=dict, help_text="By kind of hold, the parts that no field took and may matter."
            ),
        ),
        migrations.AddField(
            model_name="intakerecord",
            name="dismissed_by",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="intakerecord",
            name="resolved_by",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="intake.intakefile",
            ),
        ),
        migrations.AlterField(
            model_name="intakerecord",
            name="resolution",
            field=models.TextField(
                choices=[("corrected", "Corrected"), ("overtaken", "Overtaken"), ("dismissed", "Dismissed")],
                help_text="How a rejected record was dealt with.",
                null=True,
            ),
        ),
        migrations.RunPython(add_codes),
        migrations.RunPython(ask_again, migrations.RunPython.noop),
    ]
