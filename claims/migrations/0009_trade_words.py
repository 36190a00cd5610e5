"""Renames a model and five fields in Python only. Every table, column and index stays as it is."""

import django.db.models.deletion
from django.db import migrations, models

import engine.models.fields


class Migration(migrations.Migration):
    dependencies = [("claims", "0008_providers")]

    operations = [
        migrations.AlterModelTable("balanceentry", "claims_balanceentry"),
        migrations.RenameModel("BalanceEntry", "AccumulatorEntry"),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("claim", "new_claims"),
                migrations.RemoveIndex("claim", "reached_claims"),
                migrations.RemoveIndex("claim", "companys_reached_claims"),
                migrations.RenameField("claim", "lane", "ordering_key"),
                migrations.RenameField("claim", "reached_by", "coverage_changed_by"),
                migrations.RenameField("claim", "others_paid", "prior_payers_paid"),
                migrations.RenameField("serviceline", "others_paid", "prior_payers_paid"),
                migrations.RenameField("transactionset", "pieces", "claim_ranges"),
                migrations.AlterField(
                    model_name="accumulatorentry",
                    name="household",
                    field=models.BigIntegerField(db_index=True, help_text="The claim's household when decided."),
                ),
                migrations.AlterField(
                    model_name="accumulatorentry",
                    name="sequence",
                    field=models.IntegerField(help_text="The decision's sequence."),
                ),
                migrations.AlterField(
                    model_name="claim",
                    name="coverage_changed_by",
                    field=models.ForeignKey(
                        db_column="reached_by_id",
                        db_index=False,
                        help_text="An enrollment file that has changed, retroactively, the coverage on which the claim was decided.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="intake.intakefile",
                    ),
                ),
                migrations.AlterField(
                    model_name="claim",
                    name="ordering_key",
                    field=models.BigIntegerField(
                        db_column="lane",
                        help_text="A file's claims with one key, usually a family's, go in order.",
                        null=True,
                    ),
                ),
                migrations.AlterField(
                    model_name="claim",
                    name="original",
                    field=models.ForeignKey(
                        db_index=False,
                        help_text="The claim that this one took back.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="claims.claim",
                    ),
                ),
                migrations.AlterField(
                    model_name="claim",
                    name="pend_reason",
                    field=models.CharField(blank=True, help_text="A `pends.Pend` code.", max_length=20),
                ),
                migrations.AlterField(
                    model_name="claim",
                    name="prior_payers_paid",
                    field=models.BigIntegerField(db_column="others_paid", help_text="In cents."),
                ),
                migrations.AlterField(
                    model_name="claim",
                    name="received",
                    field=models.DateField(help_text="For a replacement, the day on which the original came."),
                ),
                migrations.AlterField(
                    model_name="claim",
                    name="ruling",
                    field=engine.models.fields.BulkJSONField(
                        help_text="A `pends.Ruling`, once an examiner has settled something.", null=True
                    ),
                ),
                migrations.AlterField(
                    model_name="claim",
                    name="sequence",
                    field=models.IntegerField(default=0, help_text="The number of the claim's latest decision."),
                ),
                migrations.AlterField(
                    model_name="decision",
                    name="coverage",
                    field=engine.models.fields.BulkJSONField(
                        help_text="The member's coverage when decided: [plan, start, end or empty]."
                    ),
                ),
                migrations.AlterField(
                    model_name="decision",
                    name="lines",
                    field=engine.models.fields.BulkJSONField(
                        help_text="`decisions.LineDecision`s, in the order of the claim's lines."
                    ),
                ),
                migrations.AlterField(
                    model_name="decision",
                    name="payee",
                    field=models.TextField(help_text="The claim's payee."),
                ),
                migrations.AlterField(
                    model_name="decision",
                    name="to_remit",
                    field=models.BooleanField(help_text="Waiting for an 835. Never true of test data or an encounter."),
                ),
                migrations.AlterField(
                    model_name="interchange",
                    name="repeats",
                    field=models.ForeignKey(
                        help_text="An identical interchange that came earlier.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="claims.interchange",
                    ),
                ),
                migrations.AlterField(
                    model_name="interchange",
                    name="taken",
                    field=models.BooleanField(
                        default=False, help_text="The interchange's claims are loaded from this file."
                    ),
                ),
                migrations.AlterField(
                    model_name="n837",
                    name="number",
                    field=models.BigIntegerField(help_text="The claim number, if the row is accepted."),
                ),
                migrations.AlterField(
                    model_name="remittance",
                    name="brought_forward",
                    field=models.BigIntegerField(help_text="What the payee owed before this 835."),
                ),
                migrations.AlterField(
                    model_name="remittance",
                    name="carried_forward",
                    field=models.BigIntegerField(help_text="What the payee still owes after this 835."),
                ),
                migrations.AlterField(
                    model_name="remittance",
                    name="payee",
                    field=models.TextField(help_text="The claims' payee. Never shown, since a tax id may be an SSN."),
                ),
                migrations.AlterField(
                    model_name="remittance",
                    name="tax_id",
                    field=models.TextField(help_text="An overpayment is recovered only under the same tax id."),
                ),
                migrations.AlterField(
                    model_name="serviceline",
                    name="date",
                    field=models.DateField(help_text="The line's service date, or else the statement's.", null=True),
                ),
                migrations.AlterField(
                    model_name="serviceline",
                    name="prior_payers_paid",
                    field=models.BigIntegerField(db_column="others_paid", help_text="In cents, if given by line."),
                ),
                migrations.AlterField(
                    model_name="transactionset",
                    name="claim_ranges",
                    field=models.JSONField(db_column="pieces"),
                ),
                migrations.AddIndex(
                    model_name="claim",
                    index=models.Index(
                        condition=models.Q(("status", "new")), fields=["company", "ordering_key"], name="new_claims"
                    ),
                ),
                migrations.AddIndex(
                    model_name="claim",
                    index=models.Index(
                        condition=models.Q(("coverage_changed_by__isnull", False)),
                        fields=["coverage_changed_by"],
                        name="reached_claims",
                    ),
                ),
                migrations.AddIndex(
                    model_name="claim",
                    index=models.Index(
                        condition=models.Q(("coverage_changed_by__isnull", False)),
                        fields=["company", "coverage_changed_by"],
                        name="companys_reached_claims",
                    ),
                ),
            ]
        ),
    ]
