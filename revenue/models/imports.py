from django.db import models

from engine.models import Company, Run, StoredFile


class ImportFile(models.Model):
    """One import of one file. Its run has its status and counts."""

    class Contents(models.TextChoices):
        READINGS = "readings"
        POINTS = "points", "Service points"
        EVENTS = "events", "Meter events"

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    name = models.CharField(max_length=255)
    stored = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    run = models.OneToOneField(Run, models.PROTECT, related_name="import_file")
    contents = models.CharField(max_length=10, choices=Contents)
    options = models.JSONField(default=dict, help_text="How it was to be read.")
    notices = models.JSONField(default=list)

    class Meta:
        verbose_name = "import"
        default_permissions = ("view", "add")

    def __str__(self) -> str:
        return f"Import {self.pk}: {self.name}"


class Rejection(models.Model):
    file = models.ForeignKey(ImportFile, models.CASCADE, related_name="rejections", db_index=False)
    line = models.IntegerField()
    column = models.TextField(blank=True)
    message = models.TextField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["file", "line"], name="rejections_by_line")]

    def __str__(self) -> str:
        return f"Line {self.line}"
