from django.apps import AppConfig
from django.db.models.signals import post_migrate


class RevenueConfig(AppConfig):
    name = "revenue"

    def ready(self) -> None:
        from revenue.services import views

        post_migrate.connect(views.add_presets, sender=self)
