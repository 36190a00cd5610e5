from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse

from engine.admin.access.scoping import choices_for
from engine.admin.files.file_filters import ByFile, ByOneFile
from engine.admin.pages import badge, link
from engine.files.registry import status_of
from intake.admin.dynamic_fields import DynamicFieldsForm
from intake.admin.fixing import FixingPages, ToFixFilter, to_fix_url
from intake.admin.member_data import described, maintenance_sections, sections
from intake.admin.problem_labels import labelled, line_label
from intake.admin.record_list import RecordList
from intake.models import IntakeFile, IntakeRecord, Member, MemberChange
from intake.rules.loading.entries import DEPENDENTS, SUBSCRIBERS
from intake.services import dynamic_fields, records
from intake.services.fixing import corrections
from intake.services.masking import Mask, mask_of, masks_of
from intake.services.reports import problems_of

UNFINISHED = "The file has not finished, so an outcome is only a preview and may still change."
CAVEATS = {
    "checked": "The file is a dry run, so an outcome is only a preview. No member has changed.",
    "held": "The file is held, so an outcome is only a preview. No member has changed.",
    "running": UNFINISHED,
    "waiting": UNFINISHED,
    "stalled": UNFINISHED,
    "refused": "The file was refused. No member has changed.",
    "cancelled": "The file was cancelled. Only what had been applied by then stands.",
    "reversed": "The file was reversed. What it changed has been put back.",
}


class AnyFileFilter(ByFile):
    """The records to be fixed have an index of their own, so they can be listed across files."""

    def files(self, request: HttpRequest) -> QuerySet[IntakeFile]:
        return choices_for(request, IntakeFile)


class FileFilter(AnyFileFilter, ByOneFile):
    """Other records are listed one file at a time."""


@admin.register(IntakeRecord)
class RecordAdmin(FixingPages):
    company_path = "file__profile__group__company"
    change_list_template = "admin/intake/intakerecord/list.html"
    list_display = ["record", "place", "result", "name", "member_id", "problem", "dealt_with"]
    list_filter = ["outcome", ToFixFilter, FileFilter]
    ordering = ["file_id", "number"]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return RecordList

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> IntakeRecord | None:
        if not (object_id.isascii() and object_id.isdecimal() and len(object_id) < 19):
            return None
        record = records.with_ids([int(object_id)]).get(int(object_id))
        return record if self.reaches(request, record) else None

    def prepare_rows(self, request: HttpRequest, rows: list[IntakeRecord]) -> None:
        prefetch_related_objects(rows, "file__profile")
        masks = masks_of(record.file.profile.group_id for record in rows)
        for record in rows:
            vars(record).update(mask=masks[record.file.profile.group_id], file_link=link(request, record.file))
        if rows and not _spans_files(request):
            vars(rows[0]).update(heads_file=True, caveat=_caveat(rows[0].file))

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        filters = super().get_list_filter(request)
        return [AnyFileFilter if each is FileFilter and "to_fix" in request.GET else each for each in filters]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        first, *rest, last = self.list_display
        where = ["in_file"] if _spans_files(request) else []
        return [first, *where, *rest, *([] if request.GET.get("to_fix") == "yes" else [last])]

    @admin.display(description="row or line", ordering="line")
    def place(self, record: IntakeRecord) -> int:
        return record.line

    @admin.display(description="file")
    def in_file(self, record: Any) -> Any:
        return record.file_link

    def dealt_with(self, record: IntakeRecord) -> str:
        return record.how_resolved

    def record(self, record: IntakeRecord) -> str:
        return str(record)

    @admin.display(description="outcome")
    def result(self, record: IntakeRecord) -> str:
        return badge(record.outcome)

    def name(self, record: Any) -> str:
        return str(record.mask.name(record.incoming["values"]))

    def member_id(self, record: Any) -> str:
        return str(record.mask.id_ending(record.member_number))

    def problem(self, record: Any) -> str:
        problems = sorted(problems_of(record), key=lambda problem: problem.warning)
        if not problems:
            return ""
        first = labelled(problems[0], record.file, record.mask)
        text = ": ".join(filter(None, [first.field, first.message]))
        return f"{text} (And {len(problems) - 1} more.)" if problems[1:] else text

    def page(self, request: HttpRequest, record: IntakeRecord, /, revealed: bool = False) -> HttpResponse:
        mask = mask_of(record.file.profile.group_id, revealed)
        found = dynamic_fields.of_record(record, mask)
        fields = DynamicFieldsForm(request, found, self.has_change_permission(request, record), revealed)
        if fields.is_valid():
            return fields.save(request, record)
        said = sections(record.incoming["values"], mask)
        if "maintenance" in record.incoming:
            said += maintenance_sections(record.incoming["maintenance"], mask)
        return self.render(
            request,
            record,
            revealed,
            has_secrets=bool(mask.sensitive) or any(each.sensitive for each in found),
            badge=badge(record.outcome),
            caveat=_caveat(record.file),
            to_fix_url=to_fix_url(request),
            obstacle=corrections.obstacle(record),
            problems=[labelled(problem, record.file, mask) for problem in problems_of(record)],
            line_label=line_label(record.file),
            facts=_facts(request, record, mask),
            fields=fields,
            sections=said,
            changes=_changes(record, mask),
        )


def _spans_files(request: HttpRequest) -> bool:
    return "to_fix" in request.GET and "file" not in request.GET


def _caveat(file: IntakeFile) -> str:
    return CAVEATS.get(status_of(file), "")


def _facts(request: HttpRequest, record: IntakeRecord, mask: Mask) -> dict[str, object]:
    member = Member.objects.filter(pk=record.member_id).first() if record.member_id else None
    return {
        "File": link(request, record.file),
        line_label(record.file): record.line,
        "Member": member and link(request, member),
        "Member id": mask.id(record.member_number),
        "Family number": mask.id(record.family_number),
    }


def _changes(record: IntakeRecord, mask: Mask) -> list[dict[str, Any]]:
    # The index is on file, step and family group.
    changes = MemberChange.objects.filter(
        file=record.file_id, step__in=(SUBSCRIBERS, DEPENDENTS), family_group=record.family_group, record=record
    )
    return [
        described(change, mask) | {"name": mask.name(change.after) or f"Member {change.member_id}"}
        for change in sorted(changes, key=lambda change: change.pk)
    ]
