"""A company's reference data for adjudication. Amounts are in cents. A row with no date has always been effective."""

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
    out_of_pocket_max = models.BigIntegerField(null=True, blank=True)  # None is no limit.
    filing_days = models.IntegerField()

    def __str__(self) -> str:
        return f"Plan {self.code}"


class Benefit(models.Model):
    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    plan = models.CharField(max_length=255)
    group = models.CharField(max_length=50, blank=True, help_text="A group customer's number. Empty for all.")
    effective = models.DateField(null=True, blank=True)
    position = models.IntegerField(help_text="Of ranges that overlap, with neither inside the other, the first counts.")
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


class Provider(models.Model):
    """A billing provider. Once a company lists providers, only those in network are paid without an examiner."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    npi = models.CharField("NPI", max_length=10)
    tax_id = models.CharField(max_length=9)
    effective = models.DateField(null=True, blank=True)
    name = models.CharField(max_length=200)
    street = models.CharField(max_length=200)
    city = models.CharField(max_length=200)
    state = models.CharField(max_length=200)
    postal_code = models.CharField(max_length=20)
    in_network = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["company", "npi"], name="providers_by_npi")]

    def __str__(self) -> str:
        return f"Provider {self.npi}"
