"""The run that gives a namespace's history new keys. The old keys stay in force until the run's last transaction."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet

from dedupe.models import Item, ItemKey, Namespace, NamespaceVersion, Unit
from dedupe.rules.namespaces import read_namespace
from dedupe.services import history
from dedupe.services.checking.context import BATCH_SIZE
from engine import bulk
from engine.errors import Refused
from engine.models import Run
from engine.runs import lifecycle
from engine.runs.kinds import Counts, Done, Kind, Stage, Work, in_batches, recounted
from engine.runs.leases import Lease


def _version_of(run: Run) -> NamespaceVersion:
    return NamespaceVersion.objects.get(rekeying=run)


def _items(version: NamespaceVersion, *statuses: Unit.Status) -> QuerySet[Item]:
    return Item.objects.filter(unit__namespace=version.namespace_id, unit__status__in=statuses, removed=False)


def _new_keys(version: NamespaceVersion, items: QuerySet[Item]) -> list[bulk.Row]:
    rules = read_namespace(version.xml)
    return [(*rules.rekey(values, version.generation), pk) for pk, values in items.values_list("pk", "values")]


class Count(Stage[int]):
    name, label = "count", "Counting items"
    ordered = True

    def compute(self, lease: Lease) -> int:
        return _items(_version_of(lease.run), *Unit.IN_HISTORY).count()

    def store(self, lease: Lease, result: int) -> Done:
        return Done(recounted(lease.run, {"pending": result}))


class Rekey(Stage[list[bulk.Row]]):
    name, label = "rekey", "Working out new keys"

    def batches(self, run: Run) -> Iterator[Work]:
        version = _version_of(run)
        history.reserve_places(version.namespace_id, 0)  # So that no item with a lower id is still to be committed.
        ids = _items(version, *Unit.IN_HISTORY).order_by("pk").values_list("pk", flat=True).iterator()
        return in_batches("ids", ids, BATCH_SIZE.get())

    def compute(self, lease: Lease) -> list[bulk.Row]:
        return _new_keys(
            _version_of(lease.run), Item.objects.filter(pk__in=lease.batch.payload["ids"][lease.batch.part])
        )

    def store(self, lease: Lease, result: list[bulk.Row]) -> Done:
        bulk.update(Item, ["key", "removal_key"], result)
        return Done({"pending": -len(result), "rekeyed": len(result)})


class Switch(Stage[None]):
    name, label = "switch", "Putting the new keys in force"

    def store(self, lease: Lease, result: None) -> Done:
        version = _version_of(lease.run)
        history.reserve_places(version.namespace_id, 0)
        payloads = lease.run.batches.filter(stage=Rekey.name).values_list("payload", flat=True).iterator(chunk_size=10)
        last_id = max((payload["ids"][-1] for payload in payloads), default=0)
        # Parts that wait keep their old keys until now, in case the run is cancelled. Other apps may have added items.
        missed = Q(unit__status=Unit.Status.RECEIVING) | Q(pk__gt=last_id)
        late = _new_keys(version, _items(version, Unit.Status.RECEIVING, *Unit.IN_HISTORY).filter(missed))
        bulk.update(Item, ["key", "removal_key"], late)
        ItemKey.objects.filter(generation=history.in_force(version.namespace_id)[1]).delete()
        units = version.namespace.units.filter(status__in=Unit.IN_HISTORY)
        history.add_keys(units.only("business_day", "received_at").iterator(), version.generation)
        Namespace.objects.filter(pk=version.namespace_id).update(current=version)
        return Done(recounted(lease.run, {"rekeyed": lease.run.counts.get("rekeyed", 0) + len(late)}))


class RekeyingKind(Kind):
    name, label = "rekeying", "Re-keying of a namespace"
    stages = (Count(), Rekey(), Switch())

    def abandon(self, run: Run) -> Counts:
        return {"left_as_it_was": items} if (items := sum(run.counts.values())) else {}

    def resume(self, run: Run) -> Done:
        version = _version_of(run)
        if version.namespace.versions.filter(number__gt=version.number).exists():
            raise Refused("The namespace has been changed again since.")
        run.receipt = lifecycle.next_receipt()
        return Done(back_to=Count.name)


REKEYING = RekeyingKind()
