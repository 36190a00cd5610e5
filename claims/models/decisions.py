"""Decisions and accumulator entries. A reversal adds rows and changes none, so every amount can be explained."""

from django.db import models
from django.db.models import Q

from claims.models.claims import Claim
from claims.models.fields import JSONTextField
from claims.models.reference import Network
from claims.models.remittances import Remittance
from engine.models.fields import BulkJSONField
from engine.models.internal import InternalModel
from intake.models import GroupCustomer, Member


class Decision(InternalModel):
    """One outcome of adjudicating a claim. A reversal repeats the reversed decision's lines, and negates `paid`."""

    class Outcome(models.TextChoices):
        PAID = "paid"
        DENIED = "denied"
        REVERSED = "reversed"

    claim = models.ForeignKey(Claim, models.PROTECT, related_name="decisions", db_index=False)
    sequence = models.IntegerField(help_text="From 1, within the claim.")
    outcome = models.CharField(max_length=10, choices=Outcome)
    paid = models.BigIntegerField(help_text="In cents.")
    lines = JSONTextField(help_text="`decisions.LineDecision`s, in the order of the claim's lines.")
    member = models.ForeignKey(
        Member, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    group = models.ForeignKey(
        GroupCustomer,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="Whose money it is: the member's group customer when decided.",
    )
    coverage = BulkJSONField(help_text="The member's coverage when decided: [plan, start, end or empty].")
    actor = models.CharField("who", max_length=200)
    note = models.TextField(blank=True, help_text="An examiner's reason, or what caused a reversal.")
    at = models.DateTimeField("when")
    payee = models.TextField(help_text="The claim's payee.")
    to_remit = models.BooleanField(help_text="Waiting for an 835. Never true of test data or an encounter.")
    payment_approved = models.BooleanField(db_default=False, help_text="An approved payment run has taken it.")
    remittance = models.ForeignKey(Remittance, models.PROTECT, null=True, related_name="decisions", db_index=False)

    class Meta(InternalModel.Meta):
        constraints = [models.UniqueConstraint(fields=["claim", "sequence"], name="one_decision_per_turn")]
        indexes = [
            models.Index(fields=["payee", "id"], condition=Q(to_remit=True), name="decisions_to_remit"),
            models.Index(fields=["remittance"], condition=Q(remittance__isnull=False), name="remitted_decisions"),
        ]


class AccumulatorEntry(InternalModel):
    """What a decision added to a member's accumulators for one service date. See `accumulators.Entry`."""

    claim = models.ForeignKey(Claim, models.PROTECT, related_name="entries", db_index=False)
    sequence = models.IntegerField(help_text="The decision's sequence.")
    member = models.ForeignKey(Member, models.DO_NOTHING, related_name="+", db_constraint=False)
    household = models.BigIntegerField(db_index=True, help_text="The claim's household when decided.")
    plan = models.TextField()
    year = models.IntegerField()
    deductible = models.BigIntegerField()
    out_of_pocket = models.BigIntegerField()
    network = models.CharField(max_length=3, choices=Network, default=Network.IN)
    paid = models.BigIntegerField(default=0)
    day = models.CharField(max_length=10, default="", help_text="The service date, in ISO form.")
    services = models.TextField(default="")
    visits = models.IntegerField(default=0)

    class Meta(InternalModel.Meta):
        db_table = "claims_balanceentry"
        constraints = [
            models.UniqueConstraint(fields=["claim", "sequence", "plan", "network", "day"], name="one_entry_each")
        ]
