from typing import Any

from django.db import migrations, models


def copy_companies(apps: Any, editor: Any) -> None:
    its_point = apps.get_model("revenue.ServicePoint").objects.filter(pk=models.OuterRef("point"))
    findings = apps.get_model("revenue.Finding").objects.using(editor.connection.alias)
    findings.update(company=models.Subquery(its_point.values("company")))
    if editor.connection.vendor == "postgresql":  # It alters no table that has checks pending.
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


def company(null: bool) -> "models.ForeignKey[Any, Any]":
    return models.ForeignKey("engine.company", models.PROTECT, null=null, related_name="+", db_index=False)


class Migration(migrations.Migration):
    dependencies = [("revenue", "0002_move_schedules")]

    operations = [
        migrations.AddField("finding", "company", company(null=True)),
        migrations.RunPython(copy_companies, migrations.RunPython.noop),
        migrations.AlterField("finding", "company", company(null=False)),
        migrations.AddIndex("finding", models.Index(fields=["company", "-score", "-id"], name="companys_findings")),
        migrations.AddIndex(
            "finding", models.Index(fields=["company", "status", "-score", "-id"], name="companys_findings_by_status")
        ),
        migrations.AddIndex(
            "servicepoint", models.Index(fields=["company", "number"], name="companys_points_by_number")
        ),
    ]
