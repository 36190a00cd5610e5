from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, post_save


class EngineConfig(AppConfig):
    name = "engine"

    def ready(self) -> None:
        from engine import postgres, system_settings
        from engine.access import sign_ins
        from engine.files import storage
        from engine.files.drops import polling_job
        from engine.jobs import job_types, routing
        from engine.monitoring import alerts, engine_troubles, troubles
        from engine.nodes import listeners, sweeps
        from engine.runs import eligibility

        connection_created.connect(postgres.set_up_session)
        job_types.declare(alerts.JOB)
        troubles.declare(*engine_troubles.TROUBLES)
        post_migrate.connect(system_settings.add_missing_rows, sender=self)
        post_save.connect(system_settings.add_rows_of_company, sender=self.get_model("Company"))
        post_migrate.connect(job_types.add_missing_rows, sender=self)
        job_types.declare(polling_job.JOB)
        user_logged_in.connect(sign_ins.signed_in)
        user_logged_out.connect(sign_ins.signed_out)
        user_login_failed.connect(sign_ins.failed)
        # What the inner layers set off in the outer ones, which they may not import.
        listeners.declare(polling_job.listener)
        sweeps.node_started.connect(storage.remove_abandoned)
        sweeps.swept.connect(routing.reassign_all)
        eligibility.chosen.connect(routing.reassign_if_outdated)
