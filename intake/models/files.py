from django.db import models
from django.db.models import Q

from engine.models import ReceivedFile, Run, StoredFile
from engine.models.fields import BulkJSONField
from intake.models.definitions import DefinitionVersion
from intake.models.profiles import DateOrder, IntakeProfile, ProfileVersion


class IntakeFile(ReceivedFile):
    """One load of one enrollment file. Its run has its status and counts."""

    class Format(models.TextChoices):
        XML = "xml", "XML"
        X12 = "834", "X12 834"
        TABLE = "table", "Spreadsheet"
        CORRECTION = "fix", "Correction"

    profile = models.ForeignKey(IntakeProfile, models.PROTECT, related_name="files")
    profile_version = models.ForeignKey(ProfileVersion, models.PROTECT, related_name="+")
    definition_version = models.ForeignKey(DefinitionVersion, models.PROTECT, related_name="+")
    run = models.OneToOneField(Run, models.PROTECT, related_name="intake_file")
    format = models.CharField(max_length=5, choices=Format)
    independent = models.BooleanField(default=False)
    dry_run = models.BooleanField(default=False)
    full = models.BooleanField(default=False, help_text="Coverage that the file leaves out ends.")
    as_of = models.DateField(null=True, help_text="Coverage left out ends on the day before.")
    date_order = models.CharField(max_length=3, choices=DateOrder, blank=True, help_text="As staff chose it.")
    profile_settings = models.JSONField(default=dict, help_text="The profile's settings when the file arrived.")
    envelope = models.JSONField(null=True, help_text="What an 834 says outside its members' loops.")
    repeats = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="An older file with the same content."
    )
    released_by = models.CharField(max_length=200, blank=True)
    values = models.JSONField(default=dict, help_text="The fields of the File definition.")
    totals = models.JSONField(default=dict, help_text="Running sums of the accepted records, by field path.")
    headings = models.JSONField(default=dict, help_text="A spreadsheet's own headings, by field path.")
    notices = models.JSONField(default=list)
    unread = models.JSONField(default=dict, help_text="By kind of hold, the unread parts that may matter.")
    doubts = models.JSONField(default=dict, help_text="By kind of hold, the count and lines of doubtful records.")
    holds = models.JSONField(default=dict, help_text="By kind of hold, how many members or records cause it.")
    released_holds = models.JSONField(default=dict, help_text="The holds that staff have seen and released.")
    reversed_by = models.CharField(max_length=200, blank=True)
    reversed_at = models.DateTimeField(null=True)

    # Versions of the group customer's guard, which tell admission in which order files were previewed and applied.
    preview_sequence = models.BigIntegerField(default=0)
    turn = models.BigIntegerField(null=True)
    admission_sequence = models.BigIntegerField(null=True)
    finish_sequence = models.BigIntegerField(null=True)

    class Meta:
        verbose_name = "file"
        default_permissions = ("view", "add", "change")
        permissions = [
            ("release_intakefile", "Can release or discard a held file"),
            ("reverse_intakefile", "Can reverse a file"),
        ]

    @property
    def from_page(self) -> bool:
        """Whether someone sent the file from a page, and so can be asked about it."""
        return bool(self.profile_settings.get("from_page"))

    @from_page.setter
    def from_page(self, value: bool) -> None:
        self.profile_settings |= {"from_page": value}

    @property
    def is_test(self) -> bool:
        return bool(self.envelope and self.envelope["test"])


class Reply(models.Model):
    """The 999 that acknowledges one functional group of an 834."""

    file = models.ForeignKey(IntakeFile, models.PROTECT, related_name="replies")
    control = models.BigIntegerField(unique=True, help_text="ISA13")
    stored = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")

    class Meta:
        verbose_name_plural = "replies"
        default_permissions = ()
        ordering = ["control"]

    def __str__(self) -> str:
        return f"{self.control:09}.999"


class IntakeRecord(models.Model):
    """A record with its outcome. Most have no row, and `intake.services.records` makes them from `PlainRecords`."""

    class Outcome(models.TextChoices):
        PENDING = "pending"
        ADDED = "added"
        CHANGED = "changed"
        UNCHANGED = "unchanged"
        REJECTED = "rejected"
        NOT_APPLIED = "not_applied", "Not applied"

    class Resolution(models.TextChoices):
        CORRECTED = "corrected"
        OVERTAKEN = "overtaken"  # A later file did what the record asked for.
        DISMISSED = "dismissed"

    ACCEPTED = (Outcome.ADDED, Outcome.CHANGED, Outcome.UNCHANGED)

    file = models.ForeignKey(IntakeFile, models.PROTECT, related_name="records", db_index=False)
    number = models.IntegerField()
    line = models.IntegerField()
    member_number = models.TextField(blank=True, help_text="The member id that the record states.")
    family_number = models.TextField(blank=True, help_text="The family number that the record states.")
    says_self = models.BooleanField(default=False)
    family_group = models.TextField(help_text="Records of one family group are previewed together.")
    incoming = BulkJSONField(help_text="What the record says, as `intake.rules.readers.records` lays it out.")
    read_problems = BulkJSONField(null=True, help_text="What was wrong with the record on its own.")
    preview_problems = BulkJSONField(null=True, help_text="What conflicted with the stored members.")
    outcome = models.CharField(max_length=12, choices=Outcome, default=Outcome.PENDING)
    member = models.ForeignKey(
        "Member", models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    values = BulkJSONField(null=True, help_text="The fields of the Record definition that processing wrote back.")
    # Bulk inserts leave these out, so they may be NULL.
    resolution = models.TextField(null=True, choices=Resolution, help_text="How a rejected record was dealt with.")  # noqa: DJ001
    resolved_by = models.ForeignKey(
        IntakeFile, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    dismissed_by = models.TextField(null=True)  # noqa: DJ001

    name_in_log = "Record {number} of file {file_id}"

    class Meta:
        verbose_name = "record"
        default_permissions = ("view", "change")
        constraints = [models.UniqueConstraint(fields=["file", "number"], name="one_record_per_number")]
        indexes = [
            models.Index(fields=["file", "number"], condition=Q(outcome="rejected"), name="rejected_records"),
            models.Index(fields=["id"], condition=Q(outcome="rejected", resolution=None), name="unresolved_records"),
        ]

    def __str__(self) -> str:
        return f"Record {self.number}"

    @property
    def how_resolved(self) -> str:
        sentences: dict[str | None, str] = {
            self.Resolution.CORRECTED: f"Corrected by file {self.resolved_by_id}.",
            self.Resolution.OVERTAKEN: f"Settled by file {self.resolved_by_id}.",
            self.Resolution.DISMISSED: f"Dismissed by {self.dismissed_by}.",
        }
        return sentences.get(self.resolution, "")

    @property
    def origins(self) -> list[list[int]]:
        """The file and number of each record that a fix of this one stands for: itself, unless it is a failed fix."""
        return list(self.incoming.get("fixes") or [[self.file_id, self.number]])


class RecordBlock(models.Model):
    """Some consecutive records of a file as they were read, in the form of `intake.rules.loading.blocks`."""

    id = models.BigIntegerField(primary_key=True, help_text="That of its first record. A file's ids are consecutive.")
    file = models.ForeignKey(IntakeFile, models.PROTECT, related_name="blocks", db_index=False)
    first = models.IntegerField(help_text="The number of its first record.")
    size = models.IntegerField()
    data = models.BinaryField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["file", "first"], name="one_block_per_record")]

    def __str__(self) -> str:
        return f"Records from {self.first}"


class PlainRecords(models.Model):
    """Some records that added a member, or that changed nothing, with no warning. They need no rows of their own."""

    file = models.ForeignKey(IntakeFile, models.PROTECT, related_name="plain_records", db_index=False)
    outcome = models.CharField(max_length=12, choices=IntakeRecord.Outcome)
    first = models.IntegerField(help_text="The least of their numbers.")
    last = models.IntegerField()
    size = models.IntegerField()
    data = models.BinaryField(help_text="Their numbers, members and family groups, as three compressed JSON lists.")

    class Meta:
        verbose_name_plural = "plain records"
        default_permissions = ()
        indexes = [models.Index(fields=["file", "first"], name="plain_records_by_number")]

    def __str__(self) -> str:
        return f"Records from {self.first}"


class RecordEdit(models.Model):
    """The fields of the Record definition that staff typed. They outlast reading the file again."""

    file = models.ForeignKey(IntakeFile, models.PROTECT, related_name="+", db_index=False)
    number = models.IntegerField()
    values = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["file", "number"], name="one_edit_per_record")]

    def __str__(self) -> str:
        return f"Edits to record {self.number}"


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
