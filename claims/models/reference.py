"""What a company's claims are adjudicated by. Amounts are in cents. A row with no date has always been effective."""

from django.db import models

from engine.models import Company


class Plan(models.Model):
    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    code = models.CharField("plan", max_length=255)
    group = models.CharField(max_length=50, blank=True, help_text="A group customer's number. Empty for all.")
    effective = models.DateField(null=True, blank=True)
    name = models.CharField(max_length=200, blank=True)
    deductible = models.BigIntegerField()
    family_deductible = models.BigIntegerField()
    out_of_pocket_max = models.BigIntegerField()
    filing_days = models.IntegerField()

    def __str__(self) -> str:
        return f"Plan {self.code}"


class Benefit(models.Model):
    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    plan = models.CharField(max_length=255)
    group = models.CharField(max_length=50, blank=True, help_text="A group customer's number. Empty for all.")
    effective = models.DateField(null=True, blank=True)
    position = models.IntegerField(help_text="Of rows with one group and date, the first that holds a code counts.")
    code_from = models.CharField(max_length=48)
    code_to = models.CharField(max_length=48)
    copay = models.BigIntegerField()
    coinsurance_percent = models.CharField(max_length=10, help_text="A decimal, as text so that SQLite keeps it exact.")
    deductible_applies = models.BooleanField()

    def __str__(self) -> str:
        return f"Benefit of {self.plan} for {self.code_from} to {self.code_to}"


class Fee(models.Model):
    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    code = models.CharField(max_length=48)
    effective = models.DateField()
    amount = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "code", "effective"], name="one_fee_per_date")]
        indexes = [models.Index(fields=["code", "effective"], name="fees_by_code")]

    def __str__(self) -> str:
        return f"Fee for {self.code} from {self.effective}"
