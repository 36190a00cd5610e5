from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from engine.models.companies import Company
from engine.models.files import StoredFile
from engine.models.internal import InternalModel
from engine.models.runs import Run


class InboxMessage(models.Model):
    """A message as it arrived. It has failed if it has an error, or if its run was refused."""

    class Flaw(models.TextChoices):
        TOO_LARGE = "too_large"
        NUL_IN_HEADER = "nul_in_header"

    channel = models.CharField(max_length=50)
    company = models.ForeignKey(Company, models.PROTECT, null=True, related_name="+", help_text="If it can be told.")
    source = models.CharField(max_length=255, help_text="A queue, or a file's name.")
    from_queue = models.BooleanField()
    headers = models.JSONField(default=dict)
    stored = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    received_at = models.DateTimeField(db_default=Now())
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    error = models.TextField(blank=True, help_text="Why no run could be made of it.")
    flaw = models.CharField(
        max_length=20, choices=Flaw, blank=True, db_default="", help_text="Why it could not be kept as it came."
    )
    error_reply = models.ForeignKey("OutboxMessage", models.SET_NULL, null=True, related_name="+")
    dismissed_by = models.CharField(max_length=200, blank=True, db_default="", help_text="Who gave up on its failure.")

    class Meta:
        default_permissions = ("view", "add", "change")
        indexes = [models.Index(fields=["id"], condition=Q(error__gt=""), name="failed_messages")]

    def __str__(self) -> str:
        return f"Message {self.pk} from {self.source}"


class OutboxMessage(models.Model):
    """A reply. It is written in the transaction that causes it, and sent afterwards, at least once."""

    channel = models.CharField(max_length=50)
    company = models.ForeignKey(Company, models.PROTECT, null=True, related_name="+", help_text="If it can be told.")
    title = models.CharField(max_length=300)
    key = models.CharField(max_length=200, blank=True, db_default="", help_text="Replies with one key leave in order.")
    headers = models.JSONField(default=dict)
    stored = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    made_at = models.DateTimeField(db_default=Now())
    due = models.BooleanField(help_text="It is yet to be sent, or to be sent again.")
    token = models.CharField(max_length=32, blank=True, db_default="")
    lease_until = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        default_permissions = ("view", "change")
        indexes = [
            models.Index(fields=["channel", "id"], condition=Q(due=True), name="replies_due"),
            models.Index(fields=["key", "channel", "id"], name="replies_by_key"),
            models.Index(fields=["made_at"], name="replies_by_time"),
            models.Index(fields=["id"], condition=Q(error__gt=""), name="failing_replies"),
        ]

    def __str__(self) -> str:
        return f"Reply {self.pk}: {self.title}"


class ListenerTurn(InternalModel):
    """The row that a listener leases, so that only one listener at a time reads a channel's queue."""

    channel = models.CharField(max_length=50, primary_key=True)
    token = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)
