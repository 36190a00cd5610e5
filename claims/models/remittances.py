from django.db import models
from django.db.models.functions import Now

from engine.models import Company, StoredFile


class Remittance(models.Model):
    """One 835. Amounts are in cents."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    payee = models.TextField()
    control = models.BigIntegerField(unique=True)
    paid = models.BigIntegerField()
    carried_forward = models.BigIntegerField(help_text="What the payee still owes after it.")
    made_at = models.DateTimeField(db_default=Now())
    stored = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")

    class Meta:
        default_permissions = ("view", "add")

    def __str__(self) -> str:
        return f"{self.control:09}.835"
