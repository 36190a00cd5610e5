from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("intake", "0012_translations")]

    operations = [
        migrations.AddField(
            model_name="intakeprofile",
            name="column_uses",
            field=models.JSONField(
                default=dict, editable=False, help_text="By folded heading, the columns that are not simply one field."
            ),
        ),
        migrations.AddField(
            model_name="intakeprofile",
            name="second_headings",
            field=models.BooleanField(
                default=False, editable=False, help_text="A spreadsheet has a second row of headings, which is skipped."
            ),
        ),
    ]
