import json
import random
import signal
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.utils import timezone

from claims.models import Claim, Decision, PaymentRun, Provider, ProviderChange, Remittance
from claims.services.remittance import reading, remitting
from dedupe.models import Namespace
from dedupe.services.namespaces import sensitive_fields_of
from engine import system_settings
from engine.access import rights as access
from engine.admin.pages import url_of
from engine.errors import Refused
from engine.files.storage import open_stored
from engine.jobs import job_types, schedules
from engine.models import AccessEvent, Company, Job, Run, Schedule, SystemSetting
from engine.nodes import work
from engine.runs import lifecycle
from tests.claims import files
from tests.claims.advices import deny_pended, found, judged, visit
from tests.claims.billing import RECEIVED, bill, claim, list_provider
from tests.claims.rich_files import RICH, with_one_element_changed
from tests.migrating import migrate
from tests.processes import eventually
from tests.staff import said, say_yes, staff

LIST, RUNS = "/admin/claims/remittance/", "/admin/claims/paymentrun/"
OTHER_NPI = "1999999984"


@pytest.fixture
def send(world, load_claims):
    controls = iter(range(1, 1000))

    def send(*claims, swaps=(), **more):
        data = bill(*claims, control=next(controls), **more)
        for old, new in swaps:
            data = data.replace(old.encode(), new.encode())
        return load_claims(data, received=RECEIVED)

    return send


@pytest.fixture
def remit(world, sluice, tmp_path):
    """Gives the 835s that the command wrote, and takes them away."""

    def remit():
        done = sluice("claims", "remit", "--out", tmp_path / "out", "--json", "--company", world.name)
        paths = sorted((tmp_path / "out").iterdir())
        assert (done.status, [each["file"] for each in done.json["remittances"]]) == (0, list(map(str, paths)))
        written = [judged(path.read_bytes()) for path in paths]
        for path in paths:
            path.unlink()
        return written

    return remit


def test_the_worked_example_is_remitted_once_and_adds_up(world, load_claims, remit, monkeypatch):
    monkeypatch.setattr(reading, "DECISIONS_PER_READ", 3)
    load_claims(files.EXAMPLES / "visits.837", received=RECEIVED)
    clps = {each[1]: each for advice in remit() for each in advice if each[0] == "CLP"}
    expected = json.loads((files.EXAMPLES / "visits.claims.json").read_text())
    assert {name: (clp[2], Decimal(clp[4])) for name, clp in clps.items()} == {
        each["patient_control"]: ("1", Decimal(each["paid"])) for each in expected if each["status"] != "pended"
    }
    assert remit() == []
    assert Run.objects.filter(kind="remittance").count() == 1


def test_each_payee_gets_its_own_835_from_the_payer_in_the_settings(world, send, remit):
    system_settings.change("PayerName", " Tide & Sons Mutual ", "tester", world)
    system_settings.change("PayerName", "Another", "tester", Company.objects.create(name="Other"))
    send(visit("A", patient="ZOE"), visit("B", npi=OTHER_NPI, prior_payers_paid="100"))
    send(visit("TEST", 11), usage="T")
    first, second = remit()
    assert [each.strip() for each in first[0][6:9:2]] == ["SH01", "HARBORBILLING"]
    assert found(first, "N1") == ["PR*Tide & Sons Mutual", "PE*Harbor Clinic*XX*1234567893"]
    assert (found(first, "N3")[1], found(first, "N4")[1]) == ("1 Dock Rd", "Boston*MA*021101234")
    assert ["*".join(each) for each in first[first.index(["LX", "1"]) + 1 : -3]] == [
        "CLP*A*1*150*75*25*12*1*11*1",
        "NM1*QC*1*OKAFOR*ZOE****MI*900110001",
        "NM1*IL*1*OKAFOR*AMARA****MI*900110001",
        "REF*1L*2012",
        "DTM*050*20260901",
        "AMT*AU*150",
        "SVC*HC:99213*150*75**1",
        "DTM*472*20260310",
        "CAS*CO*45*50",
        "CAS*PR*3*25",
        "AMT*B6*100",
    ]
    assert found(second, "CLP") == ["B*2*150*50**12*2*11*1"]
    assert "OA*23*100" in found(second, "CAS")


def test_a_void_after_remittance_is_recovered_over_two_later_835s(send, remit):
    send(claim("A", *[("99213", "150.00", "20260310")] * 2))
    [paid] = remit()
    send(visit("VOID", frequency="8", original=1))
    [voided] = remit()
    send(visit("B", 12), visit("ELSEWHERE", npi=OTHER_NPI))
    partly, elsewhere = remit()
    send(visit("C", 13), visit("D", 14))
    [recovered] = remit()
    send(visit("E", 15))
    [after] = remit()

    advices = [paid, voided, partly, elsewhere, recovered, after]
    assert [found(each, "BPR")[0].partition("**")[0] for each in advices] == [
        *("I*175*C*CHK", "H*0*C*NON", "H*0*C*NON", "I*75*C*CHK", "I*50*C*CHK", "I*75*C*CHK")
    ]
    assert found(voided, "CLP") == ["A*22*-300*-175**12*1*11*1"]
    assert found(voided, "AMT") == ["AU*-300", "B6*-100", "B6*-100"]
    one, two = (f"FB:{found(each, 'TRN')[0].split('*')[1]}" for each in (voided, partly))
    assert [[plb.split("*", 2)[2] for plb in found(each, "PLB")] for each in advices] == [
        *([], [f"{one}*-175"], [f"{one}*175*{two}*-100"], [], [f"{two}*100"], [])
    ]


OTHER_NAME, OTHER_TAX_ID = ("HARBOR CLINIC", "QUICK CASH"), ("990000001", "990000666")
OTHER_SUBMITTER = ("HARBORBILLING", "OTHERCLEARING")


def addressed(advice):
    payee = found(advice, "N1")[1].split("*")[1]
    return advice[0][8].strip(), payee, found(advice, "REF")[2], [clp[0] for clp in found(advice, "CLP")]


@pytest.mark.parametrize("swap", [OTHER_TAX_ID, OTHER_SUBMITTER])
def test_a_later_claim_with_the_same_npi_does_not_change_who_gets_an_835(world, send, remit, swap):
    list_provider(world, tax_id="990000666")
    send(visit("A"))
    send(visit("X", 11), swaps=[swap])
    send(visit("B", 12), swaps=[OTHER_NAME])
    theirs, ours = map(addressed, remit())
    assert ours == ("HARBORBILLING", "Harbor Clinic", "TJ*990000001", ["A", "B"])
    assert theirs == (*(each.replace(*swap) for each in ours[:3]), ["X"])


def test_the_payees_name_and_address_are_those_of_its_row_on_the_service_date(world, send, remit):
    list_provider(world, effective="2026-03-11", contract="NEW")
    list_provider(world, effective="2026-03-12", name="Quay Clinic", street="5 Quay St")
    send(visit("A"), visit("B", 11), visit("C", 12), swaps=[OTHER_NAME, ("1 DOCK RD", "9 SIDE ST")])
    assert [(*addressed(each)[1::2], found(each, "N3")[1]) for each in remit()] == [
        *(("Quay Clinic", ["C"], "5 Quay St"), ("Harbor Clinic", ["A", "B"], "1 Dock Rd"))
    ]


def test_an_unlisted_provider_is_told_of_a_denial_with_no_name_or_address(send, remit):
    send(visit("A", npi="1777777776"))
    deny_pended()
    [advice] = remit()
    assert (found(advice, "N1")[1], len(found(advice, "N3"))) == ("PE*Unlisted provider*XX*1777777776", 1)
    assert found(advice, "BPR")[0].startswith("H*0*")


def test_a_removed_providers_money_waits_for_it_and_holds_up_no_other(world, send, remit, sluice, tmp_path):
    send(visit("A"), visit("B", npi=OTHER_NPI))
    Provider.objects.filter(npi="1234567893", tax_id="990000001").delete()
    done = sluice("claims", "remit", "--out", tmp_path, "--json")
    assert (done.status, [each["npi"] for each in done.json["remittances"]]) == (3, [OTHER_NPI])
    assert done.json["reason"].endswith("A claim of each: 1.")
    assert Run.objects.get(kind="remittance").counts == {"remitted": 1, "waiting": 1}
    clerk, add = staff("*", of=[world]), url_of(Claim.objects.get(number=1), "provider")
    assert add in clerk.get("/admin/claims/claim/unlisted/").text
    assert clerk.get(add).status_code == 200
    list_provider(world)
    assert add not in clerk.get("/admin/claims/claim/unlisted/").text
    assert [addressed(each)[3] for each in remit()] == [["A"]]


def test_a_removed_provider_still_gets_a_reversal_and_owes_it(send, remit):
    send(visit("A"))
    remit()
    Provider.objects.all().delete()
    send(visit("VOID", frequency="8", original=1))
    assert (len(remit()), Remittance.objects.latest("pk").carried_forward) == (1, 7500)


def test_the_upgrade_lists_the_providers_that_were_paid_as_their_latest_claims_name_them(send):
    send(visit("A"), visit("PENDED", npi="1777777776"), claim("DENIED", ("99213", "1", "20200101"), npi=OTHER_NPI))
    send(visit("B", 11), swaps=[("1 DOCK RD", "2 DOCK RD")])
    send(visit("C", 12), swaps=[("990000001", "990000003")])
    Provider.objects.all().delete()
    if connection.vendor == "postgresql":  # The column as it was at that migration.
        connection.check_constraints()
        connection.cursor().execute('ALTER TABLE "N837" ALTER fields TYPE jsonb USING fields::jsonb')
    migrate("claims.migrations.0011_provider_history", "list_paid_providers")
    listed = Provider.objects.values_list("npi", "tax_id", "street", "in_network")
    assert set(listed) == {
        ("1234567893", "990000001", "2 DOCK RD", True),
        ("1234567893", "990000003", "1 DOCK RD", True),
    }
    assert ProviderChange.objects.filter(source="upgrade").count() == 2


def test_a_debt_is_taken_back_under_its_tax_id_from_any_submitter_and_under_no_other(world, send, remit):
    list_provider(world, tax_id="990000666")
    send(visit("A"))
    remit()
    send(visit("X", 11), swaps=[OTHER_TAX_ID])
    send(visit("B", 12), visit("C", 13), swaps=[OTHER_SUBMITTER])
    send(visit("VOID", frequency="8", original=1))
    assert [(addressed(each)[3], found(each, "BPR")[0].split("*")[1]) for each in remit()] == [
        *((["A"], "0"), (["X"], "75"), (["B", "C"], "75"))
    ]


def test_an_older_namespace_masks_the_provider_after_the_upgrade(send):
    send(visit("A"))
    namespace = Namespace.objects.get(name="DUP_CLAIM")
    namespace.versions.update(xml=namespace.current.xml.replace(' sensitive="Yes"', ""))
    assert sensitive_fields_of(namespace).fields == set()
    migrate("claims.migrations.0007_older_remittances", "mask_tax_ids")
    assert "provider" in sensitive_fields_of(namespace).fields


def test_an_835_never_replaces_another_file_of_its_name(send, sluice, tmp_path):
    send(visit("A"))
    remitting.start(Company.objects.get(), "tester")
    work.drain()
    (other := tmp_path / str(Remittance.objects.get())).write_text("From before a restore")
    done = sluice("claims", "remit", "--out", tmp_path)
    assert (done.status, "is not this 835" in done.err, other.read_text()) == (1, True, "From before a restore")
    other.unlink()
    assert (sluice("claims", "remit", "--out", tmp_path).status, other.exists()) == (0, True)


@pytest.mark.parametrize("unset", ["Payer", "PayerTaxId"])
def test_remitting_is_refused_until_the_payer_is_set(world, send, sluice, admin_client, tmp_path, unset):
    send(visit("A"))
    SystemSetting.objects.filter(name__startswith=unset).update(value="")
    done = sluice("claims", "remit", "--out", tmp_path / "out")
    assert (done.status, "PayerTaxId" in done.err, list(tmp_path.glob("out/*"))) == (1, True, [])
    assert "until its payer is set" in said(admin_client.post(f"{RUNS}prepare/{world.pk}/", follow=True))[0]
    assert not Run.objects.filter(kind="remittance").exists()


def test_a_company_with_no_payer_fails_the_schedule_but_holds_up_no_other(world, send, load_claims):
    send(visit("A"))
    load_claims(bill(visit("B"), control=9), company=Company.objects.create(name="Bare"), received=RECEIVED)
    deny_pended()
    job_types.switch(Job.objects.get(name="RemitClaims"), True)
    schedules.run_now(schedule := Schedule.objects.get(job="RemitClaims"))
    work.drain()
    assert (schedule.outcome, "Nothing is remitted for Bare" in schedule.message) == ("failed", True)
    assert PaymentRun.objects.get().company == world


def test_switching_the_job_on_remits_nothing_even_if_its_time_has_passed(send):
    send(visit("A"))
    Schedule.objects.filter(job="RemitClaims").update(due_at=timezone.now() - timedelta(days=2))
    job_types.switch(Job.objects.get(name="RemitClaims"), True)
    schedules.fire_due()
    assert not Run.objects.filter(kind="remittance").exists()


def test_every_way_to_start_remitting_takes_the_right_to_remit(world, send):
    send(visit("A"))
    lifecycle.cancel(run := remitting.start(world, "tester"), "tester")
    schedules.save(schedule := Schedule(job_id="RemitClaims", cron="@daily"), world)
    rights = ["change_job", "change_run", "view_run", "add_schedule", "change_schedule"]
    configurer, treasurer = staff(*rights, of=[world]), staff(*rights, "add_remittance", of=[world])
    form = {"value": world.pk, "cron": "* * * * *", "enabled": "on"}
    for url, data in [
        (url_of(schedule.job, "on"), {}),
        (url_of(schedule.job, "run"), {}),
        (url_of(run, "retry"), {}),
        (url_of(schedule, "run"), {}),
        (url_of(schedule), form),
        (url_of(schedule, "resume"), {}),
    ]:
        refused, allowed = (each.post(url, data) for each in (configurer, treasurer))
        if allowed.status_code == 200:
            allowed = say_yes(treasurer, allowed)
        assert (refused.status_code, allowed.status_code) == (403, 302), url
    configurer.post("/admin/engine/schedule/add/?for=RemitClaims", form)
    assert Schedule.objects.filter(company=world).count() == 1
    configurer.post(url_of(schedule.job, "off"))
    assert not Job.objects.get(name="RemitClaims").enabled


def test_institutional_and_dental_lines_have_their_own_qualifiers(world, load_claims, remit):
    load_claims(RICH["institutional"], received=RECEIVED)
    question = ["CLM*D1*90***11:B:1*Y*A*Y*Y**********PB", "LX*1", "SV3*AD:D1110*90"]
    load_claims(files.file_of(files.provider() + files.subscriber() + question, files.DENTAL, control=2))
    deny_pended()
    advice = [segment for each in remit() for segment in each]
    assert {(each[1], each[4], each[-1]) for each in advice if each[0] == "SVC"} == {
        *[("NU:0120", "", "2"), ("HC:J1100:JW", "0250", "4"), ("HC:80053", "0301", "1"), ("AD:D1110", "", "1")]
    }
    assert {"232*20260701", "233*20260703", "472*20260703", "472*19000101"} <= set(found(advice, "DTM"))
    assert "6R*L1" in found(advice, "REF")
    assert any(clp.startswith("D1*25*90*0*") for clp in found(advice, "CLP"))


def test_whatever_accepted_claims_hold_the_835_is_valid(world, load_claims, remit):
    rng = random.Random(835)
    for control in range(2, 32):
        data = RICH[rng.choice(list(RICH))].replace(b"000000001", b"%09d" % control)
        load_claims(with_one_element_changed(data, rng)[0], received=RECEIVED)
    deny_pended()
    assert sum(len(found(advice, "CLP")) for advice in remit()) == Decision.objects.count() > 30


@pytest.mark.parametrize("text", ["A*B~C:D^E", "Zoë 李\n\x1d", " ", "X" * 300, "*^:~|><!\\`{}[]@$%"])
def test_stored_text_cannot_break_the_file(send, remit, text):
    row = send(visit("A", patient="ZOE")).rows.get()
    for party in ("provider", "subscriber", "patient"):
        row.fields[party] |= dict.fromkeys(["id", "last", "first", "tax_id"], text)
    row.fields["lines"][0] |= {"code": text, "modifiers": [text], "revenue_code": text, "control": text}
    row.fields["facility"] = row.fields["frequency"] = text
    row.fields["provider"]["tax_id"] = "990000001"
    row.save()
    Claim.objects.update(patient_control=text)
    Provider.objects.update(**dict.fromkeys(["name", "street", "city", "state"], text[:200]), postal_code=text[:20])
    [advice] = remit()
    assert len(found(advice, "CLP")) == 1


def test_a_decision_that_does_not_balance_holds_up_only_its_payee(send, sluice, tmp_path):
    send(visit("A"), visit("B", npi=OTHER_NPI))
    Decision.objects.filter(claim__patient_control="A").update(paid=1)
    done = sluice("claims", "remit", "--out", tmp_path)
    assert (done.status, "is stalled" in done.err, len(list(tmp_path.glob("*.835")))) == (3, True, 1)
    assert "Hillside Medical Group. Claims 1, paid 75.00, carried forward 0.00." in done.out
    lifecycle.discard_set_aside(Run.objects.get(kind="remittance"), "tester")
    assert Decision.objects.get(to_remit=True).claim.patient_control == "A"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("PayerName", value) for value in ("", "A*B", "Zoë", "X" * 61, "A\nB")],
        *[("PayerId", "X"), ("PayerTaxId", "12-345678"), ("PayerState", "ZZ"), ("PayerPostalCode", "021101")],
    ],
)
def test_a_payer_that_would_spoil_an_835_is_refused(company, name, value):
    with pytest.raises(Refused, match=f"{name} must be"):
        system_settings.change(name, value, "tester", company)


def test_staff_remit_and_download_by_their_rights_and_never_see_a_tax_id(world, send):
    row = send(visit("A")).rows.get()
    row.fields["provider"]["id"] = ""
    row.save()
    list_provider(world, npi="")
    Claim.objects.update(billing_npi="")
    for model in (Claim, Decision):
        model.objects.update(payee="TIN 990000001")
    button, reader = f"{RUNS}prepare/{world.pk}/", staff("view_remittance", "view_paymentrun", of=[world])
    clerk = staff("*", of=[world], rights=(access.ACCESS, access.REVEAL))
    stranger = staff("*", of=[Company.objects.create(name="Other")])
    assert ["Prepare a" in each.get(RUNS).text for each in (clerk, reader, stranger)] == [True, False, False]
    assert [each.status_code for each in (clerk.get(button), reader.post(button), stranger.post(button))] == [
        *(405, 403, 404)
    ]
    clerk.post(url_of(clerk.post(button, follow=True).context["original"], "approve"))
    work.drain()
    remittance = Remittance.objects.get()
    for url in (LIST, url_of(remittance)):
        assert "Harbor Clinic" in (page := reader.get(url).text)
        assert "75.00" in page
        assert "990000001" not in page
    assert "990000001" not in clerk.get(url_of(remittance.run)).text
    download = url_of(remittance, "download")
    assert [each.get(download).status_code for each in (reader, stranger)] == [403, 404]
    assert "PE*Harbor Clinic*FI*990000001" in found(judged(clerk.get(download).getvalue()), "N1")
    assert AccessEvent.objects.get(action="download").subject == f"Remittance {remittance.pk}: 835"


def assert_each_is_there_once(folder):
    written = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert written == {str(each): open_stored(each.stored).read() for each in Remittance.objects.all()}
    assert sorted(Remittance.objects.values_list("number", flat=True)) == [1, 2]
    assert sorted(clp[0] for data in written.values() for clp in found(judged(data), "CLP")) == ["A", "B", "C"]


@pytest.mark.processes
@pytest.mark.parametrize(
    ("victim", "point"),
    [("command", "approved"), ("command", "before commit"), ("command", "exported"), ("worker", "before commit")],
)
def test_a_killed_command_remits_each_decision_once_when_run_again(commands, send, tmp_path, victim, point):
    send(visit("A"), visit("B", npi=OTHER_NPI), visit("C", 11))
    remit = ("claims", "remit", "--out", tmp_path / "out")
    killed = commands.run(tmp_path / "killed", victim, point, "remit", *remit, module="tests.crashing")
    assert (tmp_path / "killed").exists()
    assert killed.returncode == (-signal.SIGKILL if victim == "command" else 0)
    eventually(lambda: not commands.living())
    assert commands.run(*remit).returncode == 0
    assert_each_is_there_once(tmp_path / "out")


@pytest.mark.processes
def test_two_commands_at_once_write_each_file_once(commands, send, tmp_path):
    send(visit("A"), visit("B", npi=OTHER_NPI), visit("C", 11))
    both = [commands.start("claims", "remit", "--out", tmp_path / "out", "--json") for _ in range(2)]
    told = [json.loads(each.communicate(timeout=90)[0])["remittances"] for each in both]
    assert ([each.returncode for each in both], sum(map(len, told))) == ([0, 0], 2)
    assert_each_is_there_once(tmp_path / "out")
