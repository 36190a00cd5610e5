"""A file's rejected records as a workbook."""

from engine.errors import Refused
from intake.models import IntakeFile
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import current_of
from intake.services.fixing.resolutions import UNRESOLVED
from intake.services.reports import problems_of


def workbook_of(file: IntakeFile) -> bytes:
    """The records still to be fixed, as XLSX. Loading the others again could undo newer changes."""
    from intake.rules.fixing.reject_rows import Reject, workbook

    records = file.records.filter(UNRESOLVED).order_by("number")
    if not records.exists():
        raise Refused(f"File {file.pk} has no rejected records that are still to be fixed.")
    rejects = (
        Reject(each.number, each.line, each.incoming, problems_of(each), each.origins) for each in records.iterator()
    )
    return workbook(schema_of(current_of(file.profile)), rejects)
