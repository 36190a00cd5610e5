from django.apps import AppConfig


class EnrichmentConfig(AppConfig):
    name = "enrichment"

    def ready(self) -> None:
        from engine import inbox, jobs, kinds
        from enrichment.services import enriching, job, receiving

        kinds.register(enriching.ENRICHMENT)
        jobs.declare(job.JOB)
        inbox.open_channel(receiving.CHANNEL, receiving.accept)
