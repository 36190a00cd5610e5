"""What the stages of a message's run share."""

from django.db.models import QuerySet

from dedupe.models import Item, Request
from engine.models import Run
from engine.system_settings import Setting

BATCH_SIZE = Setting("DedupeBatchSize", 5000, 1, 20_000, "Items of a unit of work in one batch.")


def request_of(run: Run) -> Request:
    return Request.objects.select_related("message__stored", "unit").get(run=run)


def own_items(request: Request) -> QuerySet[Item]:
    return Item.objects.filter(request=request)
