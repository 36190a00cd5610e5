"""What became of a claim file and its claims."""

from collections.abc import Iterator
from itertools import chain

from claims.models import N837, ClaimFile, LooseFault
from claims.rules.x12.values import Fault
from claims.services.loading.admitting import came_before
from claims.services.loading.context import claims_in, taken_sets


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
    of_no_row = ((fault, None) for fault in _of_no_claim(file))
    of_rows = ((fault, row) for row in rows.order_by("number").iterator(chunk_size=200) for fault in row.faults)
    return (found for found in chain(of_no_row, of_rows) if found[0]["warning"] == warnings)


def _of_no_claim(file: ClaimFile) -> list[Fault]:
    loose = LooseFault.objects.filter(set__group__interchange__file=file)
    faults: list[Fault] = list(loose.values_list("fault", flat=True))
    groups_with_claims = set()
    for found in taken_sets(file).iterator():
        if claims_in(found):
            groups_with_claims.add(found.group_id)
        else:
            faults += found.envelope["faults"]
    for interchange in file.interchanges.filter(taken=True).prefetch_related("groups"):
        empty = [group for group in interchange.groups.all() if group.pk not in groups_with_claims]
        faults += [fault for group in empty for fault in group.envelope["faults"]]
        if len(empty) == len(interchange.groups.all()):
            faults += interchange.envelope["faults"]
    return sorted(faults, key=lambda fault: fault["position"])
