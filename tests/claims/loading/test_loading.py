import random
import re
from datetime import date

import pytest
from django.db import OperationalError, transaction

from claims.models import N837, Acknowledgment, Claim, ClaimFile, ServiceLine
from claims.services.file_type import CLAIM_FILES
from claims.services.loading.conversion import JOB
from claims.services.loading.reports import faults_in, notices
from engine import system_settings
from engine.files.registry import status_of
from engine.files.storage import open_stored
from engine.jobs import job_types, routing
from engine.models import Batch, Company, DecisionRow, DecisionTable, Job
from engine.nodes import work
from engine.runs import lifecycle
from tests.claims.judge import pyx12_errors
from tests.claims.visits import CLAIMS, UNBALANCED, VISITS, sent


@pytest.fixture(autouse=True)
def job(db):
    return Job.objects.get(name=JOB.name)


def fresh(file):
    return ClaimFile.objects.get(pk=file.pk)


def controls():
    return list(Claim.objects.order_by("number").values_list("patient_control", flat=True))


def replies(file):
    return [(reply.type, open_stored(reply.stored).read()) for reply in file.acknowledgments.all()]


def change(name, value):
    system_settings.change(name, str(value), "tester")


def test_each_claim_becomes_a_row_with_what_it_inherits_and_then_a_claim(load_claims):
    job_types.switch(Job.objects.get(name="CE_ProcessNewClaims"), on=False)
    file = load_claims(VISITS, received=date(2026, 9, 1))
    assert (status_of(file), file.run.counts, file.conversion.counts) == (
        "completed",
        {"accepted": 12},
        {"converted": 12},
    )
    assert controls() == [f"A{number}" for number in range(1, 13)]
    row = file.rows.get(patient_control="A4")
    parties = row.fields["provider"]["id"], row.fields["subscriber"]["first"], row.fields["patient"]["first"]
    assert (row.status, parties) == ("accepted", ("1234567893", "AMARA", "ZOE"))
    assert [level for level, _, _ in row.blocks] == ["provider", "subscriber", "patient", "claim"]
    claim = Claim.objects.get(number=2)
    assert (claim.status, claim.charged, claim.received, claim.unpayable) == ("new", 290000, date(2026, 9, 1), "")
    assert list(claim.lines.order_by("number").values_list("code", "charged", "date")) == [
        ("70551", 90000, date(2026, 4, 2)),
        ("29881", 200000, date(2026, 4, 2)),
    ]


def test_one_bad_claim_costs_no_other_and_is_answered(load_claims):
    file = load_claims(sent(1, UNBALANCED))
    assert (status_of(file), file.run.counts) == ("completed_with_errors", {"accepted": 11, "rejected": 1})
    assert "A2" not in controls()
    assert [(fault["position"], fault["element"], row.patient_control) for fault, row in faults_in(file)] == [
        (32, "CLM02", "A2")
    ]
    assert [(kind, pyx12_errors(data)) for kind, data in replies(file)] == [("999", []), ("277", [])]
    numbers = re.findall(rb"REF\*1K\*(\d+)", replies(file)[1][1])
    assert list(map(int, numbers)) == list(Claim.objects.order_by("number").values_list("number", flat=True))


def test_a_bad_interchange_is_answered_with_a_ta1_and_costs_no_other(load_claims):
    file = load_claims(sent(1, ("IEA*1*", "IEA*2*")) + sent(2))
    assert file.run.counts == {"accepted": CLAIMS, "rejected": CLAIMS}
    assert [kind for kind, _ in replies(file)].count("ta1") == 1


def test_an_error_over_no_claim_is_reported_too(load_claims):
    other_set = "ST*834*0002*005010X220A1~\nSE*2*0002~\nGE*2*1"
    file = load_claims(sent(1, ("GE*1*1", other_set)))
    assert (status_of(file), file.run.counts) == ("completed_with_errors", {"accepted": CLAIMS})
    assert {row for _, row in faults_in(file)} == {None}


@pytest.mark.parametrize(("edit", "mark"), [(("*0*P*", "*0*T*"), "test"), (("*0800*CH", "*0800*RP"), "encounter")])
def test_test_data_and_encounters_are_acknowledged_but_marked(load_claims, edit, mark):
    file = load_claims(sent(1, edit))
    assert len(replies(file)) == 2
    assert list(Claim.objects.values_list("unpayable", flat=True)) == [mark] * CLAIMS


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (VISITS[:2000], "cut short"),
        (b"", "empty"),
        (b"a,b\n1,2\n", "X12"),
        (VISITS.replace(b"*P*:~", b"*P*~~"), "both"),
    ],
    ids=["cut", "empty", "csv", "delimiters"],
)
def test_a_refusal_is_on_record_and_loads_nothing(load_claims, data, cause):
    file = load_claims(data)
    assert (status_of(file), N837.objects.count(), open_stored(file.stored).read()) == ("refused", 0, data)
    assert cause in file.run.message
    assert status_of(load_claims(VISITS)) == "completed"


def test_an_interchange_is_not_loaded_again_however_it_was_saved(load_claims):
    first, again = load_claims(VISITS), load_claims(VISITS.replace(b"\n", b""))
    assert (status_of(again), again.run.counts, len(controls())) == ("already_loaded", {}, CLAIMS)
    assert f"in file {first.pk}" in notices(again)[0]
    assert load_claims(VISITS + sent(2) + sent(2)).run.counts == {"accepted": CLAIMS}


def test_another_sender_or_company_may_use_the_same_control_number(load_claims):
    load_claims(VISITS)
    assert status_of(load_claims(sent(1, ("ZZ*HARBORBILLING ", "ZZ*HILLSIDEBILLS ")))) == "completed"
    assert status_of(load_claims(VISITS, company=Company.objects.create(name="Other"))) == "completed"


def test_the_same_control_number_with_other_content_is_held_and_holds_up_nobody(load_claims):
    load_claims(VISITS)
    held, later = load_claims(sent(1, ("CLM*A", "CLM*H"))), load_claims(sent(2, ("CLM*A", "CLM*L")))
    assert (status_of(held), status_of(later), held.rows.count()) == ("held", "completed", 0)
    CLAIM_FILES.release(held, "tester")
    work.drain()
    assert [control[0] for control in controls()] == [*"A" * CLAIMS, *"L" * CLAIMS, *"H" * CLAIMS]
    assert status_of(load_claims(sent(1, ("CLM*A", "CLM*H")))) == "already_loaded"


def test_a_discarded_file_that_is_retried_is_held_again(load_claims):
    load_claims(VISITS)
    held = load_claims(sent(1, UNBALANCED))
    CLAIM_FILES.discard(held, "tester")
    lifecycle.retry(held.run, "tester")
    work.drain()
    assert (status_of(fresh(held)), len(controls())) == ("held", CLAIMS)


def test_files_that_arrive_together_are_numbered_in_order_and_control_numbers_never_repeat(queue_claims):
    change("ClaimBatchSize", 2)
    files = [queue_claims(sent(number, ("CLM*A", f"CLM*{name}"))) for number, name in enumerate("XYZ", 1)]
    repeat = queue_claims(sent(1, ("CLM*A", "CLM*X")).replace(b"\n", b""))
    work.drain()
    assert [control[0] for control in controls()] == [*"X" * CLAIMS, *"Y" * CLAIMS, *"Z" * CLAIMS]
    assert status_of(fresh(repeat)) == "already_loaded"
    trailers = [re.search(rb"IEA\*1\*(\d+)", data)[1] for file in files for _, data in replies(file)]
    assert len(set(trailers)) == 6


@pytest.mark.parametrize("stage", ["admit", "debatch", "acknowledge"])
@pytest.mark.parametrize("then", ["retry", "send again"])
def test_a_cancelled_load_leaves_nothing_and_can_be_done_again(queue_claims, work_until, stage, then):
    change("ClaimBatchSize", 5)
    file = queue_claims(VISITS)
    work_until(file, stage, more=int(stage == "debatch"))
    lifecycle.cancel(file.run, "tester")
    job_types.fire(JOB.name)
    work.drain()
    assert not (N837.objects.exists() or Acknowledgment.objects.exists())
    if then == "retry":
        lifecycle.retry(file.run, "tester")
    else:
        file = queue_claims(VISITS)
    work.drain()
    assert (fresh(file).run.counts, fresh(file).service_lines) == ({"accepted": CLAIMS}, ServiceLine.objects.count())


def test_a_claim_that_keeps_failing_is_set_aside_and_rejected_alone(load_claims, at):
    def fail(lease):
        if lease.batch.stage == "debatch" and 4 in range(CLAIMS)[lease.batch.part]:
            raise ValueError

    with at("computed", fail):
        file = load_claims(VISITS)
    assert status_of(file) == "stalled"
    lifecycle.discard_set_aside(file.run, "tester")
    work.drain()
    assert (fresh(file).run.counts, "A5" in controls()) == ({"accepted": 11, "rejected": 1}, False)
    assert [pyx12_errors(data) for _, data in replies(file)] == [[], []]


def test_rows_wait_while_the_job_is_off_and_are_then_converted_in_order(load_claims, job):
    job_types.switch(job, on=False)
    files = [load_claims(sent(1)), load_claims(sent(2))]
    assert (controls(), JOB.backlog(Company.objects.all()), len(replies(files[0]))) == ([], 2 * CLAIMS, 2)
    job_types.switch(job, on=True)
    job_types.fire(JOB.name)
    work.drain()
    assert fresh(files[0]).conversion.receipt < fresh(files[1]).conversion.receipt
    assert (len(controls()), JOB.backlog(Company.objects.all())) == (2 * CLAIMS, 0)


def test_claims_are_routed_by_submitter_and_type_and_dealt_in_turn(load_claims):
    rows = [({"claim_type": "dental"}, "4"), ({"submitter": "hb02", "claim_type": "professional"}, "3"), ({}, "1; 2")]
    for position, (conditions, agents) in enumerate(rows):
        table = DecisionTable.objects.get(name="DetermineX12BatchAgentNumber")
        DecisionRow.objects.create(
            table=table, position=position, conditions=conditions, agents=routing.parse_agents(agents)
        )
    load_claims(sent(1) + sent(2, ("46*HB01", "46*HB02")))
    assert [claim.batch.agent for claim in Claim.objects.order_by("number")] == [1, 2] * 6 + [3] * CLAIMS


@pytest.mark.parametrize(("size", "agents"), [(1, 1), (2, 3), (5, 8)])
def test_the_result_is_the_same_at_any_width(load_claims, at, size, agents):
    data, rng = sent(1, UNBALANCED) + sent(2, ("N3*1 DOCK RD", "N3")) + sent(3), random.Random(size)

    def result():
        with transaction.atomic():
            file = load_claims(data)
            rows = list(file.rows.order_by("number").values_list("number", "status", "fields", "blocks", "faults"))
            lines = list(
                ServiceLine.objects.order_by("claim__number", "number").values_list("claim__number", "charged")
            )
            answers = [re.sub(rb"\*\d{4}(\d\d)?(?=[*~])", b"", text) for _, text in replies(file)]  # Without the time.
            counts = file.run.counts
            transaction.set_rollback(True)
        return counts, file.charged, rows, lines, answers

    def sometimes_lose_the_database(lease):
        if rng.random() < 0.1:
            raise OperationalError

    usual = result()
    change("ClaimBatchSize", size)
    change("NumberofAgentsN837", agents)
    with at("before commit", sometimes_lose_the_database):
        assert result() == usual


def test_a_small_file_takes_one_batch_for_each_step_and_none_to_wait(load_claims):
    change("NumberofAgentsN837", 1)
    change("NumberofAgentsforAdjudication", 1)
    load_claims(VISITS)
    stages = list(Batch.objects.order_by("pk").values_list("stage", flat=True))
    assert stages == ["admit", "debatch", "acknowledge", "convert", "members", "adjudicate"]


def test_a_row_is_listed_as_waiting_until_it_has_a_claim(load_claims, job, admin_client):
    def listed(status):
        page = admin_client.get("/admin/claims/n837/", {"file": file.pk, "status": status})
        return page.context["cl"].result_count, page.text.count(f"is-{status}")

    job_types.switch(job, on=False)
    file = load_claims(VISITS)
    assert (listed("waiting"), listed("converted")) == ((CLAIMS, CLAIMS), (0, 0))
    job_types.switch(job, on=True)
    work.drain()
    assert (listed("waiting"), listed("converted")) == ((0, 0), (CLAIMS, CLAIMS))
