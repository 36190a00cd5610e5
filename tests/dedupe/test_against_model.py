"""Random checks, reruns, removals and deletions, against a model that compares every pair."""

import random
from itertools import count

import pytest

from engine import system_settings
from tests.dedupe.messages import hits, message, payment

KEYS = ["ACCOUNT", "AMOUNT", "AUX_ONUS"]


def repeats(one, other):
    primary = all(one[name] == other[name] for name in ("ACCOUNT", "AMOUNT"))
    return primary and not (one["AUX_ONUS"] and other["AUX_ONUS"] and one["AUX_ONUS"] != other["AUX_ONUS"])


class Model:
    def __init__(self):
        self.history = []  # [group, item], in order of place.
        self.names = {}  # Of the units in the history, by group.

    def check(self, group, name, items, rerun):
        earlier = [other for other, known in self.names.items() if known == name] if rerun else []
        if len(earlier) > 1:
            return "refused"
        left = items
        for names in ([*KEYS, "PAYMENT_ID"], KEYS):
            left = [item for item in left if not self.keep_place(group, item, earlier, names)]
        self.history += [[group, item] for item in left]
        for other in earlier:
            self.delete(other)
        self.names[group] = name
        found = {
            item["PAYMENT_ID"]: [other["PAYMENT_ID"] for _, other in self.history[:place] if repeats(item, other)][:10]
            for place, (owner, item) in enumerate(self.history)
            if owner == group
        }
        return {name: matches for name, matches in found.items() if matches}

    def keep_place(self, group, item, earlier, names):
        for entry in self.history:
            if entry[0] in earlier and all(entry[1][name] == item[name] for name in names):
                entry[:] = group, item
                return True
        return False

    def remove(self, named):
        if any(len({owner for owner, item in self.history if item["PAYMENT_ID"] == id}) > 1 for id in named):
            return "refused"
        return self.take_out(lambda owner, item: item["PAYMENT_ID"] in named)

    def take_out(self, doomed):
        before, self.history = len(self.history), [entry for entry in self.history if not doomed(*entry)]
        return before - len(self.history)

    def delete(self, group):
        self.names.pop(group, None)
        return self.take_out(lambda owner, item: owner == group)


@pytest.mark.parametrize("seed", range(8))
def test_the_service_agrees_with_the_model(send, seed):
    rng, model, ids, sent, deleted = random.Random(seed), Model(), count(1), {}, set()
    system_settings.change("DedupeBatchSize", str([2, 1000][seed % 2]), "tester")

    def item(id):
        return payment(id, rng.choice("AB"), rng.choice([1, 2]), rng.choice(["", "x", "y"]))

    for step in range(20):
        group, name, luck = f"G{step}", rng.choice("PQRSTU"), rng.random()
        if luck < 0.7 or not sent:
            rerun = rng.random() < 0.5
            items = [rng.choice([old, old, item(old["PAYMENT_ID"])]) for old in sent.get(name, []) if rerun]
            items = rng.sample(items, max(len(items) - 1, 0)) + [item(next(ids)) for _ in range(rng.randint(1, 4))]
            sent[name], cut = items, rng.randrange(len(items))
            for part in filter(None, [items[:cut], items[cut:]]):
                request = send(message(part, group=group, uow=name, rerun=rerun, total=len(items)))
            expected = model.check(group, name, items, rerun)
            assert (hits(request) if request.reply else request.run.status) == expected
            if expected == "refused":
                deleted.add(group)  # Its first part may be waiting, which the model knows nothing of.
        elif luck < 0.85:
            named = {str(rng.randrange(1, step * 2 + 2)) for _ in range(3)}
            request = send(message([{"PAYMENT_ID": id} for id in sorted(named)], "dupRemove", group))
            assert (request.removed if request.reply else request.run.status) == model.remove(named)
        elif (target := f"G{rng.randrange(step)}") not in deleted:
            deleted.add(target)
            assert send(message([], "dupDelUOW", target)).removed == model.delete(target)
