"""What the stages of a message's run share."""

from django.db.models import QuerySet

from dedupe.models import Item, Request
from engine import bulk
from engine.models import Run
from engine.system_settings import Setting

BATCH_SIZE = Setting(
    "DedupeBatchSize", 5000, 1, 20_000, "Items of a unit of work in one batch.", "Duplicate check batch size"
)


def request_of(run: Run) -> Request:
    [request] = bulk.by_key(Request, run.pk, "run_id")
    bulk.follow(request, "unit")
    return request


def own_items(request: Request) -> QuerySet[Item]:
    return Item.objects.filter(request=request)


def count_own_items(request: Request) -> int:
    return int(bulk.select("SELECT COUNT(*) FROM dedupe_item WHERE request_id = %s", request.pk)[0][0])
