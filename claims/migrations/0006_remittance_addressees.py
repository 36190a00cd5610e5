from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("claims", "0005_keys_by_service")]

    operations = [
        migrations.AddField(
            "remittance",
            "tax_id",
            models.TextField(default="", help_text="The payee's. A debt is taken back only under the same one."),
            preserve_default=False,
        ),
        migrations.AddField(
            "remittance",
            "for_command",
            models.BooleanField(default=False, help_text="A command began to write it, so no drop folder may."),
        ),
    ]
