from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("intake", "0010_plain_names")]

    operations = [
        migrations.AddField(
            model_name="intakefile",
            name="headings",
            field=models.JSONField(default=dict, help_text="A spreadsheet's own headings, by field path."),
        ),
    ]
