from datetime import date

import pytest

from revenue.models import Finding
from revenue.services import points

PLOT = [[f"2026-11-{day:02}", 1.0, None if day == 1 else 8.0] for day in (1, 2, 3, 6, 7)]


@pytest.fixture
def raised(company, task):
    run = task(subtask="etl").run

    def raised(number, **values):
        point, _ = points.change(company.pk, number, {"timezone": "UTC"}, "tester")
        usual = {"tamper_type": "sustained-drop", "score": 80, "lost_kwh": 1234.56, "reason": "Use <b>fell</b>."}
        days = {"start_date": date(2026, 11, 3), "last_date": date(2026, 11, 7), "ongoing": True, "plot": PLOT}
        return Finding.objects.create(company=point.company, point=point, run=run, **usual | days | values)

    return raised
