"""Work out from the history which profile added each member and loaded each span, and mark the holds met so far."""

from datetime import date
from itertools import groupby
from typing import Any

from django.db import migrations
from django.db.models import Count, OuterRef, Subquery

from intake.rules.definitions import read_schema
from intake.rules.schema import Meaning


def _names(schema_xml: str) -> tuple[str, str, str] | None:
    """Those of the coverage entity, and of its plan and start."""
    schema = read_schema(schema_xml, date.today())
    if schema.coverage is None:
        return None
    return (
        schema.coverage.name,
        schema.by_meaning[Meaning.PLAN_CODE].name,
        schema.by_meaning[Meaning.COVERAGE_START].name,
    )


def _keys(data: Any, names: tuple[str, str, str]) -> set[str]:
    rows = (data or {}).get(names[0])
    return {f"{row.get(names[1], '')} {row.get(names[2], '')}" for row in rows} if isinstance(rows, list) else set()


def fill_in(apps: Any, editor: Any) -> None:
    Member, MemberChange, IntakeFile = (
        apps.get_model("intake", name) for name in ("Member", "MemberChange", "IntakeFile")
    )
    applied = MemberChange.objects.filter(applied=True)
    Member.objects.update(added_by=Subquery(applied.filter(member=OuterRef("pk"), version=1).values("file__profile")))
    shared = applied.values("member").annotate(profiles=Count("file__profile", distinct=True)).filter(profiles__gt=1)
    history = applied.filter(member__in=shared.values("member")).select_related("file__profile_version")
    for member, group in groupby(history.order_by("member", "version").iterator(), lambda change: change.member_id):
        changes, notes = list(group), dict[str, Any]()
        for change in changes:
            if names := _names(change.file.profile_version.schema_xml):
                for key in _keys(change.after, names) - _keys(change.before, names):
                    notes.pop(key, None)
                    if change.file.profile_id != changes[0].file.profile_id:
                        notes[key] = {"profile": change.file.profile_id}
            if notes:
                MemberChange.objects.filter(pk=change.pk).update(notes=notes)
        if notes:
            Member.objects.filter(pk=member).update(notes=notes)
    repeats = IntakeFile.objects.filter(repeats__isnull=False)
    repeats.filter(run__status="held").update(holds={"repeat": 1})
    repeats.exclude(released_by="").update(waived={"repeat": 1})


class Migration(migrations.Migration):
    dependencies = [("intake", "0003_full_files_and_undo")]
    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
