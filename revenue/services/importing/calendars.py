"""How a file's times are read for each service point, which depends on its time zone and its stored readings."""

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

from revenue.models import ImportFile
from revenue.rules.vocabulary import WHOLE_DAY
from revenue.services import points
from revenue.services.importing.targets import target_of

if TYPE_CHECKING:
    from revenue.rules.importing.raw import DetectedFormat
    from revenue.rules.importing.times import Calendar


def calendars_of(file: ImportFile, detected: "DetectedFormat", numbers: Collection[str]) -> dict[str, "Calendar"]:
    stated = file.options.get("timezone", "")
    known = points.by_number(file.company_id, numbers, "timezone")
    zones = dict.fromkeys(numbers, stated or settings.TIME_ZONE) | known
    in_doubt = detected.all_midnight and file.contents == ImportFile.Contents.READINGS
    by_interval = with_readings(file, numbers, by_interval=True) if in_doubt else set()
    calendar = cache(lambda zone, daily: detected.calendar(stated or zone, zone, daily))
    return {
        number: calendar(zone, detected.all_midnight and number not in by_interval) for number, zone in zones.items()
    }


def with_readings(file: ImportFile, numbers: Collection[str], *, by_interval: bool) -> set[str]:
    """The points among `numbers` that have stored readings: of intervals if `by_interval`, or else of any kind."""
    kind = f"AND at <> {WHOLE_DAY}" if by_interval else ""
    readings = f"SELECT 1 FROM {target_of(file).model._meta.db_table} WHERE point_id = p.id {kind}"
    return set(points.by_number(file.company_id, numbers, "id", f"AND EXISTS ({readings})"))
