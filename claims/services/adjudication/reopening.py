"""Makes claims that were adjudicated before ready to be adjudicated again."""

from collections.abc import Callable, Collection, Sequence

from claims.models import Claim
from claims.rules.adjudication.pends import no_ruling
from claims.rules.adjudication.records import ClaimRecord
from claims.services.adjudication import matching
from claims.services.adjudication.batch import AdjudicationBatch
from intake.models import Member


def give_member(record: ClaimRecord, member_id: int | None) -> None:
    if member_id != record.member_id:
        record.member_id, record.ruling = member_id, no_ruling()


def reopen(
    company_id: int, records: Sequence[ClaimRecord], guard: Callable[[Collection[str]], object]
) -> AdjudicationBatch:
    """A batch for these claims. The patient of a claim that has no active member is looked for afresh."""
    members = Member.objects.filter(pk__in={record.member_id or 0 for record in records}, active=True)
    active = set(members.values_list("pk", flat=True))
    if lost := {record.row_id: record for record in records if record.member_id not in active}:
        rows = Claim.objects.filter(pk__in=lost).values_list(*matching.Patient.__struct_fields__)
        patients = [matching.Patient(*row) for row in rows]
        for patient, match in zip(patients, matching.find_members(company_id, patients), strict=True):
            record = lost[patient.row_id]
            give_member(record, match.member_id)
            record.pend_reason, record.pend_detail = match.pend_reason, match.pend_detail
    batch = AdjudicationBatch(company_id, records, guard)  # Guards the claims' earlier families too.
    for record in records:
        record.household = batch.people[record.member_id].household if record.member_id else None
    return batch
