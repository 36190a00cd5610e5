from datetime import date

from revenue.rules.days import country_of, kind_of, whole_seasons
from revenue.rules.reports import years_before
from revenue.rules.vocabulary import DayKind


def test_holidays_follow_the_time_zones_country():
    assert [country_of(zone) for zone in ("Europe/London", "America/Chicago", "UTC")] == ["GB", "US", ""]
    assert [kind_of("US", date(2026, 11, day).toordinal()) for day in (25, 26, 28)] == [
        DayKind.WEEKDAY,
        DayKind.HOLIDAY,
        DayKind.WEEKEND,
    ]
    winter = whole_seasons((date(2024, 1, 9).toordinal(),) * 2)
    assert [str(date.fromordinal(day)) for day in winter] == ["2023-12-01", "2024-02-29"]


def test_years_count_back_from_a_leap_day():
    assert years_before(date(2028, 2, 29), 1) == date(2027, 2, 28)
