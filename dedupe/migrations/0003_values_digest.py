from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dedupe", "0002_lists_by_company"),
    ]

    operations = [
        migrations.AddField(
            model_name="request",
            name="values_digest",
            field=models.BigIntegerField(help_text="Of its items' values by type, in any order.", null=True),
        ),
        migrations.AlterField(
            model_name="request",
            name="digest",
            field=models.BigIntegerField(
                default=0, help_text="Of its fields as sent, whatever the namespace makes of them."
            ),
        ),
    ]
