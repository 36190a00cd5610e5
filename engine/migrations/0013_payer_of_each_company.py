"""Gives each company the payer's settings that staff had set, with their history. The invented defaults go."""

from typing import Any

from django.db import migrations


def share_out(apps: Any, editor: Any) -> None:
    settings, changes, companies = (
        apps.get_model("engine", model).objects.using(editor.connection.alias)
        for model in ("SystemSetting", "SettingChange", "Company")
    )
    for shared in settings.filter(name__startswith="Payer", company=None):
        if history := list(changes.filter(setting=shared).order_by("pk").values("at", "actor", "old", "new")):
            for company in list(companies.all()) or [companies.create(name="Default")]:
                own, _ = settings.update_or_create(company=company, name=shared.name, defaults={"value": shared.value})
                for change in history:
                    changes.filter(pk=changes.create(setting=own, **change).pk).update(at=change["at"])
            changes.filter(setting=shared).delete()
        shared.delete()


def drop_companies_settings(apps: Any, editor: Any) -> None:
    database = editor.connection.alias
    apps.get_model("engine.SettingChange").objects.using(database).exclude(setting__company=None).delete()
    apps.get_model("engine.SystemSetting").objects.using(database).exclude(company=None).delete()


class Migration(migrations.Migration):
    dependencies = [("engine", "0012_company_settings")]

    operations = [migrations.RunPython(share_out, drop_companies_settings)]
