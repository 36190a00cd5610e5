from django.db import models

from engine.models import Company
from intake.models.definitions import DefinitionVersion, IntakeProfileDefinition


class GroupCustomer(models.Model):
    """An employer. All of its profiles write to the same members."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    number = models.CharField(max_length=50)
    name = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["company", "number"], name="one_group_per_number")]

    def __str__(self) -> str:
        return f"{self.number} {self.name}".strip()


class IntakeProfile(models.Model):
    """A definition as one group customer uses it, with a record schema of its own."""

    group = models.ForeignKey(GroupCustomer, models.PROTECT, related_name="profiles", verbose_name="group customer")
    name = models.CharField(max_length=100)
    definition = models.ForeignKey(IntakeProfileDefinition, models.PROTECT, related_name="profiles")
    effective_from = models.DateField(null=True, blank=True)
    effective_to = models.DateField(null=True, blank=True)
    current = models.ForeignKey("ProfileVersion", models.SET_NULL, null=True, editable=False, related_name="+")
    merged = models.ForeignKey(
        DefinitionVersion,
        models.PROTECT,
        editable=False,
        related_name="+",
        help_text="The definition's version that the profile was made from or last merged with.",
    )

    class Meta:
        db_table = "ASINTAKEPROFILE"
        verbose_name = "profile"
        permissions = [("merge_intakeprofile", "Can merge the profile")]
        constraints = [models.UniqueConstraint(fields=["group", "name"], name="one_profile_per_name")]

    def __str__(self) -> str:
        return f"{self.name} ({self.group})"


class ProfileVersion(models.Model):
    """The profile's record schema after one edit or merge. It never changes."""

    profile = models.ForeignKey(IntakeProfile, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    schema_xml = models.TextField()
    comment = models.TextField(blank=True)
    actor = models.CharField("who", max_length=200)
    at = models.DateTimeField("when", auto_now_add=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["profile", "number"], name="one_profile_version")]

    def __str__(self) -> str:
        return f"Version {self.number}"
