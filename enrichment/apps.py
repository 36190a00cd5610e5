from django.apps import AppConfig


class EnrichmentConfig(AppConfig):
    name = "enrichment"

    def ready(self) -> None:
        from engine import inbox, jobs, kinds
        from enrichment.services import enriching, reading, receiving

        kinds.register(enriching.ENRICHMENT)
        jobs.declare(reading.JOB)
        inbox.open_channel(receiving.CHANNEL, receiving.accept)
