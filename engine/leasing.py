"""Leases, which give one process at a time the right to work on some rows, and lapse if that process dies.

Batches, replies, schedules, alert mail and listeners' turns are all leased this way. Each model has a `token`,
which names the holder, and a `lease_until`, which is set and compared by the database's clock.
"""

import time
import uuid
from datetime import timedelta
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from django.db.models.functions import Now

Row = TypeVar("Row", bound=Model)


def free(rows: QuerySet[Row]) -> QuerySet[Row]:
    """The rows that have no lease, or whose lease has run out."""
    return rows.exclude(lease_until__gt=Now())


def end(rows: QuerySet[Row], *, retry_in: float = 0, **values: Any) -> bool:
    """End the rows' leases and store `values`, in one step. Nobody can take the rows for `retry_in` seconds."""
    until = Now() + timedelta(seconds=retry_in) if retry_in else None
    return bool(rows.update(token="", lease_until=until, **values))


class RowLease(Generic[Row]):
    """One holder's lease on some of `rows`, or of those among them that meet the `conditions`.

    The holder writes only through `held`, which is empty once the lease is lost, so a late holder changes nothing.
    """

    def __init__(self, rows: QuerySet[Row], seconds: float, **conditions: Any) -> None:
        self.seconds, self.renewed, self.token = seconds, time.monotonic(), uuid.uuid4().hex
        self._rows, self._conditions = rows, conditions

    @property
    def held(self) -> QuerySet[Row]:
        return self._rows.filter(token=self.token, **self._conditions)

    def take(self, available: QuerySet[Row], **values: Any) -> bool:
        """Lease the `available` rows, if there are any. It is one conditional UPDATE, so only one rival gets a row."""
        return self._extend(available, token=self.token, **values)

    def renew(self) -> bool:
        """Extend the lease, and say whether it is still held. Call it often: it writes only four times per lease."""
        return time.monotonic() - self.renewed < self.seconds / 4 or self._extend(self.held)

    def _extend(self, rows: QuerySet[Row], **values: Any) -> bool:
        if extended := rows.update(lease_until=Now() + timedelta(seconds=self.seconds), **values):
            self.renewed = time.monotonic()
        return bool(extended)
