from django.apps import AppConfig


class ClaimsConfig(AppConfig):
    name = "claims"

    def ready(self) -> None:
        from claims.services import conversion, reaching_back, remitting  # noqa: F401 - One listens for a signal.
        from claims.services.adjudicating import job
        from claims.services.loading.kind import LOAD
        from engine import drops, jobs, kinds

        kinds.register(LOAD)
        kinds.register(conversion.CONVERSION)
        kinds.register(job.ADJUDICATION)
        jobs.declare(conversion.JOB)
        jobs.declare(job.JOB)
        remitting.declare()
        drops.register("claims", "Claim files", "claims.services.dropping.HANDLER")
