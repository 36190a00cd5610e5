from django.apps.registry import Apps
from django.db import migrations


def add_codes(apps: Apps, schema_editor: object) -> None:
    types = apps.get_model("intake", "DefinitionType").objects
    for code in ("Enrollment", "Billing", "Participation"):
        types.get_or_create(code__iexact=code, defaults={"code": code})


class Migration(migrations.Migration):
    dependencies = [("intake", "0001_initial")]
    operations = [migrations.RunPython(add_codes, migrations.RunPython.noop)]
