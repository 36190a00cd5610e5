from datetime import datetime

import pytest
from django.utils import timezone

from engine import cron


@pytest.mark.parametrize(
    ("text", "after", "expected"),
    [
        ("30 2 * * *", "2026-03-08T00:00-06:00", ["08 03:30 CDT", "09 02:30 CDT"]),
        ("30 1 * * *", "2026-11-01T00:00-05:00", ["01 01:30 CDT", "02 01:30 CST"]),
        ("30 1 * * *", "2026-11-01T01:10-06:00", ["02 01:30 CST"]),
        ("*/30 * * * *", "2026-11-01T01:10-05:00", ["01 01:30 CDT", "01 01:00 CST", "01 01:30 CST", "01 02:00 CST"]),
        ("0 * * * *", "2026-03-08T00:30-06:00", ["08 01:00 CST", "08 03:00 CDT", "08 04:00 CDT"]),
    ],
)
def test_a_change_of_the_clocks_neither_loses_nor_repeats_a_time(settings, text, after, expected):
    settings.TIME_ZONE = "America/Chicago"
    at = datetime.fromisoformat(after)
    assert [f"{timezone.localtime(at := cron.next_time(text, at)):%d %H:%M %Z}" for _ in expected] == expected
