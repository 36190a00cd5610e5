from django.conf import settings
from django.db import models
from django.db.models.functions import Lower

from engine.models import Company


class DefinitionType(models.Model):
    code = models.CharField(max_length=50)

    class Meta:
        ordering = ["code"]
        constraints = [
            models.UniqueConstraint(
                Lower("code"), name="one_type_per_code", violation_error_message="This code exists already."
            )
        ]

    def __str__(self) -> str:
        return self.code


class IntakeProfileDefinition(models.Model):
    """The layout of a kind of enrollment file. The drafts belong to whoever has the definition checked out."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    name = models.CharField(max_length=100)
    type = models.ForeignKey(DefinitionType, models.PROTECT, related_name="+", verbose_name="definition type code")
    current = models.ForeignKey("DefinitionVersion", models.SET_NULL, null=True, editable=False, related_name="+")
    checked_out_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    checked_out_at = models.DateTimeField(null=True, editable=False)
    draft_schema = models.TextField(blank=True)
    draft_file = models.TextField(blank=True)
    draft_record = models.TextField(blank=True)

    class Meta:
        db_table = "ASINTAKEPROFILEDEFINITION"
        verbose_name = "definition"
        constraints = [
            models.UniqueConstraint(
                "company",
                Lower("name"),
                name="one_definition_per_name",
                violation_error_message="The company has a definition of this name already.",
            )
        ]

    def __str__(self) -> str:
        return self.name


class DefinitionVersion(models.Model):
    """A definition as it was checked in. A version never changes."""

    definition = models.ForeignKey(IntakeProfileDefinition, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    schema_xml = models.TextField()
    file_xml = models.TextField()
    record_xml = models.TextField()
    comment = models.CharField(max_length=300, blank=True)
    actor = models.CharField("who", max_length=200)
    at = models.DateTimeField("when", auto_now_add=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["definition", "number"], name="one_definition_version")]

    def __str__(self) -> str:
        return f"Version {self.number}"


class DefinitionEvent(models.Model):
    """A line of a definition's history."""

    class Action(models.TextChoices):
        CREATE = "create", "Created"
        RELABEL = "relabel", "Relabelled"
        CHECK_OUT = "check_out", "Checked out"
        SAVE_DRAFT = "save_draft", "Saved a draft"
        CHECK_IN = "check_in", "Checked in"
        UNDO = "undo", "Undid the check-out"
        BREAK = "break", "Broke the check-out"

    definition = models.ForeignKey(IntakeProfileDefinition, models.CASCADE, related_name="events")
    action = models.CharField(max_length=10, choices=Action)
    version = models.OneToOneField(DefinitionVersion, models.CASCADE, null=True, related_name="+")
    note = models.TextField(blank=True)
    actor = models.CharField("who", max_length=200)
    at = models.DateTimeField("when", auto_now_add=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.get_action_display()
