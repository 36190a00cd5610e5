"""Each kind of work at one size and at ten times that size. No statement's steps may grow much faster."""

from datetime import timedelta

import pytest

from benchmarks.claim_files import patients, write_837
from benchmarks.enrichment import make_cases
from benchmarks.payments import write_message
from benchmarks.rosters import write_csv, write_xml
from benchmarks.service_points import DAYS, FIRST_DAY, write_readings
from claims.models import Claim
from claims.services.adjudication import job as adjudication
from claims.services.reference.tables import load_reference
from engine import bulk, system_settings
from engine.models import Company
from engine.nodes import work
from intake.models import Member
from intake.services.loading.reversal import reverse
from tests.builders import EXAMPLES, roster, subscriber, xml_file
from tests.claims.billing import RECEIVED, bill, claim
from tests.enrichment.events import lines, put
from tests.growth.steps import outgrowing


@pytest.fixture
def path(tmp_path):
    return tmp_path / "input"


@pytest.fixture
def two_agents(db, monkeypatch):
    """A look for work reads one batch for each busy agent. So that both sizes look alike, both keep all agents busy."""
    system_settings.change(adjudication.JOB.agents.name, "2", "tester")
    monkeypatch.setattr("engine.runs.turns.FIRST_REACH", 1)


@pytest.fixture
def reference(company, two_agents):
    load_reference(company, EXAMPLES.parent / "claims" / "reference", "tester")


def test_the_check_names_quadratic_work_and_no_other():
    def scenario(size, measured):
        Company.objects.bulk_create(Company(name=number) for number in range(size))
        with measured("reading once"):
            bulk.select("SELECT MAX(name || id) FROM engine_company")
        with measured("reading for each row"):
            for _ in range(size):
                bulk.select("SELECT MAX(name || id) FROM engine_company")

    [line] = outgrowing(scenario, 30).splitlines()
    assert line.startswith("reading for each row: from ") and line.endswith("engine_company")


def test_weekly_rosters_and_their_reversal_grow_in_step_with_the_members(load):
    def scenario(size, measured):
        records = roster(size // 3)
        with measured("a first roster"):
            first = load(xml_file(*records), full=True)
        assert first.run.counts == {"added": size}
        raised = range(1, size, 51)
        for number in raised:
            records[number] = subscriber(number, Salary="9")
        with measured("the roster with 2% changed"):
            second = load(xml_file(*records), full=True)
        assert second.run.counts == {"changed": len(raised), "unchanged": size - len(raised)}
        with measured("reversing"):
            assert [reverse(second, "tester"), reverse(first, "tester")] == [(len(raised), 0), (0, size)]
        with measured("a roster of deactivated members"):
            assert load(xml_file(*records), full=True).run.counts == {"added": size}
        assert Member.objects.count() == size

    assert not (grown := outgrowing(scenario, 51)), grown


def test_a_census_grows_in_step_with_its_rows(load, profile, path):
    def scenario(size, measured):
        members = write_csv(census := path.with_suffix(".csv"), size)
        with measured("a census"):
            assert load(census, profile=profile).run.counts == {"added": members}

    # At either size, the dependents are more than a batch.
    assert not (grown := outgrowing(scenario, 100)), grown


def test_adjudicating_and_remitting_grow_in_step_with_the_claims(load, load_claims, reference, sluice, path):
    def scenario(size, measured):
        members = size * 3  # At either size, few of a batch's claims then share a family.
        write_xml(path, members, patients(members))
        load(path)
        write_837(path, size, members=members)
        with measured("adjudicating"):
            load_claims(path, received=RECEIVED)
        assert Claim.objects.filter(status="paid").count() > size * 0.7
        with measured("remitting"):
            done = sluice("claims", "remit", "--out", path.with_name(f"out{size}"), "--json")
        assert sum(each["claims"] for each in done.json["remittances"]) > size * 0.7

    assert not (grown := outgrowing(scenario, 40)), grown


def test_replacing_claims_that_pended_for_no_member_grows_in_step_with_them(load_claims, reference):
    def send(control, claims):
        load_claims(bill(*claims, control=control), received=RECEIVED)

    def unknown(number, **said):
        return claim(f"C{number}", ("99213", "100", "20260801"), patient="NOBODY", insured=f"X{number}", **said)

    def scenario(size, measured):
        with measured("pending"):
            send(1, map(unknown, range(size)))
        pended = list(Claim.objects.filter(status="pended").order_by("number").values_list("number", flat=True))
        with measured("replacing"):
            send(2, [unknown(place, frequency="7", original=number) for place, number in enumerate(pended)])
        assert Claim.objects.filter(names_claim__in=pended).exclude(status="new").count() == size

    assert not (grown := outgrowing(scenario, 40)), grown


def test_a_duplicate_check_grows_in_step_with_its_items_whatever_the_history(send, path):
    def scenario(size, measured):
        write_message(path, 1, size)
        with measured("a first unit"):
            send(path)
        write_message(path, size // 2 + 1, size)
        with measured("a unit that repeats half of the history"):
            counts = send(path).run.counts
        assert sum(counts.values()) == size and min(counts.values()) > size * 0.4 and len(counts) == 2

    assert not (grown := outgrowing(scenario, 100)), grown


def test_a_meter_import_and_run_grow_in_step_with_the_service_points(meters, task, path):
    def scenario(size, measured):
        for name, days in [("first", range(DAYS - 150, DAYS)), ("night's", range(DAYS, DAYS + 1))]:
            write_readings(path, size, days)
            with measured(f"the {name} import"):
                meters(path.read_bytes())
            with measured(f"the {name} run"):
                done = task(chunk_size=2, baseline_end_date=FIRST_DAY + timedelta(DAYS - 50))
            assert (done.run.status, done.figures["days_summarized"]) == ("completed", size * len(days))

    assert not (grown := outgrowing(scenario, 4)), grown


def test_enrichment_grows_in_step_with_the_events(reltio, arrive, output):
    def scenario(size, measured):
        output.unlink(missing_ok=True)
        events = [put(reltio, case) for case in make_cases(size)]
        with measured("enriching"):
            arrive(*events)
            work.drain()
        assert len(lines(output)) == size

    assert not (grown := outgrowing(scenario, 10)), grown
