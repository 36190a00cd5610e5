"""Each ready-made group does a whole day's work, none of another's, and is shown nothing that it may not use."""

import re
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.db import transaction

from claims.models import Claim, Fee, PaymentRun
from dedupe.models import Unit
from engine.access import rights
from engine.access.roles import ROLES
from engine.admin.pages import url_of
from engine.models import AccessEvent, Company, DropFolder, DroppedFile, Schedule
from enrichment.models import Event
from intake.models import GroupCustomer, IntakeFile, Member, UnmatchedTable
from revenue.models import Finding, TaskTemplate
from tests.builders import EXAMPLES
from tests.groups import JOBS, ready_made
from tests.staff import in_group, say_yes


def as_proposed(name, company):
    """A user of the group, with the rights that the page for a new user proposes."""
    return in_group(name, of=[company], rights={rights.ACCESS, ROLES[name].right} - {""})


def set_a_fee(client, theirs):
    form = {"company": theirs[Company].pk, "code": "99999", "effective": "2026-01-01", "amount": "12.50"}
    client.post("/admin/claims/fee/add/", form)
    return Fee.objects.filter(code="99999").exists()


def upload_a_file(client, theirs):
    before = IntakeFile.objects.count()
    with (EXAMPLES / "changes.834").open("rb") as file:
        client.post("/admin/intake/intakefile/add/", {"file": file, "profile": theirs[IntakeFile].profile_id})
    return IntakeFile.objects.count() > before


def match_columns(client, theirs):
    return "Save and queue" in client.get(url_of(theirs[UnmatchedTable])).text


def translate_values(client, theirs):
    return client.post(url_of(theirs[IntakeFile].profile, "translations")).status_code == 302


def merge_members(client, theirs):
    return client.get(url_of(theirs[Member], "merge")).status_code == 200


def deny_a_claim(client, theirs):
    claim = Claim.objects.get(pk=theirs[Claim].pk)
    client.post(url_of(claim, "deny"), {"seen": claim.sequence, "code": "PR-31", "reason": "No."})
    return Claim.objects.get(pk=claim.pk).sequence > claim.sequence


def approve_payments(client, theirs):
    return client.get(url_of(theirs[PaymentRun], "approve")).status_code in (200, 302)


def decide_duplicates(client, theirs):
    unit = theirs[Unit].namespace.units.filter(status=Unit.Status.IN_REVIEW).earliest("pk")
    if (asking := client.post(url_of(unit, "review"), {"action": "dup rest"})).status_code == 200:
        say_yes(client, asking)
    return unit.hits.exclude(decision="").exists()


def replay_an_event(client, theirs):
    return client.post(url_of(theirs[Event], "replay")).status_code == 302


def confirm_a_finding(client, theirs):
    client.post(url_of(theirs[Finding], "decide"), {"status": "confirmed"})
    return Finding.objects.filter(status="confirmed").exists()


def add_a_folder(client, theirs, kind):
    client.post("/admin/engine/dropfolder/add/", {"company": theirs[Company].pk, "kind": kind, "path": kind})
    return DropFolder.objects.filter(path=kind).exists()


def add_a_folder_for_readings(client, theirs):
    return add_a_folder(client, theirs, "readings")


def add_a_folder_for_claims(client, theirs):
    return add_a_folder(client, theirs, "claims")


def see_refused_enrollment_files(client, theirs):
    return client.get(url_of(theirs[DroppedFile])).status_code == 200


def schedule_a_task(client, theirs):
    page = client.get(url := url_of(theirs[TaskTemplate]))
    if page.status_code == 200 and (form := page.context["adminform"].form).fields:
        client.post(url, {field.name: field.value() or "" for field in form} | {"cron": "0 5 * * *"})
    return Schedule.objects.filter(cron="0 5 * * *", enabled=True).exists()


def export_coverage(client, theirs):
    form = {"group": theirs[GroupCustomer].pk, "month": "2026-01", "type": "csv"}
    return client.post("/admin/intake/member/coverage/", form).streaming


def export_claims(client, theirs):
    form = {"company": theirs[Company].pk, "by": "decided", "type": "csv"}
    return client.post("/admin/claims/claim/export/", form).streaming


def explain_a_claim(client, theirs):
    claim = Claim.objects.filter(company=theirs[Company]).earliest("pk")
    pages = [url_of(claim), f"/admin/claims/claim/family/{theirs[Member].pk}/", url_of(theirs[Member])]
    return all(client.get(url).status_code == 200 for url in pages) and (
        client.post(url_of(claim, "explanation")).status_code != 403
    )


def read_the_log_of_access(client, theirs):
    return client.get(url_of(theirs[AccessEvent])).status_code == 200


def see_who_has_access(client, theirs):
    return client.get("/admin/engine/company/who-has-access/").status_code == 200


DAYS = {
    "Configurer": [
        set_a_fee,
        translate_values,
        replay_an_event,
        add_a_folder_for_readings,
        add_a_folder_for_claims,
        see_refused_enrollment_files,
    ],
    "Intake operator": [
        upload_a_file,
        match_columns,
        translate_values,
        merge_members,
        replay_an_event,
        see_refused_enrollment_files,
        export_coverage,
    ],
    "Claims examiner": [deny_a_claim, explain_a_claim],
    "Finance": [approve_payments, explain_a_claim, export_coverage, export_claims],
    "Member service": [explain_a_claim],
    "Duplicate reviewer": [decide_duplicates],
    "Analyst": [confirm_a_finding, add_a_folder_for_readings, schedule_a_task],
    "Auditor": [read_the_log_of_access, see_who_has_access, see_refused_enrollment_files, export_claims],
}


@pytest.mark.parametrize("name", ROLES)
def test_each_group_does_its_whole_day_and_nothing_of_the_others(theirs, name):
    client = as_proposed(name, theirs[Company])
    tasks = dict.fromkeys(task for day in DAYS.values() for task in day)
    assert {task.__name__ for task in tasks if task(client, theirs)} == {task.__name__ for task in DAYS[name]}


class Offers(HTMLParser):
    """A page's links and buttons, each as its method, its address and what it sends."""

    def __init__(self, url, text):
        super().__init__()
        self.url, self.form, self.hidden, self.found = url, {}, {}, []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        sent = {given["name"]: given.get("value") or ""} if "name" in given else {}
        kind = given.get("type", "submit" if tag == "button" else "")
        if tag == "a" and "href" in given:
            self.found.append(("get", urljoin(self.url, given["href"]), {}))
        elif tag == "form":
            self.form, self.hidden = given, {}
        elif kind == "hidden":
            self.hidden |= sent
        elif kind == "submit" and self.form.get("method") == "post" and "disabled" not in given:
            address = given.get("formaction") or self.form.get("action") or ""
            self.found.append(("post", urljoin(self.url, address), self.hidden | sent))

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = {}


@pytest.mark.any_database
@pytest.mark.parametrize("name", ROLES)
def test_no_tile_link_or_button_leads_a_group_to_a_refusal(theirs, name):
    """One page of each sort is opened, and each button is pressed and its work undone."""
    client, waiting, seen, refused = in_group(name, of=[theirs[Company]], rights=[rights.ACCESS]), [], set(), []
    waiting.append(("", "get", "/admin/", {}))
    for source, method, url, sent in waiting:
        sort = (method, re.sub(r"\d+", "1", urlsplit(url).path))
        if sort in seen or not url.startswith("/admin/") or url == "/admin/logout/":
            continue
        seen.add(sort)
        with transaction.atomic():
            response = getattr(client, method)(url, sent or None, follow=True)
            transaction.set_rollback(True)
        if response.status_code == 403:
            refused.append(f"{source} offers {method} {url}")
        elif method == "get" and not response.streaming and "html" in response["Content-Type"]:
            waiting += [(url, *offer) for offer in Offers(response.request["PATH_INFO"], response.text).found]
    assert refused == []
    assert len(seen) > 10


@pytest.mark.parametrize("name", ["Auditor", "Member service"])
def test_a_group_that_changes_nothing_can_only_view(db, name):
    assert {each.codename.split("_")[0] for each in ready_made(name).permissions.all()} - {"export"} == {"view"}


@pytest.mark.database
def test_migrating_again_undoes_nothing_that_staff_did(db):
    ready_made("Analyst").permissions.clear()
    Group.objects.filter(name="Auditor").delete()
    call_command("migrate", verbosity=0)
    assert set(Group.objects.values_list("name", flat=True)) == set(ROLES) - {"Auditor"}
    assert set(JOBS.GROUPS) == set(ROLES)
    assert not Group.objects.get(name="Analyst").permissions.exists()
