from django.db import models
from django.db.models import Q
from django.utils import timezone

from engine.models.companies import Company
from engine.models.internal import InternalModel
from engine.models.runs import Run


class DropFolder(models.Model):
    """A folder in which a partner leaves one kind of file for one company. `engine.files.drops.folders` polls it."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=50)
    path = models.CharField("folder", max_length=255, unique=True, help_text="Under the root, such as acme/in.")
    outbound = models.CharField(
        "outbound folder",
        max_length=255,
        blank=True,
        help_text="Under the root, such as acme/out. For acknowledgments, remittances and duplicate checks' replies.",
    )
    expected = models.CharField(
        "a file is expected by",
        max_length=100,
        blank=True,
        help_text="A cron expression. With 0 6 * * 1-5, a file is overdue if none has come by 06:00 on a weekday.",
    )
    enabled = models.BooleanField("on", default=True)
    options = models.JSONField(default=dict, help_text="Those of its kind.")
    outbound_since = models.DateTimeField(default=timezone.now)
    outbound_filled_at = models.DateTimeField(null=True, help_text="All replies made until then have been written.")
    expected_since = models.DateTimeField(default=timezone.now)
    # Each is also set when staff change the folder, so that the nodes have time to find it.
    seen_at = models.DateTimeField(default=timezone.now)
    outbound_seen_at = models.DateTimeField(default=timezone.now)
    trouble = models.TextField(blank=True)
    outbound_trouble = models.TextField(blank=True)

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        return self.path


class DropLook(InternalModel):
    """What one machine last saw in a folder. Another may have a different disk, and a different clock."""

    folder = models.ForeignKey(DropFolder, models.CASCADE, related_name="looks", db_index=False)
    host = models.CharField(max_length=255)
    at = models.DateTimeField()
    files = models.JSONField(default=list, help_text="Each is an `engine.drops.looking.Sighting`.")

    class Meta(InternalModel.Meta):
        constraints = [models.UniqueConstraint(fields=["folder", "host"], name="one_look_per_host")]


class DroppedFile(models.Model):
    """A file that was taken from a folder. Until it has been moved, this row keeps it from being taken again."""

    folder = models.ForeignKey(DropFolder, models.PROTECT, related_name="files")
    name = models.CharField(max_length=255)
    source = models.TextField(help_text="Its exact name, percent-encoded, since a name need not be text.")
    size = models.BigIntegerField()
    modified = models.BigIntegerField(help_text="In nanoseconds.")
    sha256 = models.CharField("SHA-256", max_length=64, blank=True, help_text="Empty if it is too large to store.")
    host = models.CharField(max_length=255)
    arrived_at = models.DateTimeField("arrived")
    taken_at = models.DateTimeField("taken", default=timezone.now)
    moved_to = models.TextField(blank=True, help_text="Within its folder. Empty if it went before it could be moved.")
    settled = models.BooleanField(default=False, help_text="It is no longer where it was left.")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    became_model = models.CharField(max_length=100, blank=True)
    became_id = models.BigIntegerField(null=True)
    cause = models.TextField(blank=True, help_text="Why it was refused.")
    dismissed_by = models.CharField(max_length=200, blank=True)
    error_reply = models.ForeignKey("OutboxMessage", models.SET_NULL, null=True, related_name="+")

    class Meta:
        default_permissions = ("view", "change")
        constraints = [
            models.UniqueConstraint(
                fields=["folder", "source", "size", "modified", "sha256"],
                condition=Q(settled=False),
                name="dropped_file_taken_once",
            )
        ]
        indexes = [
            models.Index(fields=["folder", "arrived_at"], name="dropped_by_arrival"),
            models.Index(fields=["folder", "id"], name="dropped_by_folder"),
            models.Index(fields=["taken_at"], name="dropped_by_taking"),
            models.Index(fields=["folder"], condition=~Q(cause="") & Q(dismissed_by=""), name="dropped_and_refused"),
        ]

    def __str__(self) -> str:
        return self.name


class OutboundFile(InternalModel):
    """It is recorded once its hidden draft is whole, and appears when the draft is renamed."""

    folder = models.ForeignKey(DropFolder, models.PROTECT, related_name="sent")
    sort = models.CharField(max_length=20)
    number = models.BigIntegerField(help_text="Its id among those of its sort.")
    name = models.CharField(max_length=255)
    draft = models.CharField(max_length=100, blank=True, help_text="Empty once it has appeared.")
    host = models.CharField(max_length=255)
    written_at = models.DateTimeField("written", default=timezone.now)

    class Meta(InternalModel.Meta):
        constraints = [models.UniqueConstraint(fields=["sort", "number", "folder"], name="outbound_file_sent_once")]
        indexes = [models.Index(fields=["folder"], condition=~Q(draft=""), name="outbound_drafts")]

    def __str__(self) -> str:
        return self.name
