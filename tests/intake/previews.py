"""Files read and worked out by the rules alone, one after another, with no database."""

from itertools import count

from intake.rules.definitions import read_schema
from intake.rules.loading.entries import Entry, identity
from intake.rules.loading.previewing import Previewer
from intake.rules.members.families import Families
from intake.rules.members.spans import FileFacts
from tests.builders import tax_id, x12_file, xml_file
from tests.formats.reading import SCHEMA_XML, TODAY, records_of

SCHEMA = read_schema(SCHEMA_XML, TODAY)


def hd(action, plan, start="", end=""):
    """An HD loop. Dates are those of 2026, as month and day."""
    dates = [f"DTP*{code}*D8*2026{day}" for code, day in (("348", start), ("349", end)) if day]
    return [f"HD*{action}**{plan}", *dates]


def until(day, qualifier="357"):
    return f"DTP*{qualifier}*D8*2026{day}"


def span(plan, start="0101", end=None):
    """For `subscriber` and `dependent`."""
    return (plan, *(day and f"2026-{day[:2]}-{day[2:]}" for day in (start, end) if day is not None))


class Group:
    def __init__(self):
        self.families, self._ids = Families(), count(1)

    def load(self, *records, full=False, **facts):
        """Takes INS loops or XML records, and gives each one's error, or else its outcome."""
        entries = []
        data = x12_file(*records) if isinstance(records[0], list) else xml_file(*records)
        for number, record in enumerate(records_of(data, schema=SCHEMA), 1):
            who = identity(SCHEMA, record)
            entries.append(Entry(record.incoming, record.problems, next(self._ids), number, record.line, "", *who))
        previewer = Previewer(SCHEMA, self.families, False, FileFacts(1, "2026-09-01", full=full, **facts))
        previewer.preview(entries)
        self.doubts = dict(previewer.doubts)
        return [
            next((each.message for each in entry.read_problems + entry.problems if not each.warning), entry.outcome)
            for entry in entries
        ]

    def __getitem__(self, number):
        """A member's coverage, as "HLT 0101-0630, HLT 0701-"."""
        spans = self.families.people[tax_id(number)].data.get("Coverage", [])
        return ", ".join(
            f"{each['PlanCode']} {_short(each['StartDate'])}-{_short(each.get('EndDate', ''))}" for each in spans
        )


def _short(day):
    return day.removeprefix("2026").replace("-", "")
