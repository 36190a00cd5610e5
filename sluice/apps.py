from django.apps import AppConfig
from django.contrib.admin import apps


class AdminConfig(apps.SimpleAdminConfig):
    """The admin's modules are found by `urls.py`, so commands start without them."""

    default = False
    default_site = "sluice.site.Site"


class SluiceConfig(AppConfig):
    name = "sluice"

    def ready(self) -> None:
        from engine.jobs import job_types
        from engine.runs import kinds
        from sluice import retention

        kinds.register(retention.RETENTION)
        job_types.declare(retention.JOB)
