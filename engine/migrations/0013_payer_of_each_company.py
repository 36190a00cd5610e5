"""Gives each company the payer's settings that staff had set, with their history. The invented defaults go."""

from typing import Any

from django.db import migrations

# Setting a default left no history. So the default city and state count as set if staff set a ZIP code that lies there.
DEFAULT_PLACES = {"PayerCity": ("021", "022"), "PayerState": ("01", *(f"02{digit}" for digit in range(8)))}


def share_out(apps: Any, editor: Any) -> None:
    settings, changes, companies = (
        apps.get_model("engine", model).objects.using(editor.connection.alias)
        for model in ("SystemSetting", "SettingChange", "Company")
    )
    set_zip = settings.filter(name="PayerPostalCode", pk__in=changes.values("setting")).values_list("value", flat=True)
    zip_code = set_zip.first() or ""
    for shared in settings.filter(name__startswith="Payer", company=None):
        history = list(changes.filter(setting=shared).order_by("pk").values("at", "actor", "old", "new"))
        if history or zip_code.startswith(DEFAULT_PLACES.get(shared.name, ())):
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
