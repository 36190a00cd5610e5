from django.db import models
from django.db.models import Q

from engine.models import Company, Run, StoredFile


class Remittance(models.Model):
    """One 835. Amounts are in cents."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)
    payee = models.TextField(help_text="The claims' payee. Never shown, since a tax id may be an SSN.")
    tax_id = models.TextField(help_text="An overpayment is recovered only under the same tax id.")
    payee_name = models.TextField()
    npi = models.TextField("NPI", blank=True)
    control = models.BigIntegerField(unique=True, help_text="ISA13, and the payment's trace number.")
    claims = models.IntegerField(help_text="A reversal counts as one.")
    paid = models.BigIntegerField()
    brought_forward = models.BigIntegerField(help_text="What the payee owed before this 835.")
    carried_forward = models.BigIntegerField(help_text="What the payee still owes after this 835.")
    made_at = models.DateTimeField("made")
    stored = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    for_command = models.BooleanField(default=False, help_text="A command began to write it, so no drop folder may.")
    written_at = models.DateTimeField("written out", null=True)

    class Meta:
        default_permissions = ("view", "add")
        indexes = [
            models.Index(fields=["company", "payee", "id"], name="remittances_by_payee"),
            models.Index(fields=["company", "id"], name="remittances_by_company"),
            models.Index(fields=["company", "id"], condition=Q(written_at=None), name="unwritten_remittances"),
        ]

    def __str__(self) -> str:
        return f"{self.control:09}.835"
