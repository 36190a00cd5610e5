"""A kind of run of the tests' own: it notes each number once, then adds them up."""

from engine.models import AccessEvent
from engine.runs.kinds import Done, Kind, Stage, Work


def noted(run):
    return sorted(map(int, AccessEvent.objects.filter(actor=run.pk).values_list("subject", flat=True)))


class Note(Stage):
    name = label = "note"

    def batches(self, run):
        return [Work(4, {"numbers": list(range(first, first + 4))}) for first in (0, 4)]

    def compute(self, lease):
        lease.guard("numbers")
        return lease.batch.payload["numbers"][lease.batch.part]

    def store(self, lease, result):
        for number in result:
            AccessEvent.objects.create(company=lease.run.company, actor=lease.run.pk, subject=number)
        return Done({"noted": len(result)})

    def discard(self, batch):
        return {"lost": batch.size}


class Total(Stage):
    name = label = "total"
    ordered = True

    def compute(self, lease):
        return None

    def store(self, lease, result):
        return Done()


class Numbers(Kind):
    name = label = "numbers"
    stages = (Note(), Total())

    def guards(self, run):
        return ["numbers"]

    def abandon(self, run):
        return run.counts

    def resume(self, run):
        return Done()
