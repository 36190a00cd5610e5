from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from threading import Barrier

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test import Client
from django.urls import reverse
from playwright.sync_api import expect

from engine.access.rights import ACCESS, grant
from engine.admin.editors import render_diff
from engine.admin.pages import url_of
from engine.errors import Refused
from engine.models import Company
from intake.models import DefinitionType, IntakeProfileDefinition
from intake.rules.definitions.starter import STARTER
from intake.services.definitions import versions
from tests.groups import ready_made
from tests.intake.definition_texts import EXAMPLE, SCHEMA_V2
from tests.staff import say_yes

EDITED = EXAMPLE._replace(schema=SCHEMA_V2)


@pytest.fixture
def definition(company):
    return versions.define(company, "Members", "Enrollment", *EXAMPLE, "setup").definition


def staff(name, company, rights=("view", "change", "add", "delete")):
    user = User.objects.create(username=name, is_staff=True)
    codenames = [f"{right}_intakeprofiledefinition" for right in rights]
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    grant(ACCESS, user, company, company, "setup")
    return user


class Desk:
    """One user at the definition's page."""

    def __init__(self, user, definition):
        self.user, self.url, self.client = user, url_of(definition), Client()
        self.client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")

    def press(self, action, texts=EDITED, seen=1, **more):
        typed = {name: text.replace("\n", "\r\n") for name, text in texts._asdict().items()}
        return self.client.post(self.url, {"action": action, "seen": seen, **typed, **more}, follow=True)

    def sees(self):
        return self.client.get(self.url).text


@pytest.fixture
def ann(definition):
    user = staff("ann", definition.company, rights=())
    user.groups.add(ready_made("Configurer"))
    return Desk(user, definition)


@pytest.fixture
def bob(definition):
    return Desk(staff("bob", definition.company), definition)


@pytest.fixture
def root(definition):
    return Desk(User.objects.create_superuser("root"), definition)


def state(definition):
    definition.refresh_from_db()
    return versions.version_number(definition), str(definition.checked_out_by or "")


def at_once(*jobs):
    """Each job's result, or None if it was refused."""
    barrier = Barrier(len(jobs))

    def attempt(job):
        barrier.wait()
        try:
            return job() or True
        except Refused:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(attempt, jobs))


@pytest.mark.database
def test_the_migration_gives_three_type_codes_and_staff_add_more(root):
    DefinitionType.objects.exclude(code="Enrollment").delete()
    import_module("intake.migrations.0002_definition_types").add_codes(apps, None)
    add = reverse("admin:intake_definitiontype_add")
    root.client.post(add, {"code": "Payroll"})
    assert "This code exists already." in root.client.post(add, {"code": "BILLING"}).text
    assert list(map(str, DefinitionType.objects.all())) == ["Billing", "Enrollment", "Participation", "Payroll"]


def test_a_new_definition_is_checked_out_to_its_creator_with_a_starter(definition, ann):
    add = reverse("admin:intake_intakeprofiledefinition_add")
    form = {"company": definition.company_id, "type": definition.type_id}
    assert "a definition of this name already" in ann.client.post(add, {"name": "MEMBERS", **form}).text
    assert "Checked out to you" in ann.client.post(add, {"name": "Dental", **form}, follow=True).text
    dental = IntakeProfileDefinition.objects.get(name="Dental")
    assert (state(dental), versions.draft_of(dental)) == ((0, "ann"), STARTER)


def test_a_check_in_makes_a_version_and_the_history_shows_it(definition, ann):
    ann.press("check_out")
    assert "Checked in version 2" in ann.press("check_in", comment="Adds <email>").text
    assert (state(definition), versions.texts_of(definition.current)) == ((2, ""), EDITED)
    history = ann.client.get(url_of(definition, "history")).text
    assert "Checked in version 2.</strong> Adds &lt;email&gt;" in history
    assert "<td>ann</td>" in history
    assert "Checked out." in history
    assert history.partition('id="content"')[2].count("<summary>") == 4


def test_a_check_in_with_no_change_only_ends_the_check_out(definition, ann):
    ann.press("check_out")
    assert "no new version" in ann.press("check_in", EXAMPLE).text
    assert state(definition) == (1, "")


def test_a_draft_is_seen_only_by_its_holder_and_undo_discards_it(definition, ann, bob):
    ann.press("check_out")
    ann.press("save_draft")
    ann.press("check_out")
    assert ("HireDate" in ann.sees(), "HireDate" in bob.sees()) == (True, False)
    say_yes(ann.client, ann.press("undo"))
    assert "HireDate" not in ann.press("check_out").text
    assert state(definition) == (1, "ann")


def test_undoing_a_check_out_asks_first_and_a_no_keeps_what_was_typed(definition, ann):
    ann.press("check_out")
    assert ann.press("undo").context["sizes"]["Lines that the draft changes"] != "0"
    assert state(definition) == (1, "ann") and "HireDate" in ann.sees()


@pytest.mark.parametrize("action", ["check_out", "save_draft", "check_in", "resume", "undo", "break"])
def test_nobody_else_can_act_on_a_check_out(definition, ann, bob, action):
    ann.press("check_out")
    assert '<li class="error">' in bob.press(action, holder="ann").text
    assert (state(definition), versions.draft_of(definition)) == ((1, "ann"), EXAMPLE)


def test_a_check_in_needs_a_check_out(definition, ann):
    assert "You do not have Members checked out" in ann.press("check_in").text
    assert state(definition) == (1, "")


def test_mistakes_name_their_tab_and_line_and_the_text_is_kept(definition, ann):
    ann.press("check_out")
    wrong = EDITED._replace(file="\n\n<Oops/>", record=EXAMPLE.record.replace("Integer", "Count"))
    page = ann.press("check_in", wrong).text
    assert "File, line 3</a>: The outermost element is &lt;Oops&gt;" in page
    assert "Record, line 8</a>" in page
    assert (state(definition), versions.draft_of(definition)) == ((1, "ann"), wrong)


@pytest.mark.parametrize("record", ["\x00", "x" * 1_000_001], ids=["null", "long"])
@pytest.mark.database
def test_text_that_cannot_be_stored_is_refused_and_kept_on_the_page(definition, ann, record):
    ann.press("check_out")
    page = ann.press("check_in", EDITED._replace(record=record)).text
    assert '<li class="error">' in page
    assert "HireDate" in page
    assert state(definition) == (1, "ann")


def test_typed_text_survives_a_broken_check_out(definition, ann, root):
    ann.press("check_out")
    ann.press("save_draft")
    asking = root.press("break", holder="ann")
    assert state(definition) == (1, "ann") and asking.context["question"].sizes["Lines that the draft changes"] > 0
    say_yes(root.client, asking)
    page = ann.press("check_in").text
    assert "HireDate" in page
    assert "Check out and keep this text" in page
    ann.press("resume")
    assert (state(definition), versions.draft_of(definition)) == ((1, "ann"), EDITED)
    assert "Broke the check-out. It was checked out by ann." in ann.client.get(url_of(definition, "history")).text


def test_a_break_spares_whoever_checked_out_since_the_page_was_shown(definition, bob, root):
    bob.press("check_out")
    assert "nothing was broken" in root.press("break", holder="ann").text
    assert state(definition) == (1, "bob")


@pytest.mark.database
def test_a_stale_page_warns_before_it_replaces_a_newer_version(definition, ann, bob):
    bob.press("check_out")
    bob.press("check_in")
    ann.press("check_out")
    page = ann.press("check_in", EXAMPLE, seen=1).text
    assert "After this text was opened, bob checked in version 2" in page
    assert 'name="seen" value="2"' in page
    assert state(definition) == (2, "ann")


def test_the_holder_can_rename_a_definition_but_not_move_it(definition, ann, bob):
    other = Company.objects.create(name="Other")
    versions.define(definition.company, "Dental", "Enrollment", *EXAMPLE, "setup")
    ann.press("check_out")

    def rename(desk, name):
        form = {"name": name, "type": definition.type_id, "company": other.pk}
        return desk.client.post(url_of(definition, "rename"), form, follow=True).text

    rename(ann, "People")
    assert "Choose another name" in rename(ann, "dental")
    assert "People has been checked out by ann" in rename(bob, "Mine")
    definition.refresh_from_db()
    assert (definition.name, definition.company.name) == ("People", "Prototype")


def test_a_definition_is_not_deleted_under_its_holder(definition, ann, bob):
    ann.press("check_out")
    assert bob.client.post(url_of(definition, "delete"), {"post": "yes"}).status_code == 403
    ann.client.post(url_of(definition, "delete"), {"post": "yes"})
    assert not IntakeProfileDefinition.objects.exists()


def test_a_viewer_reads_and_changes_nothing(definition):
    viewer = Desk(staff("viewer", definition.company, ["view"]), definition)
    assert "TaxId" in viewer.sees()
    assert 'name="action"' not in viewer.sees()
    assert viewer.press("check_out").status_code == 403
    assert viewer.client.get(url_of(definition, "rename")).status_code == 403


def test_staff_of_another_company_find_nothing(definition):
    stranger = Desk(staff("stranger", Company.objects.create(name="Other")), definition)
    assert stranger.press("check_out").status_code == 404
    assert {stranger.client.get(url_of(definition, view)).status_code for view in ("change", "history")} == {404}
    assert "Members" not in stranger.client.get(reverse("admin:intake_intakeprofiledefinition_changelist")).text


def test_a_get_changes_nothing(definition, ann):
    ann.client.get(ann.url, {"action": "check_out"})
    assert state(definition) == (1, "")


def test_a_diff_numbers_and_escapes_the_changed_lines():
    diff = render_diff("a\n<b>\n", "a\n<script>\n")
    assert '<tr class="removed"><td>2</td><td></td><td>-</td><td>&lt;b&gt;</td></tr>' in diff
    assert '<tr class="added"><td></td><td>2</td><td>+</td><td>&lt;script&gt;</td></tr>' in diff
    assert render_diff("a\r\n", "a") == render_diff("", "") == ""


@pytest.mark.django_db(transaction=True)
@pytest.mark.database
def test_of_two_users_at_once_one_gets_the_check_out(definition, ann, bob):
    for _ in range(5):
        won = at_once(*(lambda user=desk.user: versions.check_out(definition, user) for desk in (ann, bob)))
        [winner] = [desk.user for desk, result in zip((ann, bob), won, strict=True) if result]
        assert state(definition) == (1, winner.username)
        versions.undo_check_out(definition, winner)


@pytest.mark.django_db(transaction=True)
@pytest.mark.database
def test_of_a_check_in_and_a_break_at_once_one_wins(definition, ann, root):
    versions.check_out(definition, ann.user)
    version, broken = at_once(
        lambda: versions.check_in(definition, EDITED, 1, "", ann.user),
        lambda: versions.break_check_out(definition, "ann", root.user),
    )
    assert bool(version) != bool(broken)
    assert state(definition) == (2 if version else 1, "")


@pytest.mark.django_db(transaction=True)
@pytest.mark.database
def test_two_defines_of_one_new_name_at_once_make_two_versions_of_one_definition(definition):
    first, second = at_once(
        lambda: versions.define(definition.company, "Dental", "Enrollment", EXAMPLE.schema, None, None, "one"),
        lambda: versions.define(definition.company, "DENTAL", "Enrollment", SCHEMA_V2, None, None, "two"),
    )
    assert first.definition == second.definition
    assert {first.number, second.number} == {1, 2}


def type_into(page, tab, text):
    page.locator(f"#tab-{tab}").click()
    page.locator(f"#panel-{tab} .ace_content").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def press(page, label):
    with page.expect_navigation():
        page.get_by_role("button", name=label, exact=True).click()


@pytest.mark.browser
def test_staff_check_out_correct_a_mistake_and_check_in(page, sign_in, shot, definition, ann):
    sign_in(ann.user)
    page.goto(ann.url)
    expect(page.get_by_role("tab")).to_have_text(["Fields (IntakeProfileDefinition)", "File", "Record"])
    expect(page.locator("#panel-schema .ace_tag-name").first).to_have_text("RecordSchema")
    shot("definition")
    type_into(page, "schema", "read-only")
    expect(page.locator("#id_schema")).to_have_value(EXAMPLE.schema)

    press(page, "Check out")
    type_into(page, "file", EXAMPLE.file.replace("Money", "Cash"))
    type_into(page, "schema", SCHEMA_V2)
    page.get_by_label("Comment").fill("Adds email and employment")
    press(page, "Check in")
    expect(page.get_by_role("alert")).to_contain_text('File, line 9: <DataType> cannot be "Cash"')
    expect(page.locator("#panel-file .ace_gutter-cell.ace_error")).to_have_text("9")
    expect(page.locator("#panel-schema")).to_be_hidden()
    shot("definition-mistake")

    type_into(page, "file", EXAMPLE.file)
    press(page, "Check in")
    assert (state(definition), versions.texts_of(definition.current)) == ((2, ""), EDITED)
    page.get_by_role("link", name="History").click()
    expect(page.get_by_text("Adds email and employment")).to_be_visible()
    expect(page.locator("details[open] .removed").first).to_contain_text('MAX="60"')
    shot("definition-history")


@pytest.mark.browser
def test_an_administrator_breaks_a_check_out_and_its_holder_keeps_the_text(page, sign_in, shot, definition, ann, root):
    page.on("dialog", lambda dialog: dialog.accept())
    ann.press("check_out")
    sign_in(root.user, superusers_job=True)
    page.goto(reverse("admin:intake_intakeprofiledefinition_changelist"))
    shot("definitions")
    page.get_by_role("link", name="Members", exact=True).last.click()
    shot("definition-taken")
    press(page, "Break check-out")
    press(page, "Break check-out")  # On the page that asks first.
    assert state(definition) == (1, "")

    sign_in(ann.user)
    page.goto(reverse("admin:intake_intakeprofiledefinition_add"))
    page.get_by_label("Name:").fill("Dental")
    page.get_by_label("Company:").select_option(label="Prototype")
    page.get_by_label("Definition type code:").select_option(label="Enrollment")
    shot("definition-add")
    press(page, "Save")
    dental = IntakeProfileDefinition.objects.get(name="Dental")
    type_into(page, "schema", SCHEMA_V2)
    versions.break_check_out(dental, "ann", root.user)
    press(page, "Check in")
    shot("definition-broken")
    press(page, "Check out and keep this text")
    press(page, "Check in")
    assert (state(dental), dental.current.schema_xml) == ((1, ""), SCHEMA_V2)
    page.goto(url_of(dental, "rename"))
    shot("definition-rename")


@pytest.mark.browser
def test_the_editor_follows_the_system_theme_and_the_toggle(page, sign_in, ann):
    sign_in(ann.user)
    page.goto(ann.url)
    dark = page.locator(".ace_editor.ace_dark")
    expect(dark).to_have_count(0)
    page.emulate_media(color_scheme="dark")
    expect(dark).to_have_count(3)
    page.locator(".theme-toggle").click()
    expect(dark).to_have_count(0)
