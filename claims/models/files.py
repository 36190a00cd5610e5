"""A claim file and its parts. Envelopes, blocks, fields and faults are laid out in `claims.rules.x12.values`."""

from django.db import models
from django.db.models import Q

from claims.models.fields import JSONTextField
from engine.models import Company, ReceivedFile, Run, StoredFile
from engine.models.fields import BulkJSONField
from engine.models.internal import InternalModel


class ClaimFile(ReceivedFile):
    """One 837 file. Its run has its status, and counts its claims as pending, accepted, rejected or not_loaded."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    run = models.OneToOneField(Run, models.PROTECT, related_name="claim_file")
    received = models.DateField()
    released_by = models.CharField(max_length=200, blank=True)
    charged = models.BigIntegerField(default=0, help_text="In cents, rejected claims too.")
    service_lines = models.BigIntegerField(default=0)
    has_errors = models.BooleanField(default=False, help_text="Those that stand over no claim too.")
    to_adjudicate = models.BooleanField(default=False, help_text="It has claims, and no adjudication has started.")
    conversion = models.OneToOneField(Run, models.PROTECT, null=True, related_name="converted_file")
    adjudication = models.OneToOneField(Run, models.PROTECT, null=True, related_name="adjudicated_file")

    class Meta:
        verbose_name = "claim file"
        default_permissions = ("view", "add")
        permissions = [("release_claimfile", "Can release or discard a held claim file")]
        indexes = [models.Index(fields=["company"], condition=Q(to_adjudicate=True), name="files_to_adjudicate")]


class Interchange(InternalModel):
    file = models.ForeignKey(ClaimFile, models.PROTECT, related_name="interchanges")
    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    sender = models.TextField(help_text="ISA05 and ISA06.")
    control = models.TextField(help_text="ISA13.")
    digest = models.CharField(max_length=64)
    envelope = models.JSONField()
    taken = models.BooleanField(default=False, help_text="The interchange's claims are loaded from this file.")
    repeats = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="An identical interchange that came earlier."
    )

    class Meta(InternalModel.Meta):
        constraints = [
            models.UniqueConstraint(
                fields=["company", "sender", "control", "digest"],
                condition=Q(taken=True),
                name="interchange_taken_once",
            )
        ]

    def __str__(self) -> str:
        return f"Interchange {self.control} from {self.sender}"


class FunctionalGroup(InternalModel):
    interchange = models.ForeignKey(Interchange, models.CASCADE, related_name="groups")
    envelope = models.JSONField()


class TransactionSet(InternalModel):
    group = models.ForeignKey(FunctionalGroup, models.CASCADE, related_name="sets")
    envelope = models.JSONField()
    claim_ranges = models.JSONField(db_column="pieces")
    first_number = models.BigIntegerField(null=True, help_text="The claim number of its first claim.")


class N837(models.Model):
    """One claim as it was received, with the provider, subscriber and patient loops above it."""

    class Status(models.TextChoices):
        ACCEPTED = "accepted"  # The row waits for conversion until it has a claim.
        REJECTED = "rejected"

    class Unpayable(models.TextChoices):
        TEST = "test", "Test data"
        ENCOUNTER = "encounter", "Encounter report"
        PREDETERMINATION = "question", "Predetermination"  # `claims list --json` prints this value.

    file = models.ForeignKey(ClaimFile, models.PROTECT, related_name="rows", db_index=False)
    set = models.ForeignKey(TransactionSet, models.PROTECT, related_name="rows", db_index=False)
    number = models.BigIntegerField(help_text="The claim number, if the row is accepted.")
    position = models.IntegerField("segment")
    line = models.IntegerField()
    patient_control = models.TextField()
    charged = models.BigIntegerField(help_text="In cents.")
    service_lines = models.IntegerField()
    unpayable = models.CharField("never paid", max_length=10, choices=Unpayable, blank=True)
    status = models.CharField(max_length=10, choices=Status)
    fields = JSONTextField()
    blocks = JSONTextField()
    faults = BulkJSONField(null=True)

    name_in_log = "N837 row {number} of claim file {file_id}"

    class Meta:
        db_table = "N837"
        verbose_name = "N837 row"
        default_permissions = ("view",)
        constraints = [models.UniqueConstraint(fields=["file", "number"], name="one_row_per_claim")]
        indexes = [
            models.Index(fields=["set", "number"], name="rows_by_set"),
            models.Index(fields=["file", "number"], condition=Q(faults__isnull=False), name="rows_with_faults"),
        ]

    def __str__(self) -> str:
        return f"N837 row {self.number}"


class LooseFault(InternalModel):
    """A fault in a transaction set that belongs to no claim, such as one in a provider's loop that has no claims."""

    set = models.ForeignKey(TransactionSet, models.CASCADE, related_name="loose_faults")
    fault = models.JSONField()


class Acknowledgment(InternalModel):
    """A TA1, 999 or 277CA. Its control numbers and time are fixed first, so writing it again gives the same file."""

    class Type(models.TextChoices):
        TA1 = "ta1", "TA1"
        IMPLEMENTATION = "999", "999"
        CLAIMS = "277", "277CA"

    file = models.ForeignKey(ClaimFile, models.PROTECT, related_name="acknowledgments")
    interchange = models.ForeignKey(Interchange, models.CASCADE, related_name="+")
    group = models.ForeignKey(FunctionalGroup, models.CASCADE, null=True, related_name="+")
    type = models.CharField(max_length=3, choices=Type)
    control = models.BigIntegerField(unique=True, help_text="ISA13. Its sets have this number and the next ones.")
    made_at = models.DateTimeField()
    stored = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")

    class Meta(InternalModel.Meta):
        ordering = ["control"]

    def __str__(self) -> str:
        return f"{self.control:09}.{self.type}"
