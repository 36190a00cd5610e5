"""A claim file's load as a kind of run. It is all or nothing: a file's rows count only once the run completes."""

from claims.models import ClaimFile, LooseFault
from claims.services.loading.acknowledging import Acknowledge
from claims.services.loading.admitting import Admit
from claims.services.loading.context import NOT_LOADED, company_key, file_of
from claims.services.loading.debatching import Debatch
from engine import bulk
from engine.models import Run
from engine.runs import lifecycle
from engine.runs.kinds import Counts, Done, Kind


class LoadKind(Kind):
    name, label = "claims", "Claim file"
    stages = (Admit(), Debatch(), Acknowledge())

    def guards(self, run: Run) -> list[str]:
        return [company_key(run.company_id)]

    def abandon(self, run: Run) -> Counts:
        file = file_of(run)
        bulk.execute('DELETE FROM "N837" WHERE file_id = %s', file.pk)  # The ORM would fetch every row first.
        file.acknowledgments.all().delete()
        LooseFault.objects.filter(set__group__interchange__file=file).delete()
        file.interchanges.update(taken=False, repeats=None)
        ClaimFile.objects.filter(pk=file.pk).update(charged=0, service_lines=0)
        return {NOT_LOADED: claims} if (claims := sum(run.counts.values())) else {}

    def resume(self, run: Run) -> Done:
        """Queue the file again behind all others, since later files may have been numbered meanwhile."""
        run.key, run.receipt = company_key(run.company_id), lifecycle.next_receipt()
        return Done(back_to=Admit.name)


LOAD = LoadKind()
