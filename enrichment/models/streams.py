from django.db import models
from django.db.models.functions import Lower, Now

from engine.models import Company
from engine.models.internal import InternalModel


class Stream(models.Model):
    """One queue of events, and one place for their outputs."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    name = models.CharField(max_length=100)
    paused = models.BooleanField(default=False, help_text="Its events stay on the queue.")
    read_at = models.DateTimeField("queue last read", null=True, editable=False)
    input_trouble = models.TextField(blank=True, editable=False, help_text="Why its queue cannot be read.")
    output_trouble = models.TextField(blank=True, editable=False, help_text="Why its outputs cannot be sent.")
    outage_until = models.DateTimeField(
        null=True, editable=False, help_text="Set while Reltio may be down. Reltio is not asked before this."
    )

    class Meta:
        ordering = ["name"]
        default_permissions = ("view", "add", "change")
        constraints = [models.UniqueConstraint(Lower("name"), name="one_stream_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def channel(self) -> str:
        """The outbox channel of the stream's outputs."""
        return f"enrichment-{self.pk}"


class ConfigurationRecord(InternalModel):
    """One deployment of a stream. The newest is in force."""

    stream = models.ForeignKey(Stream, models.PROTECT, related_name="versions", db_index=False)
    number = models.IntegerField()
    text = models.TextField(help_text="JSON.")
    note = models.CharField(max_length=200, blank=True)
    actor = models.CharField("deployed by", max_length=200)
    deployed_at = models.DateTimeField(db_default=Now())

    class Meta(InternalModel.Meta):
        db_table = "EVENT_LOG"
        constraints = [models.UniqueConstraint(fields=["stream", "number"], name="one_deployment_per_number")]

    def __str__(self) -> str:
        return f"Version {self.number}"
