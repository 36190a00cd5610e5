from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from engine import bulk
from engine.models.companies import Company
from engine.models.internal import InternalModel
from engine.models.jobs import Job
from engine.models.nodes import Node


class Run(models.Model):
    """One piece of work that a person would name. `engine.runs.lifecycle` moves it through its kind's stages."""

    class Status(models.TextChoices):
        RUNNING = "running"
        STALLED = "stalled"  # Its stage has only set-aside batches left.
        HELD = "held"
        COMPLETED = "completed"
        REFUSED = "refused"
        CANCELLED = "cancelled"

    UNDER_WAY = (Status.RUNNING, Status.STALLED)
    OPEN = (*UNDER_WAY, Status.HELD)
    ERRORS = ("rejected", "failed")  # Outcomes in `counts`, of any kind of run.

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=50)
    title = models.CharField(max_length=300)
    subject_model = models.CharField(max_length=100, default="", help_text="Such as claims.claimfile.")
    subject_id = models.BigIntegerField(default=0)
    parameters = models.JSONField(default=dict, help_text="What the run was asked to do, beyond its subject.")
    parent = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="children", help_text="The run whose work this one continues."
    )
    receipt = models.BigIntegerField(unique=True, help_text="Its place in the order of arrival.")
    key = models.CharField(max_length=200, blank=True, help_text="Runs with one key go in order of receipt.")
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    stage = models.CharField(max_length=50)
    in_line = models.BooleanField(default=False, help_text="Its stage waits for the earlier runs of its key.")
    after = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+", help_text="A run that goes first.")
    counts = models.JSONField(default=dict, help_text="Records by outcome. Their sum is the records received.")
    message = models.TextField(blank=True, help_text="Why it is held, stalled, refused or cancelled.")
    started_by = models.CharField(max_length=200)
    started_at = models.DateTimeField(db_default=Now())
    served_at = models.DateTimeField("last progress", db_default=Now())
    ended_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ("view", "change")
        indexes = [
            models.Index(fields=["status", "key", "receipt"], name="runs_in_line"),
            # With the status first, a planner with old statistics could take this index for `runs_in_line`.
            models.Index(fields=["in_line", "status", "served_at", "receipt"], name="runs_by_turn"),
            models.Index(fields=["ended_at"], name="runs_by_end"),
            models.Index(fields=["subject_model", "company", "receipt"], condition=Q(ended_at=None), name="open_runs"),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}: {self.title}"

    @property
    def subject(self) -> models.Model:
        """What the run works on, such as a file, a stream or a company."""
        model: type[models.Model] = apps.get_model(self.subject_model)
        for subject in bulk.by_key(model, self.subject_id, str(model._meta.pk.column)):
            return subject
        raise ObjectDoesNotExist(f"What {self} worked on is gone.")

    @property
    def has_errors(self) -> bool:
        return any(map(self.counts.get, self.ERRORS))

    @property
    def has_only_errors(self) -> bool:
        """Whether the run had errors and loaded nothing. A "missing" record is no error, but loads nothing either."""
        return self.has_errors and not any(
            n for name, n in self.counts.items() if name not in (*self.ERRORS, "missing")
        )


class Batch(InternalModel):
    """What a worker takes, finishes in seconds and commits whole."""

    class Status(models.TextChoices):
        PENDING = "pending"
        LEASED = "leased", "Being worked"
        DONE = "done"
        HALVED = "halved"
        SET_ASIDE = "set_aside", "Set aside"
        DISCARDED = "discarded"

    run = models.ForeignKey(Run, models.CASCADE, related_name="batches", db_index=False)
    stage = models.CharField(max_length=50)
    payload = models.JSONField(default=dict)
    # The batch is items[skip : skip + size] of those that its payload names, so the engine can halve any batch.
    skip = models.IntegerField(default=0)
    size = models.IntegerField(default=1)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    token = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)
    node = models.ForeignKey(Node, models.SET_NULL, null=True, related_name="+")
    worker = models.IntegerField(null=True, help_text="The process id of the worker that took it last.")
    failures = models.IntegerField(default=0, help_text="Attempts that ended in an error.")
    crashes = models.IntegerField(default=0, help_text="Attempts whose worker died or ran out of time.")
    error = models.TextField(blank=True)
    started_at = models.DateTimeField(null=True, help_text="When it was last taken.")
    ended_at = models.DateTimeField(null=True)

    # A job's batch is routed: `facts` and `turn` are fixed, and `engine.jobs.routing` works out the rest from them.
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="batches", db_index=False)
    facts = models.JSONField(null=True, help_text="What the decision table's conditions are held against.")
    turn = models.BigIntegerField(null=True)
    agent = models.IntegerField(null=True)
    nodes = models.TextField(blank=True, help_text="Those that may take it, as `,east,west,`. Empty for any.")
    stranded_at = models.DateTimeField(null=True, help_text="Since when all of its own nodes have been down.")

    class Meta(InternalModel.Meta):
        verbose_name_plural = "batches"
        indexes = [
            models.Index(fields=["run", "status", "id"], name="batches_by_status"),
            models.Index(fields=["status"], condition=Q(status="leased"), name="leased_batches"),
            models.Index(
                fields=["job", "agent", "nodes", "id"],
                condition=Q(job__isnull=False, status="pending"),
                name="batches_by_queue",
            ),
            models.Index(fields=["job", "ended_at"], condition=Q(job__isnull=False), name="batches_by_job"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["job", "agent"], condition=Q(status="leased"), name="one_batch_per_agent")
        ]

    def __str__(self) -> str:
        return f"Batch {self.pk}"

    @property
    def part(self) -> slice:
        return slice(self.skip, self.skip + self.size)


class Guard(InternalModel):
    """A version number for the data that `key` stands for, such as a group's members. Each write adds one."""

    key = models.CharField(max_length=200, primary_key=True)
    version = models.BigIntegerField()
