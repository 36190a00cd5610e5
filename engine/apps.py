from django.apps import AppConfig
from django.db.models.signals import post_migrate


class EngineConfig(AppConfig):
    name = "engine"

    def ready(self) -> None:
        from engine import jobs, system_settings

        post_migrate.connect(system_settings.add_missing_rows, sender=self)
        post_migrate.connect(jobs.add_missing_rows, sender=self)
