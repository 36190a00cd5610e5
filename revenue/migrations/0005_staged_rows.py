"""Renames in Python alone: the table and the column keep their names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("revenue", "0004_silent_meters")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("ImportPiece", "StagedRows"),
                migrations.AlterModelTable("stagedrows", "revenue_importpiece"),
                migrations.AlterField(
                    "stagedrows",
                    "file",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="staged", to="revenue.importfile"),
                ),
                migrations.RenameField("importfile", "settled", "detected_format"),
                migrations.AlterField(
                    "importfile",
                    "detected_format",
                    models.JSONField(
                        db_column="settled",
                        default=dict,
                        help_text="What holds for all its rows, such as the order of dates.",
                    ),
                ),
            ]
        )
    ]
