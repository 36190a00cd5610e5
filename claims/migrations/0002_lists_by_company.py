from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("claims", "0001_initial")]

    operations = [
        migrations.AddIndex(
            "claim",
            models.Index(
                fields=["company", "status"], condition=models.Q(status="pended"), name="companys_pended_claims"
            ),
        ),
        migrations.AddIndex(
            "claim",
            models.Index(
                fields=["company", "reached_by"],
                condition=models.Q(reached_by__isnull=False),
                name="companys_reached_claims",
            ),
        ),
        migrations.AddIndex("remittance", models.Index(fields=["company", "id"], name="remittances_by_company")),
    ]
