from django.apps import AppConfig


class ClaimsConfig(AppConfig):
    name = "claims"

    def ready(self) -> None:
        from claims.services import retention
        from claims.services.adjudication import job, merging, retroactive_changes  # noqa: F401 - For their signals.
        from claims.services.explanations import payers_words  # noqa: F401 - For its settings.
        from claims.services.loading import conversion
        from claims.services.loading.kind import LOAD
        from claims.services.remittance import issuing, older_runs, remitting
        from engine.files import registry
        from engine.jobs import job_types
        from engine.runs import kinds

        kinds.register(LOAD)
        kinds.register(conversion.CONVERSION)
        kinds.register(job.ADJUDICATION)
        kinds.register(issuing.REMITTANCE)
        kinds.register(older_runs.OLDER_REMITTANCE)
        job_types.declare(conversion.JOB)
        job_types.declare(job.JOB)
        job_types.declare(remitting.JOB)
        registry.register("claims", "claims.services.file_type.CLAIM_FILES")
        retention.register()
