"""The Admit stage: reads a file's envelopes, takes in its new interchanges, and numbers their claims and replies."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter

from django.db.models import Model
from django.utils import timezone

from claims.models import Acknowledgment, ClaimFile, FunctionalGroup, Interchange, TransactionSet
from claims.rules.acknowledgments.replies import needs_ta1
from claims.rules.x12 import values
from claims.rules.x12.splitting.splitter import split
from claims.services.loading.context import ACCEPTED, BATCH_SIZE, PENDING, REJECTED, claims_in, company_key, file_of
from claims.services.loading.debatching import ranges_to_check
from engine import bulk, rows
from engine.errors import refusal
from engine.files.storage import open_stored
from engine.models import Run
from engine.runs import guards
from engine.runs.kinds import Done, Stage, recounted
from engine.runs.leases import Lease
from formats.batching import batched
from formats.errors import FormatError

ROWS_PER_INSERT = 100


class Admit(Stage[list[values.Interchange]]):
    name, label = "admit", "Reading the envelopes"
    ordered = True

    def compute(self, lease: Lease) -> list[values.Interchange]:
        bulk.follow(file := file_of(lease.run), "stored")
        try:
            return split(open_stored(file.stored), BATCH_SIZE.get(), lease.renew)
        except FormatError as error:
            raise refusal(file.name, error) from None

    def store(self, lease: Lease, result: list[values.Interchange]) -> Done:
        guards.take([company_key(lease.run.company_id)])
        file = file_of(lease.run)
        if bulk.select("SELECT 1 FROM claims_interchange WHERE file_id = %s LIMIT 1", file.pk):
            file.interchanges.all().delete()  # A file that is retried or released is read afresh.
        interchanges = [_interchange(file, envelope) for envelope, _ in result]
        repeats, hold = _look_for_repeats(file, interchanges, result)
        for place, interchange in enumerate(interchanges):
            interchange.taken = not hold and place not in repeats
        groups, sets = _store_envelopes(interchanges, result)
        if hold:
            # A held file leaves the company's queue, or one sender's mistake would stop everyone's claims.
            Run.objects.filter(pk=lease.run.pk).update(key="")
            return Done(hold=hold)
        if repeats:
            bulk.update(Interchange, ["repeats_id"], [(repeats[at].pk, interchanges[at].pk) for at in repeats])
        if len(repeats) == len(interchanges):
            return Done(recounted(lease.run, {}), complete=True)
        _plan_acknowledgments(file, interchanges, groups, sets)
        claims = sum(claims_in(found.claim_ranges) for found in sets)
        return Done(recounted(lease.run, {PENDING: claims}), next_batches=ranges_to_check(sets))


def _interchange(file: ClaimFile, envelope: values.InterchangeEnvelope) -> Interchange:
    isa = envelope["header"]
    names = {"sender": f"{isa[5]} {isa[6]}", "control": isa[13], "digest": envelope["digest"]}
    return Interchange(file=file, company_id=file.company_id, envelope=envelope, **names)


def _look_for_repeats(
    file: ClaimFile, interchanges: Sequence[Interchange], contents: Sequence[values.Interchange]
) -> tuple[dict[int, Interchange], str]:
    """The earlier interchange that each of the file's repeats, by its place, and why the file is held, if it is."""
    known, repeats, hold = _received_before(file, interchanges), {}, ""
    for place, interchange in enumerate(interchanges):
        same_control = known[interchange.sender, interchange.control]
        if same := next((other for other in same_control if other.digest == interchange.digest), None):
            repeats[place] = same
            continue
        if same_control and not file.released_by:
            hold = _why_held(interchange, contents[place], same_control[0])
        same_control.append(interchange)
    return repeats, hold


def _store_envelopes(
    interchanges: Sequence[Interchange], contents: Sequence[values.Interchange]
) -> tuple[list[FunctionalGroup], list[TransactionSet]]:
    """Store a file's interchanges, groups and sets, and give the groups and sets of those that are taken."""
    _add(interchanges)
    groups = [
        (FunctionalGroup(interchange=interchange, envelope=envelope), its_sets)
        for interchange, content in zip(interchanges, contents, strict=True)
        for envelope, its_sets in content.groups
    ]
    _add([group for group, _ in groups])
    sets = [TransactionSet(group=group, **found._asdict()) for group, its_sets in groups for found in its_sets]
    if taken := [found for found in sets if found.group.interchange.taken]:
        _number_claims(interchanges[0].company_id, taken)
    _add(sets)
    return [group for group, _ in groups if group.interchange.taken], taken


def _add(objects: Sequence[Model]) -> None:
    for some in batched(objects, ROWS_PER_INSERT):
        rows.add(*some)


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


def _why_held(interchange: Interchange, content: values.Interchange, earlier: Interchange) -> str:
    claims = sum(claims_in(found.claim_ranges) for group in content.groups for found in group.sets)
    return (
        f"{came_before(interchange, earlier)}, with other content. This one has {claims:,}"
        f" claim{'' if claims == 1 else 's'}. Release this file to load it too, or discard it."
    )


def clashing_files(file: ClaimFile) -> list[int]:
    """The earlier files that used a held file's control numbers for other content."""
    interchanges = list(file.interchanges.defer("envelope"))
    known, found = _received_before(file, interchanges), set()
    for interchange in interchanges:
        same_control = known[interchange.sender, interchange.control]
        if all(other.digest != interchange.digest for other in same_control):
            found |= {other.file_id for other in same_control}
    return sorted(found)


def _received_before(file: ClaimFile, ours: Sequence[Interchange]) -> dict[tuple[str, str], list[Interchange]]:
    """The company's loaded interchanges that may have the sender and control number of one of `ours`, by those two."""
    in_list, senders = bulk.one_of({each.sender for each in ours})
    _, controls = bulk.one_of({each.control for each in ours})
    alike = f"WHERE company_id = %s AND taken AND sender {in_list} AND control {in_list}"
    known = defaultdict(list)
    for interchange in sorted(
        bulk.objects(Interchange, alike, file.company_id, senders, controls), key=attrgetter("pk")
    ):
        known[interchange.sender, interchange.control].append(interchange)
    return known


def _number_claims(company_id: int, sets: Sequence[TransactionSet]) -> None:
    counts = [claims_in(found.claim_ranges) for found in sets]
    number = guards.reserve(f"claim numbers of company {company_id}", sum(counts))
    for found, claims in zip(sets, counts, strict=True):
        found.first_number = number
        number += claims


def _plan_acknowledgments(
    file: ClaimFile,
    interchanges: Sequence[Interchange],
    groups: Sequence[FunctionalGroup],
    sets: Sequence[TransactionSet],
) -> None:
    """Create a file's acknowledgments, unwritten, and reserve a control number for each of their sets."""
    planned = [
        (Acknowledgment(interchange=interchange, type=Acknowledgment.Type.TA1), 1)
        for interchange in interchanges
        if interchange.taken and needs_ta1(interchange.envelope)
    ]
    sets_with_claims = Counter(found.group_id for found in sets if claims_in(found.claim_ranges))
    for group in groups:
        for kind, count in [
            (Acknowledgment.Type.IMPLEMENTATION, 1),
            (Acknowledgment.Type.CLAIMS, sets_with_claims[group.pk]),
        ]:
            if count:
                planned.append((Acknowledgment(interchange=group.interchange, group=group, type=kind), count))
    control, now = guards.reserve(guards.CONTROL_NUMBERS, sum(count for _, count in planned)), timezone.now()
    for acknowledgment, count in planned:
        acknowledgment.file, acknowledgment.control, acknowledgment.made_at = file, control, now
        control += count
    _add([acknowledgment for acknowledgment, _ in planned])
