import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("claims", "0007_older_remittances"),
        ("engine", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="benefit",
            name="position",
            field=models.IntegerField(
                help_text="Of ranges that overlap, with neither inside the other, the first counts."
            ),
        ),
        migrations.AlterField(
            model_name="plan",
            name="out_of_pocket_max",
            field=models.BigIntegerField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name="Provider",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("npi", models.CharField(max_length=10, verbose_name="NPI")),
                ("tax_id", models.CharField(max_length=9)),
                ("effective", models.DateField(blank=True, null=True)),
                ("name", models.CharField(max_length=200)),
                ("street", models.CharField(max_length=200)),
                ("city", models.CharField(max_length=200)),
                ("state", models.CharField(max_length=200)),
                ("postal_code", models.CharField(max_length=20)),
                ("in_network", models.BooleanField()),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="engine.company",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["company", "npi"], name="providers_by_npi")],
            },
        ),
    ]
