"""Every page, endpoint and command that shows personal data is logged, and the log answers who saw whom."""

import re

import pytest
from django.contrib.auth.models import User
from django.core.management import get_commands, load_command_class
from django.db import DatabaseError, IntegrityError, OperationalError, connection, transaction
from django.test import Client
from django.urls import reverse

from claims.models import Claim, ClaimFile
from dedupe.models import Item
from engine.access import log, rights
from engine.admin.pages import url_of
from engine.commands import AppCommand
from engine.files.storage import chunks_of
from engine.models import AccessEvent, AccessMention, Company, Run
from engine.nodes import work
from intake.models import IntakeFile, Member
from intake.services import identity
from revenue.models import ServicePoint
from sluice import django_cli
from tests.builders import EXAMPLES, dependent, records_in, subscriber, tax_id, xml_file
from tests.dedupe.messages import message, payment
from tests.sluice.secret_company import SECRET
from tests.sluice.url_walk import endpoints, walk
from tests.staff import program, staff

LOG = "/admin/engine/accessevent/"
# A member's name and id, the claims' patient control numbers, and a service point's and an item's numbers.
PERSONAL = re.compile(rf"Pat1\b|{tax_id(1)}|{SECRET}\d|Quillon")
# A new command goes here only if it neither prints nor writes personal data. Any other goes in the test of commands.
IMPERSONAL = {
    *(
        "alerts",
        "audit",
        "demo",
        "serve",
        "setting",
        "worker",
        "reset-second-factor",
        "createsuperuser",
        "changepassword",
    ),
    *("token create", "token list", "token revoke"),
    *("claims balances", "claims discard", "claims reference", "dedupe define", "dedupe listen", "enrichment deploy"),
    *("intake define", "intake discard", "intake merge", "intake profile", "intake reverse", "intake schema"),
    *("intake template", "intake translate", "revenue discard"),
}
WITHOUT_A_DATABASE = {"claims check", "enrichment map"}
# These log by the same code as a command that is run here, or are tested with the backups and the drop folders.
TESTED_ELSEWHERE = {
    *("claims release", "intake release", "revenue release", "enrichment run"),
    *("backup", "copy-database", "drops"),
}


@pytest.fixture
def marked(theirs):
    ServicePoint.objects.update(number="Quillon")
    Item.objects.update(name="Quillon")
    return theirs


@pytest.fixture
def people(load):
    """Two subscribers, each from a file of their own, and the first one's child."""
    load(xml_file(subscriber(1), dependent(3, of=1)))
    load(xml_file(subscriber(2)))
    return [Member.objects.get(number=tax_id(number)) for number in (1, 2, 3)]


def trusted(company):
    return staff("*", of=[company], rights=rights.COMPANY_RIGHTS)


def latest():
    return AccessEvent.objects.order_by("pk").values_list("pk", flat=True).last() or 0


def seen(sluice, *question):
    return [(each["who"], each["action"], each["object"]) for each in sluice("audit", "--json", *question).json]


def whole_log():
    return " ".join(AccessEvent.objects.values_list("subject", flat=True))


@pytest.mark.any_database
def test_no_page_shows_personal_data_or_gives_a_file_unlogged(marked, shared, sluice):
    client, showing_the_member = trusted(marked[Company]), 0
    for url, model, _ in walk(marked | shared):
        if model in shared or "logout" in url:
            continue
        before = latest()
        response = client.get(url)
        is_file = response.has_header("Content-Disposition")
        entries = AccessEvent.objects.filter(pk__gt=before, actor=client.user.username)
        if is_file or PERSONAL.search(response.text):
            assert entries.filter(company=marked[Company], action="download" if is_file else "view").count() == 1, url
        if not is_file and "Pat1 " in response.text:
            assert entries.filter(mentions__kind="intake.member", mentions__key=marked[Member].pk).exists(), url
            showing_the_member += 1
    assert showing_the_member >= 4
    assert not PERSONAL.search(sluice("audit", "--json").out)
    assert f"{SECRET}.csv" not in whole_log()


@pytest.mark.any_database
def test_no_endpoint_shows_personal_data_or_gives_a_file_unlogged(marked):
    client, logged = program("*", of=[marked[Company]], rights=rights.COMPANY_RIGHTS), set()
    for name, url in endpoints(marked):
        before, response = latest(), client.get(url)
        if response.has_header("Content-Disposition") or PERSONAL.search(response.getvalue().decode()):
            assert latest() > before, url
        logged |= {name} if latest() > before else set()
    assert {"claims_reply", "dedupe_file"} <= logged
    sent = client.post("/api/v1/dedupe/messages", message([payment(3)], group="N", Namespace=SECRET), "text/plain")
    entry = AccessEvent.objects.latest("pk")
    assert (sent.status_code, entry.action, entry.actor) == (200, "export", client.user.username)
    assert entry.subject.endswith(": reply")


@pytest.mark.any_database
def test_every_command_that_gives_personal_data_is_an_export(marked, sluice, tmp_path, load, monkeypatch):
    def saved(name, data):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / name

    monkeypatch.setattr("enrichment.services.streams.check_can_run", lambda _: None)  # Its one event is not JSON.
    whose, out = ("--company", marked[Company].name), ("--out", tmp_path / "out.xlsx")
    mine = {"profile": SECRET, "group": SECRET}
    flawed = load(xml_file(subscriber(5), subscriber(6, BirthDate="never"), **mine))
    tried = load(xml_file(subscriber(7), **mine), dry_run=True)
    table = "PAYMENT_ID,ACCOUNT,ROUTING_TRANSIT,AMOUNT\n8,1,2,3\n"
    commands = {
        "claims export": (*out, *whose),
        "claims list": whose,
        "claims load": (saved("again.837", b"".join(chunks_of(marked[ClaimFile].stored))), "--acks", tmp_path, *whose),
        "claims remit": ("--out", tmp_path, *whose),
        "dedupe check": (saved("a.csv", table), "--namespace", SECRET),
        "dedupe send": (saved("message", message([payment(3)], group="N", Namespace=SECRET)),),
        "dumpdata": ("intake.member",),
        "enrichment replay": (SECRET,),
        "intake coverage": ("--group", SECRET, "--on", "2026-02-01", *out),
        "intake load": (saved("b.xml", xml_file(subscriber(8, BirthDate="never"), **mine)),),
        "intake members": ("--group", SECRET),
        "intake rejects": (flawed.pk, *out),
        "intake report": (tried.pk, *out),
        "revenue days": ("--point", "Quillon"),
        "revenue import": (saved("c.csv", "service_point,timestamp,kwh\nA,2026-01-01,5\nA,never,5\n"), *whose),
        "revenue run": ("--export", tmp_path / "report.csv", *whose),
    }
    assert sorted(set(own_commands()) - {*commands, *IMPERSONAL, *WITHOUT_A_DATABASE, *TESTED_ELSEWHERE}) == []
    for name, arguments in commands.items():
        before, done = latest(), sluice(*name.split(), *arguments)
        assert done.status in (0, 3), (name, done.err)
        assert AccessEvent.objects.filter(pk__gt=before, action="export", company=marked[Company]).exists(), name
    assert not re.search(rf"{PERSONAL.pattern}|\.(csv|xml|xlsx)", whole_log())


def own_commands():
    for name, app in get_commands().items():
        if not app.startswith(("django", "axes", "guardian", "tests")):
            command = load_command_class(app, name)
            yield from (f"{name} {each}" for each in command.offered()) if isinstance(command, AppCommand) else [name]


def test_the_log_tells_who_has_seen_a_member_and_nobody_else(people, company, sluice, tmp_path):
    first, second, _ = people
    client = trusted(company)
    name, (its_file, other_file) = client.user.username, IntakeFile.objects.order_by("pk")
    [record] = [each for each in records_in(its_file) if each.member_id == first.pk]
    for url in (url_of(second), url_of(other_file, "download"), url_of(first), url_of(record)):
        client.get(url)
    client.get(url_of(its_file, "download"))
    client.get("/admin/intake/member/")
    client.post("/admin/search/", {"q": "Pat2"})
    client.post("/admin/search/", {"q": "Pat1"})
    sluice("intake", "members", "--group", "2012")
    *by_page, by_command = seen(sluice, "--member", tax_id(1))
    assert by_page == [
        (name, "view", f"Member {first.pk}"),
        (name, "view", f"Record {record.number} of file {its_file.pk}"),
        (name, "download", log.name_of(its_file)),
        (name, "view", "The list of members"),
        (name, "search", "The search page"),
    ]
    assert by_command[1:] == ("export", "The members of 2012")
    assert seen(sluice, "--member-key", first.pk, "--action", "download", "--user", name.upper()) == [by_page[2]]
    assert seen(sluice, "--to", "2001-01-01") == seen(sluice, "--from", "9999-12-31") == []
    assert sluice("audit", "--member", "123456789").status == 1


def test_a_member_is_traced_through_claims_but_not_through_exports_from_before(load, load_claims, company, sluice):
    sluice("intake", "members", "--group", "2012")
    load(EXAMPLES / "families.xml")
    sluice("claims", "list")
    file = load_claims(EXAMPLES.parent / "claims" / "visits.837")
    claim, client = Claim.objects.exclude(member=None).earliest("pk"), trusted(company)
    for url in (url_of(claim), url_of(claim.row), url_of(file, "download")):
        client.get(url)
    sluice("claims", "list")
    assert [each[2] for each in seen(sluice, "--member-key", claim.member_id)] == [
        f"Claim {claim.number}",
        f"N837 row {claim.number} of claim file {file.pk}",
        f"Claim file {file.pk}",
        "The claims of Prototype",
    ]


def test_a_member_is_found_under_a_former_id_and_with_a_merged_twin(people, company, sluice):
    first, second, _ = people
    trusted(company).get(url_of(second))
    identity.correct_id(first, tax_id(9), "tester", seen=identity.propose_id(first, tax_id(9)).versions)
    first.refresh_from_db()
    identity.merge(first, second, "tester", seen=identity.propose_merge(first, second).versions)
    for number in (1, 2, 9):
        assert [each[2] for each in seen(sluice, "--member", tax_id(number))] == [f"Member {second.pk}"]


def test_the_admin_answers_both_questions_and_keeps_the_typed_id_out_of_addresses(people, company, admin_client):
    first, second, _ = people
    clerk, auditor = staff("view_member", of=[company]), staff("view_accessevent", "view_member", of=[company])
    assert LOG not in clerk.get(url_of(first)).text
    clerk.get(url_of(second))
    assert f"{LOG}?member={second.pk}" in auditor.get(url_of(second)).text
    assert f"{LOG}?user={clerk.user}" in admin_client.get(url_of(clerk.user)).text
    asked = auditor.post(LOG, {"member_id": tax_id(1)})
    assert asked.url == f"{LOG}?member={first.pk}"
    assert [each.actor for each in auditor.get(asked.url).context["cl"].result_list] == [clerk.user.username]
    did = auditor.get(LOG, {"user": clerk.user.username}).context["cl"].result_list
    assert [each.action for each in did] == ["view", "view", "sign_in"]
    assert {each.action for each in auditor.get(LOG, {"company__isnull": True}).context["cl"].result_list} == {
        "sign_in"
    }
    rows = auditor.get(f"{LOG}export/?type=csv&member={first.pk}").getvalue().decode().splitlines()
    assert len(rows) == 2 and f"{clerk.user},view,Member {first.pk},Prototype" in rows[1]
    assert tax_id(1) not in whole_log()
    for query in ("member=0", "member=x", "first=never", "did=nothing"):
        assert auditor.get(f"{LOG}?{query}").context["cl"].result_list == []


def test_a_list_of_two_companies_is_logged_for_each_and_sign_ins_take_access_to_all(theirs, company, admin_client):
    admin_client.get("/admin/intake/member/")
    auditor = staff("view_accessevent", of=[theirs[Company]])
    entries = auditor.get(LOG, {"user": "admin"}).context["cl"].result_list
    assert [list(each.mentions.values_list("key", flat=True)) for each in entries] == [[theirs[Member].pk]]
    assert AccessEvent.objects.filter(actor="admin", action="view").count() == 2
    assert auditor.get(url_of(AccessEvent.objects.filter(action="sign_in").first())).status_code != 200


def test_a_search_that_finds_nothing_is_logged_without_its_text(company):
    client = trusted(company)
    for url in ("/admin/search/", "/admin/intake/member/", "/admin/claims/claim/"):
        client.post(url, {"who" if "claim" in url else "q": "Quillon"})
    client.get("/admin/claims/fee/?q=Quillon")
    client.get("/admin/dedupe/unit/?item=Quillon")
    assert AccessEvent.objects.filter(action="search", company=company).count() == 5
    assert "Quillon" not in whole_log()


def test_a_page_that_refreshes_itself_is_logged_once_and_any_other_each_time(people, queue, company):
    client, file = trusted(company), queue(xml_file(subscriber(4)))
    assert file.run.status == Run.Status.RUNNING
    for url in [url_of(file), url_of(people[1])] * 3:
        client.get(url)
    assert AccessEvent.objects.filter(action="view").count() == 1 + 3
    work.drain()
    client.get(url_of(file))
    assert AccessEvent.objects.filter(action="view").count() == 1 + 3 + 1


def test_nothing_is_shown_if_the_entry_cannot_be_written(people, company, monkeypatch):
    def fail(*args, **kwargs):
        raise DatabaseError

    client = trusted(company)
    client.raise_request_exception = False
    monkeypatch.setattr(AccessEvent, "save", fail)
    response = client.get(url_of(people[0]))
    assert (response.status_code, "Pat1" in response.text) == (500, False)


def test_sign_ins_are_logged_but_not_a_name_that_may_be_a_password(sluice):
    User.objects.create_user("mia", password="open sesame", is_staff=True)
    client = Client()
    for name, password in [("open sesame", "mia"), ("mia", "wrong"), ("mia", "open sesame")]:
        client.post(reverse("admin:login"), {"username": name, "password": password})
    client.post(reverse("admin:logout"))
    assert [each[:2] for each in seen(sluice)] == [("mia", "denied"), ("mia", "sign_in"), ("mia", "sign_out")]


@pytest.mark.parametrize("model", [AccessEvent, AccessMention])
def test_neither_the_orm_nor_sql_can_change_the_log(company, model):
    def sql(statement):
        with connection.cursor() as cursor:
            cursor.execute(statement.format(model._meta.db_table))

    log.record(AccessEvent.Action.VIEW, "Company", company, "mia", [company])
    row, rows = model.objects.get(), model.objects.all()
    by_orm = [row.save, row.delete, rows.delete, lambda: rows.update(id=row.pk)]
    for change in [*by_orm, lambda: sql("UPDATE {} SET id = id"), lambda: sql("DELETE FROM {}")]:
        with pytest.raises(IntegrityError, match="cannot be changed"), transaction.atomic():
            change()
    assert model.objects.get() == row


def test_a_command_names_a_lock_that_outlasts_its_wait(monkeypatch, db):
    def locked(utility):
        raise OperationalError("database is locked")

    monkeypatch.setattr(django_cli.Utility, "execute", locked)
    with pytest.raises(SystemExit, match="keeping it locked"):
        django_cli.run(["claims", "list"])
