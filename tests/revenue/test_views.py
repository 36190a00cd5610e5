import pytest

from engine.errors import Refused
from engine.models import Company
from revenue.models import ReportView
from revenue.rules.reports import PRESETS
from revenue.services.reporting import views
from tests.staff import in_group, staff

LIST = "/admin/revenue/reportview/"

pytestmark = pytest.mark.django_db


def add(client, company, **typed):
    form = {"company": company.pk, "name": "Mine", "rows": "findings", "columns": ["score", "", "service_point"]}
    return client.post(f"{LIST}add/", form | typed)


def test_a_view_is_found_among_the_presets_and_the_companys_own(company):
    other = Company.objects.create(name="Other")
    theirs = ReportView.objects.create(company=other, name="Süd", columns=["score"])
    assert views.named(other, " SÜD") == theirs
    assert views.named(company, "Scores").columns == ["service_point", "score", "flagged", "tamper_type", "lost_kwh"]
    with pytest.raises(Refused, match=r"Choose from: decisions, field-visits, findings, scores\."):
        views.named(company, "Süd")


def test_adding_the_presets_again_adds_none():
    views.add_presets()
    assert ReportView.objects.count() == len(PRESETS)


def test_staff_pick_columns_and_reorder_them(company):
    client = staff("*", of=[company])
    assert add(client, company).status_code == 302
    view = views.named(company, "Mine")
    assert view.columns == ["score", "service_point"]
    client.post(f"{LIST}{view.pk}/change/", {"name": "Mine", "rows": "points", "columns": ["service_point", "score"]})
    assert views.named(company, "Mine").columns == ["service_point", "score"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"name": "SCORES"}, "is the name of a preset"),
        ({"name": "taken"}, "has a view taken already"),
        ({"columns": [""]}, "Choose at least one column"),
        ({"columns": ["score", "score"]}, "Score is there more than once"),
        ({"columns": ["plot"]}, "Select a valid choice"),
        ({"company": ""}, "This field is required"),
    ],
)
def test_a_mistake_in_a_view_is_named(company, typed, message):
    ReportView.objects.create(company=company, name="Taken", columns=["score"])
    form = {"company": company.pk, "name": "Mine", "rows": "findings", "columns": ["score"]}
    assert message in staff("*", of=[company]).post(f"{LIST}add/", form | typed).text
    assert ReportView.objects.filter(company=company).count() == 1


def test_presets_are_seen_by_all_with_the_right_and_changed_by_nobody(company, admin_client):
    ReportView.objects.create(company=company, name="Private", columns=["score"])
    page, client = f"{LIST}{views.named(company, 'scores').pk}", staff("view_reportview")
    assert {view.name for view in client.get(LIST).context["cl"].result_list} == set(PRESETS)
    assert "Service point, Score, Flagged" in client.get(f"{page}/change/").text
    assert staff().get(f"{page}/change/").status_code in (302, 403)
    assert [admin_client.post(f"{page}/{what}/", {"post": "yes"}).status_code for what in ("change", "delete")] == [
        403,
        403,
    ]


@pytest.mark.browser
def test_a_view_is_added_in_the_browser(page, sign_in, shot, live_server, company):
    sign_in(in_group("Analyst", of=[company]).user)
    page.goto(f"{live_server.url}{LIST}add/")
    page.get_by_label("Name:").fill("Crew")
    page.get_by_label("Column 3", exact=True).select_option(label="Reason")
    shot("revenue-view")
    page.get_by_role("button", name="Save", exact=True).click()
    assert "Service point, Reason" in page.get_by_role("row", name="Crew").inner_text()
