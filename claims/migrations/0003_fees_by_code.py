from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("claims", "0002_lists_by_company")]

    operations = [migrations.AddIndex("fee", models.Index(fields=["code", "effective"], name="fees_by_code"))]
