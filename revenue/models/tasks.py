from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Lower

from engine.models import Company, Run, StoredFile
from engine.models.internal import InternalModel
from revenue.models.analysis import TAMPER_TYPES


def _within(least: int, most: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(least), MaxValueValidator(most)]


class ReportView(models.Model):
    """A report's columns. A preset belongs to no company, and cannot be changed."""

    class Rows(models.TextChoices):
        FINDINGS = "findings", "One for each finding"
        POINTS = "points", "One for each service point"

    company = models.ForeignKey(Company, models.PROTECT, null=True, related_name="+")
    name = models.CharField(max_length=100)
    rows = models.CharField(max_length=10, choices=Rows, default=Rows.FINDINGS)
    columns = models.JSONField(help_text="Their names, in order.")

    class Meta:
        ordering = ["name"]
        verbose_name = "view"
        constraints = [models.UniqueConstraint("company", Lower("name"), name="one_view_per_name")]

    def __str__(self) -> str:
        return self.name


class Parameters(models.Model):
    """The parameters of a task. A template holds them, and each run has its own copy."""

    class Subtask(models.TextChoices):
        RUN_ALL = "run-all", "Run All"
        ETL = "etl", "ETL"
        BASELINE = "baseline"
        ANALYZE = "analyze"
        EXPORT = "export"

    class FileType(models.TextChoices):
        CSV = "csv", "CSV"
        XML = "xml", "XML"
        XLS = "xls", "XLS"
        XLSX = "xlsx", "XLSX"

    LARGEST_CHUNK = 5000

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    subtask = models.CharField(max_length=10, choices=Subtask, default=Subtask.RUN_ALL)
    peer_group = models.CharField(max_length=100, blank=True, help_text="Only the service points of this group.")
    points = models.TextField("service points", blank=True, help_text="Only these, one on each line.")
    full_etl = models.BooleanField("full ETL", default=False, help_text="Rebuild the ETL tables.")
    start_date = models.DateField(null=True, blank=True, help_text="A full ETL leaves earlier days as they are.")
    baseline_end_date = models.DateField(
        null=True, blank=True, help_text="The last day to learn from. Blank is 90 days before the end date."
    )
    baseline_interval = models.IntegerField(
        "baseline recalculation interval",
        default=30,
        validators=_within(0, 3650),
        help_text="In days. A younger baseline is kept, unless the baseline end date has changed.",
    )
    end_date = models.DateField(
        null=True, blank=True, help_text="The last day to analyse. Blank is the latest reading's."
    )
    chunk_size = models.IntegerField(
        "processing chunk size",
        default=100,
        validators=_within(1, LARGEST_CHUNK),
        help_text="Service points in a child task.",
    )
    max_file_kb = models.IntegerField(
        "maximum chunk file size", default=10_000, validators=_within(1, 100_000), help_text="In kB of 1,000 bytes."
    )
    file_type = models.CharField(max_length=4, choices=FileType, default=FileType.CSV)
    tamper_type = models.CharField(max_length=20, choices=TAMPER_TYPES, blank=True, help_text="Blank is all.")
    view = models.ForeignKey(ReportView, models.PROTECT, null=True, blank=True, related_name="+")
    years = models.IntegerField(default=1, validators=_within(1, 100), help_text="Of findings, back from the end date.")

    class Meta:
        abstract = True

    def does(self, subtask: str) -> bool:
        return self.subtask in (subtask, self.Subtask.RUN_ALL)

    def clean(self) -> None:
        mistakes = {}
        if self.does(self.Subtask.EXPORT) and self.view_id is None:
            mistakes["view"] = "Run All and Export need a view."
        if self.start_date and not self.full_etl and self.does(self.Subtask.ETL):
            mistakes["start_date"] = "A start date counts only for a full ETL. Ask for one, or leave the date out."
        if self.baseline_end_date and self.end_date and self.baseline_end_date >= self.end_date:
            mistakes["baseline_end_date"] = "The baseline must end before the end date, or no day is left to analyse."
        if mistakes:
            raise ValidationError(mistakes)


class TaskTemplate(Parameters):
    name = models.CharField(max_length=100)
    cron = models.CharField(
        "schedule", max_length=100, blank=True, help_text="A cron expression, such as 0 2 * * * for 2:00 each night."
    )

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint("company", Lower("name"), name="one_template_per_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        super().clean()
        if self.cron and self.full_etl:
            raise ValidationError({"full_etl": "A template on a recurring schedule cannot have a full ETL."})


class TaskRun(Parameters):
    """One run of the task. Its end date is filled in as it begins."""

    run = models.OneToOneField(Run, models.PROTECT, related_name="revenue_task")
    template = models.ForeignKey(TaskTemplate, models.SET_NULL, null=True, related_name="runs")
    figures = models.JSONField(default=dict, help_text="What each subtask did, as numbers by name.")

    class Meta:
        verbose_name = "task run"
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"Task run {self.pk}"


class ExportChunk(InternalModel):
    """One complete file of a report. Sorted by `place`, the files hold the report's rows in order."""

    task = models.ForeignKey(TaskRun, models.CASCADE, related_name="chunks", db_index=False)
    place = models.IntegerField(help_text="The number of its first row in the report.")
    rows = models.IntegerField()
    stored = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")

    class Meta(InternalModel.Meta):
        ordering = ["place"]
        constraints = [models.UniqueConstraint(fields=["task", "place"], name="one_file_per_place")]
