"""Files of readings, and short views of what was imported."""

from datetime import UTC, date, datetime

from engine import system_settings
from revenue.models import Reading
from revenue.rules.vocabulary import WHOLE_DAY

HEAD = "service_point,timestamp,kwh\n"


def csv(*rows, head=HEAD):
    return head + "".join(f"{row}\n" for row in rows)


def stored():
    """Point, local day, UTC time or None, and kWh."""
    rows = Reading.objects.order_by("point__number", "day", "at").values_list("point__number", "day", "at", "energy")
    return [
        (
            number,
            str(date.fromordinal(day)),
            None if at == WHOLE_DAY else f"{datetime.fromtimestamp(at, UTC):%d %H:%M}",
            None if energy is None else energy / 10**6,
        )
        for number, day, at, energy in rows
    ]


def kwh():
    return [row[3] for row in stored()]


def rejected(file):
    return list(file.rejections.order_by("line").values_list("line", "column", "message"))


def batch_size(rows):
    system_settings.change("MeterImportBatchSize", str(rows), "tester")
