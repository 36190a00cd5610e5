"""Files of readings, meter events or service points, as a type of received file."""

from typing import Any

from engine.errors import Refused
from engine.files.file_types import FileType, Print
from engine.files.options import Choice, Companies, Option
from engine.models import Company
from formats.quoting import quoted
from formats.values import Invalid
from revenue.models import ImportFile
from revenue.rules.days import check_zone
from revenue.rules.importing.layouts import HEADINGS
from revenue.services.importing.staging import IMPORTED, MISSING, OUTCOMES, REJECTED
from revenue.services.imports import IMPORT, key_of

ERRORS_SHOWN = 20


class TimeZone(Option):
    def clean(self, value: Any, companies: Companies) -> Any:
        zone = super().clean(value, companies)
        try:
            return zone and check_zone(zone)
        except Invalid as invalid:
            raise Refused(f"The time zone {quoted(zone)} {invalid}") from None


def _column(field: str, heading: str) -> Option:
    label = {"point": "Service point", "kwh": "kWh"}.get(field, field.capitalize())
    return Option(f"{field}_column", f"{label} column", f"By default, {heading}.", metavar="C", in_folders=True)


class MeterFiles(FileType[ImportFile]):
    model, kind, outcomes = ImportFile, IMPORT, OUTCOMES
    label, search_title = "Readings", "Imports"
    help = "Readings, meter events or service points, as CSV, XML, XLS or XLSX. The file may be gzipped."
    command, load_verb = "revenue", "import"
    options = [
        Choice(
            "contents",
            "Contents",
            "By default, what the file's columns show.",
            choices=ImportFile.Contents.choices,
            in_folders=True,
        ),
        TimeZone(
            "timezone",
            "Time zone",
            "Of times without an offset, and of new service points, such as UTC or Europe/London. "
            "By default, each time is in its service point's zone.",
            metavar="ZONE",
            in_folders=True,
        ),
        Choice(
            "date_order",
            "Date order",
            "Needed if every date could be read both ways, as 03/04/2026 can.",
            choices=[("dmy", "Day first"), ("mdy", "Month first")],
            in_folders=True,
        ),
        Choice(
            "decimal_mark",
            "Decimal mark",
            "Needed if every number could be read both ways, as 1,234 can.",
            choices=[("point", "Point"), ("comma", "Comma")],
            in_folders=True,
        ),
        *(_column(field, heading) for field, heading in HEADINGS.items()),
        Option(
            "ignore_columns",
            "Columns to ignore",
            "Headings, with commas between them, of columns that stop the file but that you know change nothing.",
            metavar="C,C",
            longest=1000,
            in_folders=True,
        ),
    ]

    def columns(self, company: Company, options: dict[str, Any]) -> dict[str, Any]:
        return {"company": company, "options": {name: value for name, value in options.items() if value}}

    def guard(self, file: ImportFile, company: Company) -> str:
        return key_of(company.pk)

    def options_of(self, file: ImportFile) -> dict[str, Any]:
        return dict(file.options)

    def notices(self, file: ImportFile) -> list[str]:
        return list(file.notices)

    def details(self, file: ImportFile) -> dict[str, Any]:
        rejections = file.rejections.order_by("line").values_list("line", "column", "message").iterator()
        return {
            "contents": file.contents,
            "rows": sum(file.run.counts.values()),
            "counts": dict.fromkeys([IMPORTED, MISSING, REJECTED], 0) | file.run.counts,
            "errors": ({"line": line, "field": field, "message": message} for line, field, message in rejections),
        }

    def print_outcome(self, file: ImportFile, write: Print, say: Print) -> None:
        for each in file.rejections.order_by("line")[:ERRORS_SHOWN]:
            column = each.column and f', "{each.column}"'
            say(f"{file.name}, line {each.line}{column}: {each.message}")
        if (others := file.run.counts.get(REJECTED, 0) - ERRORS_SHOWN) > 0:
            say(f"And {others:,} more. The import's page in the admin lists them all, and so does --json.")
        rows = self.counts_in_words(file)
        write(self.headline(file) + (rows and f" Rows: {rows}."))


METER_FILES = MeterFiles()
