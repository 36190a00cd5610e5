"""How the pages name the place of a record's problem: in the sender's words, never by a field's path."""

from intake.models import IntakeFile
from intake.rules.readers.records import Problem
from intake.services.masking import Mask


def line_label(file: IntakeFile) -> str:
    return "Row" if file.format == IntakeFile.Format.TABLE else "Line"


def labelled(problem: Problem, file: IntakeFile, mask: Mask) -> Problem:
    """The problem masked, with its field as the spreadsheet's own heading, or else as the field's display name."""
    path = problem.field
    displays = (schema.fields[path].display for schema in mask.schemas if path in schema.fields)
    label = file.headings.get(path) or next(displays, path.rpartition("/")[2])
    return mask.problem(problem)._replace(field=label)
