import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("claims", "0001_initial"),
        ("engine", "0003_mail"),
    ]

    operations = [
        migrations.AddField(
            model_name="remittance",
            name="brought_forward",
            field=models.BigIntegerField(default=None, help_text="What the payee owed before it."),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="remittance",
            name="claims",
            field=models.IntegerField(default=None, help_text="A reversal counts as one."),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="remittance",
            name="npi",
            field=models.TextField(blank=True, verbose_name="NPI"),
        ),
        migrations.AddField(
            model_name="remittance",
            name="payee_name",
            field=models.TextField(default=None),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="remittance",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                default=None,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="engine.run",
            ),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="remittance",
            name="written_at",
            field=models.DateTimeField(null=True, verbose_name="written out"),
        ),
        migrations.AlterField(
            model_name="remittance",
            name="company",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="engine.company"
            ),
        ),
        migrations.AlterField(
            model_name="remittance",
            name="control",
            field=models.BigIntegerField(help_text="ISA13, and the payment's trace number.", unique=True),
        ),
        migrations.AlterField(
            model_name="remittance",
            name="made_at",
            field=models.DateTimeField(verbose_name="made"),
        ),
        migrations.AlterField(
            model_name="remittance",
            name="payee",
            field=models.TextField(help_text="As its claims have it. A tax id may be an SSN, so it is never shown."),
        ),
        migrations.AlterField(
            model_name="remittance",
            name="stored",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="engine.storedfile"
            ),
        ),
        migrations.AddIndex(
            model_name="remittance",
            index=models.Index(fields=["company", "payee", "id"], name="remittances_by_payee"),
        ),
        migrations.AddIndex(
            model_name="remittance",
            index=models.Index(
                condition=models.Q(("written_at", None)), fields=["company", "id"], name="unwritten_remittances"
            ),
        ),
    ]
