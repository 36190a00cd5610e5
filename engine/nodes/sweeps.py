"""What every node does every few seconds, so that no death or change of routing strands any work."""

from django.db import transaction
from django.db.models.functions import Now
from django.dispatch import Signal

from engine import bulk
from engine.models import Batch, Node
from engine.nodes import heartbeats
from engine.runs import leases

node_started = Signal()  # Sent before a node's first sweep.
swept = Signal()  # Sent after every sweep.


def sweep() -> None:
    heartbeats.mark_dead()
    if bulk.select("SELECT 1 FROM engine_batch WHERE status = 'leased' LIMIT 1"):
        gone = Node.objects.filter(status__in=heartbeats.GONE)
        leases.give_back(Batch.objects.filter(node__in=gone))
        _fail_expired()
    swept.send(Node)


def _fail_expired() -> None:
    """A batch whose row is locked is being stored. It keeps its lease, and waiting for it would hold up the node."""
    expired = Batch.objects.filter(status=Batch.Status.LEASED, lease_until__lt=Now())
    if expired.exists():
        with transaction.atomic():
            unlocked = list(expired.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True))
        leases.fail(expired.filter(pk__in=unlocked), "Its lease ran out.", crashed=True)
