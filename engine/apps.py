from django.apps import AppConfig
from django.db.models.signals import post_migrate


class EngineConfig(AppConfig):
    name = "engine"

    def ready(self) -> None:
        from engine.system_settings import add_missing_rows

        post_migrate.connect(add_missing_rows, sender=self)
