from datetime import UTC, date, datetime

import pytest

from engine.admin.pages import url_of
from engine.models import Company
from revenue.models import DailyReadingSummary, MeterEvent, Score, ServicePoint
from revenue.services import points
from tests.staff import staff

LIST = "/admin/revenue/servicepoint/"
FORM = {"number": "SP-1", "timezone": "europe/london", "active": "on"}


@pytest.fixture
def clerk(company):
    return staff("*", of=[company])


@pytest.fixture
def point(company):
    return points.change(company.pk, "SP-1", {"timezone": "Europe/London"}, "tester")[0]


def test_adding_a_point_writes_its_first_change(clerk, company):
    clerk.post(f"{LIST}add/", FORM | {"company": company.pk, "holidays": "GB-ENG"})
    point = ServicePoint.objects.get()
    assert (point.timezone, point.holidays, point.changes.get().actor) == (
        "Europe/London",
        "GB-ENG",
        clerk.user.username,
    )
    assert clerk.get(f"{LIST}?q=sp-1").context["cl"].result_list == [point]
    assert clerk.get(f"{LIST}?q=sp-2").context["cl"].result_list == []


@pytest.mark.parametrize(
    "bad",
    [
        {"timezone": "Mars/Olympus"},
        {"timezone": ""},
        {"holidays": "XX"},
        {"number": " "},
        {"inactive_since": "2026-01-01"},
    ],
)
def test_a_bad_value_is_refused_at_its_field(clerk, company, bad):
    response = clerk.post(f"{LIST}add/", FORM | {"company": company.pk} | bad)
    assert list(response.context["form"].errors) == list(bad)
    assert not ServicePoint.objects.exists()


def test_a_point_cannot_be_added_twice_or_to_another_company(clerk, company, point):
    other = Company.objects.create(name="Other")
    assert "already exists" in clerk.post(f"{LIST}add/", FORM | {"company": company.pk, "peer_group": "flats"}).text
    assert "Select a valid choice" in clerk.post(f"{LIST}add/", FORM | {"company": other.pk}).text
    assert ServicePoint.objects.get().peer_group == ""


def test_an_edit_is_in_the_history_and_leaves_the_number_and_company(clerk, company, point):
    other = Company.objects.create(name="Other")
    form = {"number": "X", "company": other.pk, "timezone": "Europe/Paris", "inactive_since": "2026-10-01"}
    text = clerk.post(url_of(point, "edit"), form, follow=True).text
    for line in ("Time zone: from Europe/London to Europe/Paris", "Active: from Yes to No", "since: 2026-10-01"):
        assert line in text
    assert list(ServicePoint.objects.values_list("number", "company")) == [("SP-1", company.pk)]


def test_saving_the_same_values_writes_no_change(clerk, point):
    assert "was unchanged" in clerk.post(url_of(point, "edit"), FORM, follow=True).text
    assert point.changes.count() == 1


def test_someone_who_may_only_look_neither_edits_nor_sees_findings(company, point):
    client = staff("view_servicepoint", of=[company])
    assert "<h2>Findings" not in client.get(url_of(point)).text
    assert [client.post(url, FORM).status_code for url in (url_of(point, "edit"), f"{LIST}add/")] == [403, 403]


def test_a_partial_day_is_a_gap_and_an_outage_is_drawn_apart(clerk, point):
    for day in range(8):
        DailyReadingSummary.objects.create(
            point=point,
            day=date(2026, 11, 1).toordinal() + day,
            minutes=1440,
            backwards=0,
            energy=10**7,
            step=None if day == 2 else 30,
            estimated=False,
            outage=day == 5,
        )
    plot = clerk.get(url_of(point)).context["plot"]
    assert (plot.count("<polyline"), plot.count("<circle")) == (3, 1)
    assert "Estimated, or with an outage" in plot


@pytest.mark.database
def test_the_page_has_the_score_and_events_in_local_time(clerk, point, meters):
    assert "Not analysed yet" in clerk.get(url_of(point)).text
    file = meters("service_point,timestamp,kwh\nSP-1,2026-07-01,5\n")
    at = datetime(2026, 7, 1, 23, 30, tzinfo=UTC)
    MeterEvent.objects.create(
        point=point, type="cover-opened", at=at.timestamp(), day=at.toordinal() + 1, file=file, line=2
    )
    Score.objects.create(point=point, score=0, end_date=date(2026, 7, 2))
    text = clerk.get(url_of(point)).text
    assert "<td>2026-07-02 00:30</td><td>Cover opened</td>" in text
    assert "0.0 of 100" in text
