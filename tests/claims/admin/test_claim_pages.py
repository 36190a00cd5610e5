"""What the pended claims and a claim's page show to an examiner."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from claims.models import Claim
from claims.services.adjudication import examining
from engine.admin.pages import url_of
from intake.services.loading import reversal
from tests.builders import dependent, subscriber, tax_id, xml_file
from tests.claims.adjudication.pending import CLAIMS, SCAN, VISIT
from tests.claims.billing import RECEIVED, claim
from tests.staff import staff

PENDED = "/admin/claims/claim/pended/"
SECRETS = ("900110001", "999999999", "1980-03-1", "198003", "2015-06-30", "1970-01-01")


@pytest.fixture
def viewer(world):
    return staff("view_claim", of=[world])


def test_pended_claims_show_the_patient_the_provider_and_the_failed_test_but_no_id_or_birth_date(viewer, send):
    send(claim("A", VISIT, patient="NOBODY"), claim("B", VISIT, patient="TWIN"))
    [mistyped] = send(claim("C", VISIT), swaps={"19800314": "19800315"})
    text = viewer.get(PENDED).text
    for shown in ("NOBODY OKAFOR", "HARBOR CLINIC", "150.00", "2026-03-10", "No family or member has the id"):
        assert shown in text
    assert "2 members have the birth date" in text and "has another birth date" in text
    assert not any(secret in text + viewer.get(url_of(mistyped)).text for secret in SECRETS)


def test_more_pended_claims_take_no_more_queries(viewer, send):
    counts = []
    for more in (1, 5):
        send(*[claim("A", VISIT, patient="NOBODY")] * more)
        viewer.get(PENDED)
        with CaptureQueriesContext(connection) as queries:
            viewer.get(PENDED)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_claim_says_afresh_that_its_member_was_deactivated(send, load):
    born = {"BirthDate": "1970-01-01"}
    by_own_id, by_familys = send(
        *(claim("A", VISIT, patient="NOBODY", insured=id_) for id_ in (tax_id(7), "900110001"))
    )
    assert "No family or member has the id" in by_own_id.pend_detail
    reversal.reverse(load(xml_file(subscriber(7, **born), dependent(8, of=110001, **born))), "tester")
    for pended in (by_own_id, by_familys):
        examining.adjudicate_again(pended, "ada", seen=0)
        assert "birth date has been deactivated" in pended.pend_detail


@pytest.mark.database
def test_a_claims_page_leads_with_totals_and_ends_with_its_origin(viewer, send):
    [paid] = send(claim("A", VISIT, SCAN, ("00000", "40", "20260310"), patient="ZOE"))
    response = viewer.get(url_of(paid))
    totals = {"Charged": "1,090.00", "Allowed": "520.00", "Paid": "75.00", "Owed by the patient": "485.00"}
    assert response.context["totals"] == totals
    order = ["Owed by the patient", "ZOE OKAFOR", "HARBOR CLINIC", "2026-03-10 to 2026-04-02", "R69"]
    places = [response.text.index(each) for each in [*order, "How the amounts came about", "Decisions", "Agent"]]
    assert places == sorted(places)


def test_a_claim_with_no_standing_decision_shows_only_its_charge(viewer, send):
    send(claim("A", VISIT), claim("V", VISIT, frequency="8", original=1), claim("B", VISIT, patient="NOBODY"))
    for each in Claim.objects.all():
        assert list(viewer.get(url_of(each)).context["totals"].values()) == ["150.00", "", "", ""]


@pytest.mark.database
def test_codes_come_with_their_meaning_and_the_providers_words_stay_text(viewer, send, load_claims):
    [visit] = send(claim("A", ("99213:25::::<B>CHECK-UP", *VISIT[1:])))
    text = viewer.get(url_of(visit)).text
    for shown in (
        "11: Office",
        "1: New claim",
        "25: Separate visit",
        "99213: &lt;B&gt;CHECK-UP",
        "The patient owes it",
    ):
        assert shown in text
    load_claims(CLAIMS / "institutional.837", received=RECEIVED)
    text = viewer.get(url_of(Claim.objects.get(patient_control="H2"))).text
    for shown in ("111: Hospital inpatient", "0120: Room with two beds", "2 days", "4 units"):
        assert shown in text


def test_a_providers_social_security_number_is_masked(viewer, send):
    [pended] = send(claim("A", VISIT), swaps={"REF*EI*990000001": "REF*SY*900550001"})
    text = viewer.get(url_of(pended)).text + viewer.get(PENDED).text
    assert "Tax id" in text and "900550001" not in text
