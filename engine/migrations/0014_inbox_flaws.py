from typing import Any

from django.db import migrations, models

NOT_AS_SENT = "It could not be kept as it came, so it cannot be replayed. Ask the sender to correct it."


def code_flaws(apps: Any, schema_editor: Any) -> None:
    flawed = apps.get_model("engine", "InboxMessage").objects.filter(error__endswith=NOT_AS_SENT)
    flawed.filter(error__startswith="The message has ").update(flaw="too_large")
    flawed.filter(error__startswith="A header has ").update(flaw="nul_in_header")


class Migration(migrations.Migration):
    dependencies = [("engine", "0013_payer_of_each_company")]

    operations = [
        migrations.AddField(
            "inboxmessage",
            "flaw",
            models.CharField(
                blank=True,
                choices=[("too_large", "Too Large"), ("nul_in_header", "Nul In Header")],
                db_default="",
                help_text="Why it could not be kept as it came.",
                max_length=20,
            ),
        ),
        migrations.RunPython(code_flaws, migrations.RunPython.noop),
    ]
