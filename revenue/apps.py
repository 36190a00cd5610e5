from django.apps import AppConfig
from django.db.models.signals import post_migrate


class RevenueConfig(AppConfig):
    name = "revenue"

    def ready(self) -> None:
        from engine import kinds
        from revenue.services import imports, tasks, views

        kinds.register(imports.IMPORT)
        post_migrate.connect(views.add_presets, sender=self)
        kinds.register(tasks.TASK)
