from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from engine.models import Company
from engine.models.internal import InternalModel
from revenue.models.imports import ImportFile
from revenue.rules.vocabulary import EventType, Quality


class ServicePoint(models.Model):
    """A metered connection. Change one only through `revenue.services.points`, which writes the ConfigChange."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    number = models.CharField(max_length=100)
    timezone = models.CharField("time zone", max_length=64)
    active = models.BooleanField(default=True)
    inactive_since = models.DateField(
        null=True, blank=True, help_text="Its first day out of service. Left blank, any use that is analysed counts."
    )
    peer_group = models.CharField(max_length=100, blank=True, help_text="Points whose use moves together.")
    holidays = models.CharField(
        max_length=20, blank=True, help_text="Such as US or GB-ENG. Left blank, those of the time zone's country."
    )
    details = models.JSONField(
        default=dict, db_default={}, blank=True, help_text="The text of its further columns, by `PointColumn.key`."
    )
    details_text = models.TextField(default="", db_default="", blank=True, help_text="Their values alone, for search.")

    class Meta:
        default_permissions = ("view", "add", "change")
        constraints = [models.UniqueConstraint(fields=["number", "company"], name="one_point_per_number")]
        indexes = [
            models.Index(fields=["company", "id"], name="points_by_company"),
            models.Index(fields=["company", "number"], name="companys_points_by_number"),
            models.Index(fields=["company", "peer_group", "number"], name="points_by_peer_group"),
        ]

    def __str__(self) -> str:
        return self.number


class PointColumn(InternalModel):
    """A further column that a company's files of service points have had, such as an address or an account."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    key = models.TextField(help_text="The heading's letters and digits, in lower case.")
    heading = models.TextField(help_text="As the first file spelled it.")

    class Meta(InternalModel.Meta):
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["company", "key"], name="one_point_column_per_key")]


class ConfigChange(InternalModel):
    point = models.ForeignKey(ServicePoint, models.PROTECT, related_name="changes")
    at = models.DateTimeField("when", db_default=Now())
    actor = models.CharField("who", max_length=200)
    values = models.JSONField(help_text="The old and the new, by field. A new point's old ones are null.")
    pending = models.BooleanField(default=True, help_text="The ETL has yet to take it.")

    class Meta(InternalModel.Meta):
        db_table = "ConfigChange"
        indexes = [models.Index(fields=["point"], condition=Q(pending=True), name="pending_changes")]


class BaseReading(InternalModel):
    """The energy of one interval or day. A writer locks the point, and adds `ChangedDays` in the same transaction."""

    pk = models.CompositePrimaryKey("point", "day", "at")
    point = models.ForeignKey(ServicePoint, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    day = models.IntegerField(help_text="In the point's time zone, as `date.toordinal()` counts.")
    at = models.BigIntegerField(help_text="The interval's start in seconds since 1970, or WHOLE_DAY.")
    energy = models.BigIntegerField(null=True, help_text="In millionths of a kWh. Null is missing.")
    quality = models.SmallIntegerField(choices=[(each.value, each.name.capitalize()) for each in Quality])
    multiplier = models.BigIntegerField(
        null=True, help_text="The file's, in millionths, which the energy includes. If null, the point's applies."
    )
    # Of two readings for one time, that of the later file or line stands.
    file = models.ForeignKey(ImportFile, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    line = models.IntegerField()

    class Meta(InternalModel.Meta):
        abstract = True


class Reading(BaseReading):
    """Energy delivered to the customer. It is negative if the meter ran backwards."""


class ReceivedReading(BaseReading):
    """Energy sent to the grid, which is never negative. Few points have any, so it takes no room in `Reading`."""


class MeterEvent(InternalModel):
    """An event that a meter reported. A writer locks the point, and adds `ChangedDays` in the same transaction."""

    point = models.ForeignKey(ServicePoint, models.PROTECT, related_name="events", db_index=False)
    type = models.CharField(max_length=20, choices=[(each.value, each.label) for each in EventType])
    at = models.BigIntegerField(help_text="As a reading's.")
    day = models.IntegerField(help_text="As a reading's. An outage has a row for each of its days.")
    file = models.ForeignKey(ImportFile, models.PROTECT, related_name="+", db_index=False)
    line = models.IntegerField()

    class Meta(InternalModel.Meta):
        constraints = [models.UniqueConstraint(fields=["point", "day", "at", "type"], name="an_event_happens_once")]

    def __str__(self) -> str:
        return self.get_type_display()
