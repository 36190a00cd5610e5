from django.db import models

from claims.models.files import N837
from engine.models import Batch, Company


class Claim(models.Model):
    """The work object that an accepted N837 row becomes. It takes that row's id."""

    class Status(models.TextChoices):
        NEW = "new"

    row = models.OneToOneField(N837, models.PROTECT, primary_key=True, related_name="claim")
    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    number = models.BigIntegerField("claim number", help_text="In order of receipt, within the company.")
    status = models.CharField(max_length=10, choices=Status, default=Status.NEW)
    type = models.CharField(max_length=15)
    received = models.DateField()
    patient_control = models.TextField()
    billing_npi = models.TextField("billing NPI")
    charged = models.BigIntegerField(help_text="In cents.")
    unpayable = models.CharField("never paid", max_length=10, choices=N837.Unpayable, blank=True)
    batch = models.ForeignKey(
        Batch,
        models.DO_NOTHING,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="The batch that converted it, which names the agent and the node.",
    )

    class Meta:
        default_permissions = ("view",)
        constraints = [models.UniqueConstraint(fields=["company", "number"], name="one_claim_per_number")]

    def __str__(self) -> str:
        return f"Claim {self.number}"


class ServiceLine(models.Model):
    claim = models.ForeignKey(Claim, models.PROTECT, related_name="lines", db_index=False)
    number = models.IntegerField()
    code = models.TextField(blank=True)
    modifiers = models.TextField(blank=True, help_text="With spaces between.")
    revenue_code = models.TextField(blank=True)
    units = models.TextField(help_text="A decimal, as text so that SQLite keeps it exact.")
    charged = models.BigIntegerField(help_text="In cents.")
    date = models.DateField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["claim", "number"], name="one_line_per_number")]

    def __str__(self) -> str:
        return f"Line {self.number}"
