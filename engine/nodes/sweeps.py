"""What every node does every few seconds, so that no death or change of routing strands any work."""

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
        leases.fail(Batch.objects.filter(lease_until__lt=Now()), "Its lease ran out.", crashed=True)
    swept.send(Node)
