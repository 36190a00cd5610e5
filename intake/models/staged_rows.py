from django.db import models

from intake.models.files import IntakeFile


class StagedRows(models.Model):
    """The rows of some members of a spreadsheet, kept from when the file is split until the rows are records."""

    file = models.ForeignKey(IntakeFile, models.CASCADE, related_name="staged_rows", db_index=False)
    first = models.IntegerField(help_text="The number of its first record.")
    data = models.BinaryField()

    class Meta:
        db_table = "intake_tablepiece"
        verbose_name_plural = "staged rows"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["file", "first"], name="one_piece_per_record")]

    def __str__(self) -> str:
        return f"Rows from record {self.first}"
