"""What became of a claim file and its claims."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter

import orjson

from claims.models import N837, ClaimFile
from claims.rules.x12.values import Fault
from claims.services.loading.admitting import came_before
from claims.services.loading.context import TakenSet, taken_sets
from engine import bulk

LooseFaults = dict[int, list[Fault]]  # By the id of their set, in order.

_LOOSE = """SELECT l.id, l.set_id, l.fault FROM claims_loosefault l JOIN claims_transactionset s ON s.id = l.set_id
    JOIN claims_functionalgroup g ON g.id = s.group_id JOIN claims_interchange i ON i.id = g.interchange_id
    WHERE i.file_id = %s"""
_ENVELOPES = """SELECT i.id, i.envelope, g.id, g.envelope FROM claims_interchange i
    LEFT JOIN claims_functionalgroup g ON g.interchange_id = i.id WHERE i.file_id = %s AND i.taken"""


def notices(file: ClaimFile) -> list[str]:
    repeats = file.interchanges.filter(repeats__isnull=False).select_related("repeats__file__run").order_by("pk")
    return [
        f"{came_before(interchange, interchange.repeats)}, and was not loaded again."
        for interchange in repeats
        if interchange.repeats
    ]


def faults_in(file: ClaimFile, warnings: bool = False) -> Iterator[tuple[Fault, N837 | None]]:
    """The file's errors or its warnings: those that belong to no claim, then each claim's."""
    rows = N837.objects.filter(file=file, faults__isnull=False).only("number", "patient_control", "faults")
    of_no_row = ((fault, None) for fault in of_no_claim(file.pk, taken_sets(file.pk), loose_faults(file.pk)))
    of_rows = ((fault, row) for row in rows.order_by("number").iterator(chunk_size=200) for fault in row.faults)
    return (found for found in chain(of_no_row, of_rows) if found[0]["warning"] == warnings)


def loose_faults(file_id: int) -> LooseFaults:
    by_set = defaultdict(list)
    for _, set_id, fault in sorted(bulk.select(_LOOSE, file_id)):
        by_set[set_id].append(orjson.loads(fault))
    return {set_id: sorted(faults, key=itemgetter("position")) for set_id, faults in by_set.items()}


def of_no_claim(file_id: int, sets: Sequence[TakenSet], loose: LooseFaults) -> list[Fault]:
    """The faults that no N837 row has: the loose ones, and those of envelopes with no claim inside."""
    faults = list(chain.from_iterable(loose.values()))
    faults += [fault for found in sets if not found.numbers for fault in found.envelope["faults"]]
    envelopes, groups_with_claims = bulk.select(_ENVELOPES, file_id), {each.group_id for each in sets if each.numbers}
    with_claims = {pk for pk, _, group_id, _ in envelopes if group_id in groups_with_claims}
    empty = [group for _, _, group_id, group in envelopes if group and group_id not in groups_with_claims]
    empty += {pk: interchange for pk, interchange, _, _ in envelopes if pk not in with_claims}.values()
    faults += [fault for envelope in empty for fault in orjson.loads(envelope)["faults"]]
    return sorted(faults, key=itemgetter("position"))
