"""The Admit stage: takes in a file's new interchanges, and assigns claim and control numbers in order of receipt."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.utils import timezone

from claims.models import Acknowledgment, ClaimFile, FunctionalGroup, Interchange, TransactionSet
from claims.rules.acknowledgments.replies import needs_ta1
from claims.services.loading.context import (
    ACCEPTED,
    PENDING,
    REJECTED,
    claims_in,
    company_key,
    file_of,
    taken_sets,
)
from engine import bulk
from engine.models import Run
from engine.runs import guards
from engine.runs.kinds import Done, Stage, recounted
from engine.runs.leases import Lease


class Admission(NamedTuple):
    file: ClaimFile
    interchanges: list[Interchange]
    hold: str


class Admit(Stage[Admission]):
    name, label = "admit", "Looking for repeats"
    ordered = True

    def compute(self, lease: Lease) -> Admission:
        lease.guard(company_key(lease.run.company_id))
        file, hold = file_of(lease.run), ""
        interchanges = list(file.interchanges.defer("envelope").order_by("pk"))
        known = _received_before(file)
        for interchange in interchanges:
            same_control = known[interchange.sender, interchange.control]
            interchange.repeats = next((other for other in same_control if other.digest == interchange.digest), None)
            if interchange.repeats is None:
                if same_control and not file.released_by:
                    hold = _why_held(interchange, same_control[0])
                interchange.taken = True
                same_control.append(interchange)
        return Admission(file, interchanges, hold)

    def store(self, lease: Lease, result: Admission) -> Done:
        if result.hold:
            # A held file leaves the company's queue, or one sender's mistake would stop everyone's claims.
            Run.objects.filter(pk=lease.run.pk).update(key="")
            return Done(hold=result.hold)
        rows = [(interchange.taken, interchange.repeats_id, interchange.pk) for interchange in result.interchanges]
        bulk.update(Interchange, ["taken", "repeats_id"], rows)
        if not any(interchange.taken for interchange in result.interchanges):
            return Done(recounted(lease.run, {}), complete=True)
        sets = [(found.pk, found.group_id, claims_in(found)) for found in taken_sets(result.file).iterator()]
        _number_claims(result.file, sets)
        _plan_acknowledgments(result.file, Counter(group for _, group, claims in sets if claims))
        return Done(recounted(lease.run, {PENDING: sum(claims for _, _, claims in sets)}))


def came_before(interchange: Interchange, earlier: Interchange) -> str:
    """Say in which file an interchange came before, and what became of its claims there."""
    if earlier.file_id == interchange.file_id:
        return f"{interchange} came earlier in this file"
    counts = earlier.file.run.counts
    outcome = f"{counts.get(ACCEPTED, 0):,} accepted, {counts.get(REJECTED, 0):,} rejected"
    if earlier.file.run.status != Run.Status.COMPLETED:
        outcome = f"{earlier.file.run.status}, with {outcome} so far"
    if earlier.envelope["header"][15] == "T":
        outcome = f"as test data; {outcome}"
    return f"{interchange} came before, in file {earlier.file_id} ({outcome})"


def _why_held(interchange: Interchange, earlier: Interchange) -> str:
    claims = sum(map(claims_in, TransactionSet.objects.filter(group__interchange=interchange).only("claim_ranges")))
    return (
        f"{came_before(interchange, earlier)}, with other content. This one has {claims:,}"
        f" claim{'' if claims == 1 else 's'}. Release this file to load it too, or discard it."
    )


def clashing_files(file: ClaimFile) -> list[int]:
    """The earlier files that used a held file's control numbers for other content."""
    known, found = _received_before(file), set()
    for sender, control, digest in file.interchanges.values_list("sender", "control", "digest"):
        if all(other.digest != digest for other in known[sender, control]):
            found |= {other.file_id for other in known[sender, control]}
    return sorted(found)


def _received_before(file: ClaimFile) -> dict[tuple[str, str], list[Interchange]]:
    ours = file.interchanges.all()
    taken = Interchange.objects.filter(company=file.company_id, taken=True).defer("envelope").order_by("pk")
    known = defaultdict(list)
    for interchange in taken.filter(sender__in=ours.values("sender"), control__in=ours.values("control")):
        known[interchange.sender, interchange.control].append(interchange)
    return known


def _number_claims(file: ClaimFile, sets: list[tuple[int, int, int]]) -> None:
    number = guards.reserve(f"claim numbers of company {file.company_id}", sum(claims for _, _, claims in sets))
    rows = []
    for pk, _, claims in sets:
        rows.append((number, pk))
        number += claims
    bulk.update(TransactionSet, ["first_number"], rows)


def _plan_acknowledgments(file: ClaimFile, sets_with_claims: Counter[int]) -> None:
    """Create a file's acknowledgments, unwritten, and reserve a control number for each of their sets."""
    planned = [
        (Acknowledgment(interchange=interchange, type=Acknowledgment.Type.TA1), 1)
        for interchange in file.interchanges.filter(taken=True).order_by("pk")
        if needs_ta1(interchange.envelope)
    ]
    groups = FunctionalGroup.objects.filter(interchange__file=file, interchange__taken=True).order_by("pk")
    for group, interchange in groups.values_list("pk", "interchange"):
        for kind, sets in [
            (Acknowledgment.Type.IMPLEMENTATION, 1),
            (Acknowledgment.Type.CLAIMS, sets_with_claims[group]),
        ]:
            if sets:
                planned.append((Acknowledgment(interchange_id=interchange, group_id=group, type=kind), sets))
    control, now = guards.reserve(guards.CONTROL_NUMBERS, sum(sets for _, sets in planned)), timezone.now()
    for acknowledgment, sets in planned:
        acknowledgment.file, acknowledgment.control, acknowledgment.made_at = file, control, now
        control += sets
    Acknowledgment.objects.bulk_create([acknowledgment for acknowledgment, _ in planned], batch_size=100)
