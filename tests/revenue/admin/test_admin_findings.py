import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from engine.admin.pages import url_of
from revenue.models import Finding
from tests.staff import said, staff

LIST = "/admin/revenue/finding/"


@pytest.fixture
def clerk(company):
    return staff("view_finding", "change_finding", of=[company])


def decide(client, finding, status, note=""):
    response = client.post(url_of(finding, "decide"), {"status": status, "note": note}, follow=True)
    finding.refresh_from_db()
    return response


def act(client, action, findings, **more):
    return client.post(
        LIST, {"action": action, "_selected_action": [each.pk for each in findings], **more}, follow=True
    )


@pytest.mark.database
def test_the_list_has_the_highest_score_first_and_can_be_narrowed(raised, clerk):
    low, high = raised("A-1", score=60, status="dismissed"), raised("B-2", score=99, tamper_type="zero-use")
    middle = raised("A-3", score=70)

    def listed(query):
        return clerk.get(LIST + query).context["cl"].result_list

    assert listed("") == [high, middle, low]
    assert listed("?status__exact=new") == [high, middle]
    assert listed("?tamper_type__exact=zero-use") == [high]
    assert listed("?q=a-") == [middle, low]


@pytest.mark.parametrize("model", ["finding", "servicepoint", "taskrun"])
def test_a_longer_list_takes_no_more_queries(raised, task, admin_client, model):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert admin_client.get(f"/admin/revenue/{model}/").status_code == 200
        return len(made)

    raised("A")
    few = queries()
    for number in "BCD":
        raised(number)
        task(subtask="etl")
    assert queries() == few


def test_the_page_explains_plots_and_lists_the_points_other_findings(raised, clerk):
    finding, other, _ = raised("A"), raised("A", tamper_type="meter-event"), raised("B")
    response = clerk.get(url_of(finding))
    for text in ("Sustained drop", "80.0 of 100", "2026-11-03", "1,234.6", "Use &lt;b&gt;fell", "Flagged period"):
        assert text in response.text
    assert response.text.count("<polyline") == 4
    assert list(response.context["findings"]) == [other]


def test_a_finding_with_no_usable_day_says_so(raised, clerk):
    assert "no complete, measured day" in clerk.get(url_of(raised("A", plot=[]))).text


@pytest.mark.parametrize("status", ["confirmed", "dismissed"])
def test_a_decision_is_shown_and_can_be_taken_back(raised, clerk, status):
    finding = raised("A")
    assert "Seal &lt;cut&gt;" in decide(clerk, finding, status, "Seal <cut>").text
    assert (finding.status, finding.decided_by, finding.note) == (status, clerk.user.username, "Seal <cut>")
    decide(clerk, finding, "undo")
    assert (finding.status, finding.decided_at) == ("new", None)
    assert "Seal &lt;cut&gt;" in clerk.get(url_of(finding, "history")).text


@pytest.mark.database
def test_a_stale_page_does_not_write_over_a_colleagues_decision(raised, clerk):
    finding = raised("A", status="confirmed", note="Bypass found")
    assert "already decided" in said(decide(clerk, finding, "dismissed"))[0]
    assert (finding.status, finding.note) == ("confirmed", "Bypass found")


@pytest.mark.parametrize(
    ("status", "note"), [("cleared", ""), ("", ""), ("confirmed", "x" * 2001), ("confirmed", "\0")]
)
def test_a_bad_decision_is_refused(raised, clerk, status, note):
    finding = raised("A")
    response = decide(clerk, finding, status, note)
    assert (len(said(response)), finding.status) == (1, "new")


def test_the_lists_actions_decide_several_and_take_decisions_back(raised, clerk):
    findings = [raised("A"), raised("B"), raised("C", status="confirmed")]
    assert said(act(clerk, "dismiss", findings, note="Away"))[0] == "Dismissed 2 findings."
    assert said(act(clerk, "take_back", findings[:1])) == ["Undid the last step of 1 finding."]
    act(clerk, "confirm", findings[:1])
    decided = list(Finding.objects.order_by("pk").values_list("status", "note"))
    assert decided == [("confirmed", "Away"), ("dismissed", "Away"), ("confirmed", "")]


def test_too_many_at_once_are_refused(raised, clerk, monkeypatch):
    monkeypatch.setattr("revenue.admin.findings.MOST_AT_ONCE", 1)
    findings = [raised("A"), raised("B")]
    assert "Narrow the list down" in said(act(clerk, "confirm", findings[:1], select_across=1))[0]
    assert not Finding.objects.exclude(status="new").exists()


def test_someone_who_may_only_look_cannot_decide(raised, company):
    finding, client = raised("A"), staff("view_finding", of=[company])
    assert ">Confirm<" not in client.get(url_of(finding)).text
    act(client, "confirm", [finding])
    assert (decide(client, finding, "confirmed").status_code, finding.status) == (403, "new")
