from django.db import models


class Job(models.Model):
    """The state of a scheduled job. What it does is declared in code, by `engine.jobs.job_types`."""

    name = models.CharField(max_length=100, primary_key=True)
    enabled = models.BooleanField("on", default=True)
    last_run_at = models.DateTimeField("last run", null=True)

    class Meta:
        ordering = ["name"]
        verbose_name = "job scheduler"
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return self.name


class DecisionTable(models.Model):
    """Says which agents work a job's items, and on which nodes."""

    name = models.CharField(max_length=100, unique=True)
    job = models.OneToOneField(Job, models.CASCADE, related_name="table")

    class Meta:
        ordering = ["name"]
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return self.name


class DecisionRow(models.Model):
    table = models.ForeignKey(DecisionTable, models.CASCADE, related_name="rows")
    position = models.IntegerField(help_text="The first row that matches wins.")
    conditions = models.JSONField(default=dict, help_text="By name. One that is left out matches anything.")
    agents = models.JSONField(help_text="Pairs of an agent's number and its nodes' names. No names means any node.")

    class Meta:
        ordering = ["position", "id"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"Row {self.position}"
