import pytest

from formats.date_order import date_parser
from formats.values import Invalid


@pytest.mark.parametrize(("other", "meant"), [("31/01/2026", "2026-04-03"), ("1/31/2026 0:00", "2026-03-04")])
def test_one_date_shows_the_order_of_the_others(other, meant):
    assert date_parser([other])("03/04/2026") == meant


@pytest.mark.parametrize("others", [[], ["31/01/2026", "01/31/2026"], ["31/02/2026"]])
def test_a_date_that_reads_two_ways_is_refused_unless_real_dates_agree_on_the_order(others):
    with pytest.raises(Invalid, match="ambiguous"):
        date_parser(others)("03/04/2026")
