"""What a file would do to the members, or did, a page at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from engine.admin.pages import link
from engine.admin.typed import whole_number
from intake.admin.member_coverage import span_in_words, spans_of
from intake.admin.member_data import described
from intake.models import IntakeFile, Member, MemberChange
from intake.rules.loading.entries import DEPENDENTS, LEFT_OUT, REVERSAL, SUBSCRIBERS
from intake.rules.schema import Meaning
from intake.services import records
from intake.services.masking import Mask

PER_PAGE = 25
MOST_UNFOLDED = 3  # A change to more fields is one line, which opens.
# The list is of people's data, so the right to view the file is not enough.
READERS = ("view_intakerecord", "change_intakerecord", "view_member", "release_intakefile", "reverse_intakefile")


class Narrowing(NamedTuple):
    label: str
    steps: Sequence[int]
    condition: Q = Q()


NARROWINGS = {
    "all": Narrowing("All", (SUBSCRIBERS, DEPENDENTS, LEFT_OUT)),
    "ending": Narrowing("Coverage ends", (SUBSCRIBERS, DEPENDENTS, LEFT_OUT), Q(ends_coverage=True)),
    "left_out": Narrowing("Left out", (LEFT_OUT,)),
    "added": Narrowing("Added", (SUBSCRIBERS, DEPENDENTS), Q(before__isnull=True)),
    "changed": Narrowing("Changed", (SUBSCRIBERS, DEPENDENTS), Q(before__isnull=False)),
    "reversal": Narrowing("Undone by the reversal", (REVERSAL,)),
}


def may_see_people(request: HttpRequest) -> bool:
    return any(request.user.has_perm(f"intake.{name}") for name in READERS)


def change_list(request: HttpRequest, file: IntakeFile, mask: Mask, *, previewed: bool) -> dict[str, Any]:
    """One page of a file's changes. The URL names a neighboring change: offsets are slow, and family groups are ids."""
    if not may_see_people(request):
        return {"previewed": previewed, "forbidden": True}
    offered = {name: each for name, each in NARROWINGS.items() if name != "reversal" or file.reversed_at}
    shown = request.GET["show"] if request.GET.get("show") in offered else "all"
    way = "before" if "before" in request.GET else "after"
    edge = file.changes.filter(pk=pk).first() if (pk := whole_number(request.GET.get(way))) else None
    backwards = edge is not None and way == "before"
    changes = file.changes.all() if previewed else file.changes.filter(applied=True)
    found = _beyond(changes, offered[shown], edge, backwards)
    page, goes_on = found[:PER_PAGE], len(found) > PER_PAGE
    has_previous, has_next = (goes_on, True) if backwards else (edge is not None, goes_on)
    if backwards:
        page.reverse()

    def query(show: str = shown, **place: int) -> str:
        return f"?{urlencode({'show': show, **place})}#changes"

    return {
        "previewed": previewed,
        "narrowings": [(each.label, query(name), name == shown) for name, each in offered.items()],
        "rows": _rows(request, page, mask),
        "here": query(shown, **{way: edge.pk} if edge else {}) if request.GET else "",
        "previous": page and has_previous and query(before=page[0].pk),
        "next": page and has_next and query(after=page[-1].pk),
    }


def _beyond(
    changes: QuerySet[MemberChange], narrowing: Narrowing, edge: MemberChange | None, backwards: bool
) -> list[MemberChange]:
    """A page of changes and one more, nearest first. Each step is read on its own, as one range of the index."""
    past, sign = ("lt", "-") if backwards else ("gt", "")
    found: list[MemberChange] = []
    for step in sorted(narrowing.steps, reverse=backwards):
        if edge and (step > edge.step if backwards else step < edge.step):
            continue
        rows = changes.filter(narrowing.condition, step=step).order_by(f"{sign}family_group", f"{sign}pk")
        if edge and step == edge.step:
            later = Q(**{f"family_group__{past}": edge.family_group}) | Q(**{f"pk__{past}": edge.pk})
            rows = rows.filter(later, **{f"family_group__{past}e": edge.family_group})
        found += rows[: PER_PAGE + 1 - len(found)]
    return found


def _rows(request: HttpRequest, page: list[MemberChange], mask: Mask) -> list[dict[str, Any]]:
    causes = records.with_ids({change.record_id for change in page if change.record_id})
    members = Member.objects.only("pk").in_bulk({change.member_id for change in page})  # Previews add no member.

    def row(change: MemberChange) -> dict[str, Any]:
        member, record = members.get(change.member_id), causes.get(change.record_id or 0)
        name = mask.name(change.after) or f"Member {change.member_id}"
        told = described(change, mask)
        return told | {
            "summary": _summary(change, told["differences"], mask),
            "name": link(request, member, name) if member else name,
            "number": mask.id_ending(change.member_number),
            "record": record and link(request, record, f"record {record.number}"),
        }

    return [row(change) for change in page]


def _summary(change: MemberChange, differences: list[dict[str, str]], mask: Mask) -> str:
    """The line that stands for a new member or a long change, or "" for a change that is shown whole."""
    if change.before is None:
        role = mask.meant(Meaning.RELATIONSHIP, change.after)
        born = (year := mask.birth_year(change.after)) and f"born {year}"
        plans = [span_in_words(span, mask) for span in spans_of(change.after, mask)] or ["no coverage"]
        return ", ".join(filter(None, [role, born, *plans]))
    return ", ".join(dict.fromkeys(row["label"] for row in differences)) if len(differences) > MOST_UNFOLDED else ""
