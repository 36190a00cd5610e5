import csv
import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps
from playwright.sync_api import expect

from engine.admin.pages import url_of
from engine.models import AccessEvent, Company, SystemSetting
from formats.money import amount
from revenue import samples
from revenue.models import CaseStep, Finding, ReportView, ServicePoint
from revenue.services import points, prices
from revenue.services.cases import steps
from revenue.services.reporting import views
from tests.groups import ready_made
from tests.staff import said, staff

LIST = "/admin/revenue/finding/"


@pytest.fixture
def analyst(company):
    client = staff(of=[company])
    client.user.groups.add(ready_made("Analyst"))
    return client


def price(company, value):
    SystemSetting.objects.update_or_create(company=company, name=prices.PRICE.name, defaults={"value": value})


def press(client, finding, button, **form):
    response = client.post(url_of(finding, "decide"), {"status": button, **form}, follow=True)
    finding.refresh_from_db()
    return response


def act(client, action, findings, **more):
    return client.post(
        LIST, {"action": action, "_selected_action": [each.pk for each in findings], **more}, follow=True
    )


def closed(finding, outcome, cents=None):
    steps.dispatch(finding, "tester")
    steps.close(finding, outcome, cents, "tester")
    return finding


def listed(client, url):
    return client.get(url).context["cl"].result_list


def days_of(client, finding):
    return list(csv.DictReader(io.StringIO(client.get(url_of(finding, "days")).getvalue().decode("utf-8-sig"))))


@pytest.mark.parametrize(
    ("outcome", "status"),
    [("theft", "confirmed"), ("faulty-meter", "confirmed"), ("vacant", "dismissed"), ("nothing-found", "dismissed")],
)
def test_an_outcome_confirms_or_dismisses_and_each_step_can_be_undone(raised, analyst, outcome, status):
    finding, name = raised("A"), analyst.user.username
    press(analyst, finding, "dispatched", note="Crew 4")
    press(analyst, finding, "closed", outcome=outcome)
    assert (finding.outcome, finding.dispatched_by, finding.decided_by) == (outcome, name, name)
    assert listed(analyst, f"{LIST}?status__exact={status}") == [finding]
    seen = steps.state_of(finding)
    for _ in "twice":
        press(analyst, finding, "undo", seen=seen)
    assert (finding.status, finding.outcome, finding.decided_at) == ("dispatched", "", None)
    press(analyst, finding, "undo")
    assert (finding.status, finding.dispatch_score, finding.note, finding.steps.count()) == ("new", None, "Crew 4", 4)


def test_a_finding_confirmed_without_a_visit_is_no_hit_but_can_be_dispatched(raised, analyst):
    finding = raised("A")
    press(analyst, finding, "confirmed")
    assert "No case has an outcome" in analyst.get(f"{LIST}hit-rate/").text
    press(analyst, finding, "dispatched")
    assert finding.status == "dispatched"
    press(analyst, finding, "undo")
    assert (finding.status, finding.outcome) == ("confirmed", "")


@pytest.mark.database
def test_money_that_comes_in_later_is_added_to_the_closed_case(raised, analyst):
    finding = closed(raised("A"), "theft", 1000)
    response = press(analyst, finding, "save", amount_seen="10.00", recovered="1,250.50")
    assert (finding.recovered_cents, finding.decided_by) == (125050, "tester")
    assert "from 10.00 to 1,250.50" in response.text


@pytest.mark.parametrize("button", ["closed", "next", "save"])
@pytest.mark.parametrize(
    "form",
    [
        {"recovered": "5"},
        {"outcome": "theft", "recovered": "12,50"},
        {"outcome": "vacant", "recovered": "5"},
        {"outcome": "theft", "seen": "new//None"},
        {"outcome": "theft", "note": "x" * 2001},
    ],
)
def test_a_refusal_changes_nothing_and_gives_the_note_back(raised, analyst, button, form):
    finding, form = raised("A"), {"note": "Dog in yard"} | form
    steps.dispatch(finding, "tester")
    response = press(analyst, finding, button, **form)
    assert (finding.status, len(said(response))) == ("dispatched", 1)
    assert f">{form['note']}</textarea>" in response.text


def test_a_note_alone_is_saved_though_a_colleague_changed_the_case(raised, analyst):
    finding = raised("A")
    seen = steps.state_of(finding)
    closed(finding, "theft", 500)
    press(analyst, finding, "next", seen=seen, note="Called the landlord")
    assert (finding.note, finding.outcome, finding.recovered_cents) == ("Called the landlord", "theft", 500)


def test_a_refusal_does_not_offer_an_old_amount_in_place_of_a_colleagues(raised, analyst):
    finding = closed(raised("A"), "theft", 500)
    seen = steps.state_of(finding)
    steps.recover(finding, 900, "tester")
    response = press(analyst, finding, "undo", seen=seen, amount_seen="5.00", recovered="5.00")
    assert (finding.outcome, response.context["typed"]["recovered"]) == ("theft", "9.00")


@pytest.mark.database
def test_a_stored_decision_starts_the_history_and_gets_no_outcome(raised):
    finding = raised("A", status="confirmed", decided_by="ann", decided_at=datetime.now(UTC), note="Seal cut")
    raised("B")
    import_module("revenue.migrations.0007_cases").begin_histories(apps, None)
    finding.refresh_from_db()
    assert list(CaseStep.objects.values_list("actor", "what", "note")) == [("ann", "Confirmed", "Seal cut")]
    assert (finding.status, finding.outcome) == ("confirmed", "")


def test_the_list_gives_back_a_note_that_no_finding_took(raised, analyst):
    finding = raised("A")
    assert 'value="Route 9"' in act(analyst, "dispatch", [], note="Route 9", index=0).text
    assert 'value="Route 9"' in act(analyst, "take_back", [finding], note="Route 9").text
    assert 'value="Route 9"' not in act(analyst, "dispatch", [finding], note="Route 9").text


def test_a_crew_is_not_sent_twice(raised, analyst, task, company):
    first, second, other = raised("A", score=90), raised("A", tamper_type="meter-event"), raised("B")
    waiting = raised("C")

    def to_visit():
        return [(row[0], row[-1]) for row in views.rows_of(task(subtask="etl"), views.named(company, "field-visits"))]

    assert said(act(analyst, "dispatch", [first, second, other]))[0] == "Dispatched 2 findings."
    assert "already dispatched" in said(act(analyst, "dispatch", [first]))[0]
    assert "already out" in said(press(analyst, second, "dispatched-again"))[0]
    crew = analyst.user.username
    assert to_visit() == [("A", crew), ("B", crew), (waiting.point.number, "")]
    press(analyst, first, "closed", outcome="theft")
    assert "has been to" in said(act(analyst, "dispatch", [second]))[0]
    assert to_visit() == [("B", crew), (waiting.point.number, "")]
    press(analyst, second, "dispatched-again")
    assert second.status == "dispatched"


def test_a_view_can_show_outcomes(raised, task, company):
    closed(raised("A"), "theft", 1250)
    closed(raised("B"), "vacant")
    view = ReportView(company=company, rows="findings", columns=["service_point", "outcome", "recovered"])
    assert list(views.rows_of(task(subtask="etl"), view)) == [["A", "theft", 12.5], ["B", "vacant", None]]


@pytest.mark.database
def test_the_list_has_addresses_and_sorts_by_money_and_next_follows_it(raised, analyst, company):
    small, large, middle = (
        raised(f"P{kwh}", score=score, lost_kwh=kwh) for score, kwh in [(90, 1), (80, 900), (70, 50)]
    )
    ServicePoint.objects.update(details={"serviceaddress": "1 <Elm> St", "mailingaddress": "PO Box 3"})
    price(company, "0.2")
    assert press(analyst, small, "next").context["original"] == large
    page = analyst.get(f"{LIST}?sort=money")
    assert page.context["cl"].result_list == [large, middle, small]
    assert "1 &lt;Elm&gt; St" in page.text and "180.00" in page.text and "PO Box" not in page.text
    assert press(analyst, middle, "next").context["original"] == small
    assert said(press(analyst, small, "next")) == ["No new finding comes after that one."]


@pytest.mark.database
def test_the_hit_rate_goes_by_what_was_known_at_dispatch_and_leads_to_its_findings(raised, analyst, company):
    closed(raised("A", score=90), "theft", 10000)
    closed(raised("B", score=95), "vacant")
    closed(raised("C", score=60, tamper_type="zero-use"), "faulty-meter", 550)
    theirs = closed(raised("D"), "theft", 99)
    Finding.objects.filter(pk=theirs.pk).update(company=Company.objects.create(name="Other"))
    Finding.objects.update(score=55, tamper_type="flat-or-capped")
    price(company, "0.1")
    rows = [row for each in analyst.get(f"{LIST}hit-rate/").context["sections"] for row in each["rows"]]
    assert [(row["label"], row["rate"], row["lost"], row["recovered"]) for row in rows] == [
        ("Sustained drop", 50, "123.46", "100.00"),
        ("Zero use", 100, "123.46", "5.50"),
        ("60 to 70", 100, "123.46", "5.50"),
        ("90 and over", 50, "123.46", "100.00"),
    ]
    for row in rows:
        for count, url in [
            (row["tally"].closed, row["closed_url"]),
            (row["tally"].hits, row["hits_url"]),
            *row["outcomes"],
        ]:
            assert len(listed(analyst, url)) == count
    assert analyst.get(url_of(theirs, "days")).status_code == 404
    assert staff(of=[company]).get(f"{LIST}hit-rate/").status_code == 403


def test_later_runs_neither_reopen_nor_repeat_a_case(meters, task):
    meters(samples.readings_csv())
    task(end_date=samples.LAST_DAY - timedelta(15))
    out, hit, miss = Finding.objects.order_by("point__number")[:3]
    steps.dispatch(out, "tester")
    closed(hit, "theft"), closed(miss, "nothing-found")
    visit = datetime(2026, 11, 20, 12, tzinfo=UTC)
    Finding.objects.filter(pk=miss.pk).update(dispatched_at=visit, decided_at=visit)
    meters(f"service_point,timestamp,event\n{miss.point},2026-11-20,cover opened\n")
    task()
    later = Finding.objects.filter(point__in=[out.point, hit.point, miss.point]).order_by("point__number")
    assert [(each.status, each.dispatch_score) for each in later] == [
        ("dispatched", out.score),
        ("confirmed", hit.score),
        ("dismissed", miss.score),
    ]


@pytest.mark.database
def test_a_closed_cases_bill_outlasts_later_analyses_and_prices(meters, task, analyst, company):
    meters(samples.readings_csv())
    task(end_date=samples.LAST_DAY - timedelta(15))
    price(company, "0.18")
    case = closed(Finding.objects.get(tamper_type="zero-use"), "theft")
    bill, lost = days_of(analyst, case), case.lost_kwh
    price(company, "0.50")
    later = task()
    case.refresh_from_db()
    assert (days_of(analyst, case), case.lost_kwh, case.last_date) == (bill, lost, samples.LAST_DAY)
    cents, view = prices.cents(lost, Decimal("0.18")), ReportView(rows="findings", columns=["outcome", "lost_money"])
    assert ["theft", cents / 100] in list(views.rows_of(later, view))
    assert all(amount(cents) in analyst.get(url).text for url in (LIST, f"{LIST}hit-rate/", url_of(case)))
    steps.undo(case, "tester")
    task()
    case.refresh_from_db()
    assert (case.lost_kwh > lost, case.closing_price) == (True, None)


@pytest.mark.database
def test_the_days_of_every_type_of_finding_add_up_to_its_loss(meters, task, analyst, company):
    lines = samples.readings_csv().decode().splitlines()
    lines = [line for line in lines if not line.startswith(("SP-0010,2026-11", "SP-0010,2026-10-2"))]
    lines = [",-".join(line.rsplit(",", 1)) if line.startswith("SP-0011,2026-11-2") else line for line in lines]
    meters("\n".join(lines))
    meters("service_point,timestamp,event\nSP-0001,2026-10-07,cover opened\n")
    points.change(company.pk, "SP-0012", {"active": False, "inactive_since": date(2026, 11, 1)}, "tester")
    task()
    price(company, "0.1837")
    assert len({each.tamper_type for each in Finding.objects.filter(lost_kwh__gt=0)}) == 7
    for finding in Finding.objects.all():
        rows = days_of(analyst, finding)
        assert all(row["date"] and not row["remark"] for row in rows), finding.tamper_type
        assert sum(Decimal(row["lost_kwh"]) for row in rows) == Decimal(str(finding.lost_kwh))
        assert 100 * sum(Decimal(row["lost_money"]) for row in rows) == prices.cents(
            finding.lost_kwh, Decimal("0.1837")
        )
    assert AccessEvent.objects.filter(action=AccessEvent.Action.DOWNLOAD).count() == Finding.objects.count()


@pytest.mark.database
def test_a_finding_stored_without_its_days_exports_its_plot_and_the_rest(raised, analyst):
    rows = days_of(analyst, raised("A", lost_kwh=25))
    assert [(row["date"][-2:], float(row["lost_kwh"]), bool(row["remark"])) for row in rows] == [
        ("03", 7, False),
        ("06", 7, False),
        ("07", 7, False),
        ("", 4, True),
    ]


def test_an_analyst_works_cases_in_the_browser(page, sign_in, shot, analyst, meters, task, company):
    meters(samples.readings_csv(points=20))
    task()
    price(company, "0.18")
    ServicePoint.objects.update(details={"address": "1428 North Elm Street, Springfield"})
    sign_in(analyst.user)
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(LIST)
    page.get_by_role("link", name="Most money lost").click()
    page.locator("#result_list tbody th a").first.click()
    page.get_by_label("Note").fill("Dog in the yard.")
    page.get_by_role("link", name="History").click()
    page.go_back()
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("Dog in the yard.")
    page.get_by_role("button", name="Dispatch a crew").click()
    expect(page.locator(".steps")).to_contain_text("Dog in the yard.")
    expect(page.get_by_label("Note")).to_have_value("")
    page.get_by_label("Theft").check()
    page.get_by_label("Amount recovered").fill("310.40")
    shot("case")
    page.get_by_role("button", name="Next finding").click()
    expect(page.locator(".toolbar .badge")).to_have_text("New")
    page.goto(f"{LIST}?sort=money")
    shot("cases")
    page.get_by_role("link", name="Hit rate").click()
    expect(page.locator(".counts")).to_contain_text("310.40 recovered")
    shot("hit-rate")
