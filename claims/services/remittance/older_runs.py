"""Finishes a remittance run that was open when its database was upgraded from a version without payment runs."""

from contextlib import suppress

from claims.services.reference.reading import complete_payer
from claims.services.remittance import payment_runs
from claims.services.remittance.issuing import RIGHT
from engine.runs.kinds import Done, Kind, Stage
from engine.runs.leases import Lease


class HandOver(Stage[None]):
    name, label = "remit", "Starting a payment run for the rest"
    ordered = True

    def compute(self, lease: Lease) -> None:
        complete_payer(lease.run.company)

    def store(self, lease: Lease, result: None) -> Done:
        with suppress(payment_runs.Busy):
            decision_ids = range(lease.batch.payload["last"] + 1)
            payment_runs.prepare_and_approve(lease.run.company, lease.run.started_by, only=decision_ids)
        return Done()


class OlderRemittanceKind(Kind):
    """Whoever started such a run has approved its decisions."""

    name, label = "older remittance", "Remittance of a company's claims"
    stages = (HandOver(),)
    rights = (RIGHT,)


OLDER_REMITTANCE = OlderRemittanceKind()
