"""Logs each run's start and end at LOG_LEVEL=INFO. Titles and messages are left out, as they could name a person."""

import logging
from functools import partial

from django.db import transaction

from engine.failures import logging_as
from engine.models import Batch, Run

logger = logging.getLogger(__name__)


def taken(batch: Batch) -> None:
    if logger.isEnabledFor(logging.INFO):
        is_first = not Batch.objects.filter(run=batch.run_id, pk__lt=batch.pk).exists()
        if is_first and not (batch.failures or batch.crashes):
            logger.info("The run has started: %s.", batch.run.kind)


def saved(run: Run) -> None:
    if run.status != Run.Status.RUNNING and logger.isEnabledFor(logging.INFO):
        transaction.on_commit(partial(_tell_end, run.pk, run.status, dict(run.counts)))


def _tell_end(run_id: int, status: str, counts: dict[str, int]) -> None:
    with logging_as(run_id):
        logger.info("The run is %s.%s", status, "".join(f" {name}={count}" for name, count in counts.items()))
