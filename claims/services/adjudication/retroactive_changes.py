"""Marks the decided claims whose coverage an enrollment file changed retroactively, until a file changes it back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import F
from django.dispatch import receiver

from claims.models import Claim, Decision, ServiceLine
from claims.rules.adjudication.decisions import NO_BENEFIT, LineDecision
from claims.rules.adjudication.membership import in_force
from engine import bulk
from engine.errors import Refused
from formats.batching import batched
from intake.models import IntakeFile
from intake.services import covered
from intake.signals import file_finished

Coverage = Sequence[Sequence[str]]
MEMBERS_AT_ONCE = 500
# An examiner may have decided the claim again since it was read.
MARK = "UPDATE claims_claim SET reached_by_id = %s WHERE row_id = %s AND sequence = %s"


@receiver(file_finished)
def mark_claims(file: IntakeFile, **_: Any) -> None:
    if not Claim.objects.filter(company=file.run.company_id).exists():
        return
    changed = file.changes.filter(applied=True, version__gt=1).values_list("member", flat=True).iterator()
    for members in batched(changed, MEMBERS_AT_ONCE):
        bulk.execute_many(MARK, [(file.pk if differs else None, *turn) for *turn, differs in sorted(_to_mark(members))])


def _to_mark(members: list[int]) -> Iterator[tuple[int, int, bool]]:
    """The id and sequence of each claim that gains or loses its mark, and whether its coverage now differs.

    A claim that stays marked keeps the file that changed its coverage first.
    """
    claims = Claim.objects.filter(member__in=members, status__in=[Claim.Status.PAID, Claim.Status.DENIED])
    claims = claims.filter(unpayable="")
    decisions = Decision.objects.filter(claim__in=claims, sequence=F("claim__sequence"))
    current = list(
        decisions.values_list("claim", "sequence", "member", "coverage", "lines", "claim__coverage_changed_by")
    )
    if not current:
        return
    now = {pk: person.coverage for pk, person in covered.people({row[2] for row in current}).items()}
    days = defaultdict(list)
    for claim, day in ServiceLine.objects.filter(claim__in=claims, date__isnull=False).values_list("claim", "date"):
        days[claim].append(str(day))
    for claim, sequence, member, coverage, lines, marked_by in current:
        differs = _change_matters(coverage, now[member], days[claim], lines)
        if differs != bool(marked_by):
            yield claim, sequence, differs


def _change_matters(before: Coverage, after: Coverage, days: Iterable[str], lines: Iterable[LineDecision]) -> bool:
    if any(_plans(before, day) != _plans(after, day) for day in days):
        return True
    return bool(_plans(after) - _plans(before)) and any(NO_BENEFIT in line["adjustments"] for line in lines)


def _plans(coverage: Coverage, day: str = "") -> set[str]:
    return {span[0].casefold() for span in coverage if not day or in_force(span, day)}


def dismiss(claim: Claim, *, seen: int) -> None:
    """Remove a claim's mark, and let its decision stand despite the change of coverage."""
    if not Claim.objects.filter(pk=claim.pk, sequence=seen, coverage_changed_by__isnull=False).update(
        coverage_changed_by=None
    ):
        raise Refused(f"{claim} has been dealt with by someone else meanwhile. Look at it again.")
    claim.coverage_changed_by = None
