from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("intake", "0011_file_headings")]

    operations = [
        migrations.AddField(
            model_name="intakeprofile",
            name="translations",
            field=models.JSONField(
                default=dict, editable=False, help_text="By field path, our value for each of the sender's values."
            ),
        ),
    ]
