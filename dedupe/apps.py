from django.apps import AppConfig


class DedupeConfig(AppConfig):
    name = "dedupe"
    verbose_name = "Duplicates"

    def ready(self) -> None:
        from dedupe.services import listening, rekeying, requests, retention
        from dedupe.services.checking.kind import CHECKING
        from engine import drops, inbox, jobs, kinds

        for kind in (CHECKING, rekeying.REKEYING, retention.RETENTION):
            kinds.register(kind)
        jobs.declare(retention.JOB)
        inbox.open_channel(requests.CHANNEL, requests.accept)
        listening.declare()
        drops.register("duplicates", "Duplicate checks", "dedupe.services.dropping.HANDLER")
