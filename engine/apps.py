from django.apps import AppConfig
from django.db.models.signals import post_migrate, post_save


class EngineConfig(AppConfig):
    name = "engine"

    def ready(self) -> None:
        from engine import alerts, drops, jobs, run_log, system_settings

        jobs.declare(alerts.JOB)
        post_save.connect(run_log.saved, sender="engine.Run")
        post_migrate.connect(system_settings.add_missing_rows, sender=self)
        post_save.connect(system_settings.add_rows_of_company, sender=self.get_model("Company"))
        post_migrate.connect(jobs.add_missing_rows, sender=self)
        jobs.declare(drops.JOB)
