from django.db import models

from engine.models import StoredFile
from intake.models.profiles import DateOrder, IntakeProfile


class UnmatchedTable(models.Model):
    """An uploaded spreadsheet that waits for staff to match its columns to fields, and then becomes an IntakeFile."""

    profile = models.ForeignKey(IntakeProfile, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    stored = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    independent = models.BooleanField(default=False)
    dry_run = models.BooleanField(default=False)
    full = models.BooleanField(null=True)
    as_of = models.DateField(null=True)
    date_order = models.CharField(max_length=3, choices=DateOrder, blank=True)
    actor = models.CharField("uploaded by", max_length=200)
    at = models.DateTimeField("uploaded", auto_now_add=True)

    class Meta:
        verbose_name = "spreadsheet to match"
        verbose_name_plural = "spreadsheets to match"
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class IgnoredColumns(models.Model):
    """The headings that staff have seen in a profile's spreadsheets, and chosen to ignore."""

    profile = models.OneToOneField(IntakeProfile, models.CASCADE, related_name="+")
    headings = models.JSONField(default=list, help_text="Folded.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Ignored columns of profile {self.profile_id}"
