from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from guardian.shortcuts import assign_perm
from lxml import html

from engine.admin.pages import url_of
from engine.models import Company
from intake.models import GroupCustomer, IntakeProfile
from intake.rules.definitions.editing import remove_field
from intake.services.definitions.merges import merge_profile
from intake.services.definitions.profiles import create_profile, edit_schema
from tests.intake.profile_helpers import ADDED, V1, V2, check_in, current, merger, staff, submit, text, values
from tests.staff import say_yes

pytestmark = pytest.mark.django_db
LIST = "/admin/intake/intakeprofile/"
LAST_NAME = "Member/Person/Fields/LastName"
TABS = ("change", "details", "xml", "history")


@pytest.fixture
def editor(client, company):
    rights = [f"{verb}_{model}" for verb in ("add", "change") for model in ("intakeprofile", "groupcustomer")]
    client.force_login(staff("ann", company, *rights), "django.contrib.auth.backends.ModelBackend")
    return client


def as_user(client, user):
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def field_url(profile, path=LAST_NAME):
    return reverse("admin:intake_intakeprofile_field", args=[profile.pk, path])


def test_staff_make_a_profile_and_cannot_move_it_afterwards(editor, profile, company):
    other = GroupCustomer.objects.create(company=company, number="7")
    form = editor.get(f"{LIST}add/")
    chosen = {"group": profile.group_id, "definition": profile.definition_id}
    assert "already has a profile" in text(submit(editor, form, name="ENROLLMENT", **chosen))
    submit(editor, form, name="Dental", **chosen)
    dental = IntakeProfile.objects.get(name="Dental")
    assert (dental.current.schema_xml, dental.current.actor) == (V1, "ann")
    general = editor.get(url_of(dental))
    assert "already has a profile" in text(submit(editor, general, name="enrollment"))
    submit(editor, general, name="Teeth", group=other.pk)
    assert IntakeProfile.objects.get(name="Teeth").group == profile.group


def test_a_group_keeps_its_company_and_a_number_of_its_own(editor, company):
    GroupCustomer.objects.create(company=company, number="AB")
    page = editor.get(url_of(GroupCustomer.objects.create(company=company, number="CD")))
    assert "already has a group customer" in text(submit(editor, page, number="ab"))
    submit(editor, page, number="EF", company=Company.objects.create(name="Other").pk)
    assert GroupCustomer.objects.get(number="EF").company == company


@pytest.mark.database
def test_two_staff_on_the_general_tab_do_not_undo_each_other(editor, profile):
    page = editor.get(url_of(profile))
    submit(editor, page, effective_from="2026-01-01")
    submit(editor, page, effective_to="2026-12-31")
    assert "Someone else changed this to 2026-01-01" in text(submit(editor, page, effective_from="2026-02-01"))
    profile.refresh_from_db()
    assert (profile.effective_from, profile.effective_to) == (date(2026, 1, 1), date(2026, 12, 31))
    assert "ann Changed Effective to." in text(editor.get(url_of(profile, "history")))


def test_no_field_changes_when_its_form_is_saved_as_it_is(editor, profile):
    links = html.fromstring(editor.get(url_of(profile, "details")).text).xpath("//tbody/tr/th/a[contains(@href, 'Fi')]")
    assert len(links) == V1.count("<Field>")
    for link in links:
        assert "Nothing had changed" in text(submit(editor, editor.get(link.get("href"))))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"longest": "many"}, 'MAX "many"'),
        ({"shortest": "61"}, "MIN 61 is above MAX 60"),
        ({"valid_values": "A | x\r\nB | X"}, "already stands for"),
        ({"display": "A\x0bB"}, "control character"),
    ],
)
def test_a_mistake_in_a_field_is_explained_and_the_typed_text_kept(editor, profile, typed, cause):
    page = submit(editor, editor.get(field_url(profile)), aliases="Family name", **typed)
    assert (cause in page.text.replace("&quot;", '"'), current(profile).number) == (True, 1)
    assert 'value="Family name"' in page.text


def test_removing_a_field_asks_first(editor, profile):
    asking = submit(editor, editor.get(field_url(profile, "Member/Person/Fields/Salary")), remove="")
    assert "Salary" in current(profile).schema_xml
    say_yes(editor, asking)
    assert "Salary" not in current(profile).schema_xml


def test_the_member_id_cannot_be_removed(editor, profile):
    page = say_yes(editor, submit(editor, editor.get(field_url(profile, "Member/Person/Fields/TaxId")), remove=""))
    assert "The field cannot be removed. No field says who the member is." in text(page)


@pytest.mark.database
def test_a_field_edited_by_two_at_once_ends_with_both_changes(editor, profile):
    page = editor.get(field_url(profile))
    edit_schema(profile, V1.replace("Surname", "Family name"), 1, "bob", "")
    page = submit(editor, page, longest="50")
    assert "bob saved version 2 while you were editing" in text(page)
    assert (values(page)["longest"], current(profile).number) == ("50", 2)
    submit(editor, page, over=2)
    assert current(profile).schema_xml == V1.replace("Surname", "Family name").replace('MAX="60"', 'MAX="50"')


@pytest.mark.database
def test_a_field_that_was_removed_meanwhile_stays_removed(editor, profile):
    page = editor.get(field_url(profile))
    edit_schema(profile, remove_field(V1, LAST_NAME), 1, "bob", "")
    page = submit(editor, submit(editor, page, longest="50"), over=2)
    assert ("has been removed" in text(page), values(page)["longest"], current(profile).number) == (True, "50", 2)


def test_xml_with_a_mistake_is_kept_and_its_line_shown(editor, profile):
    typed = V1.replace("Text", "Txet", 1)
    page = submit(editor, editor.get(url_of(profile, "xml")), xml=typed)
    assert 'Line 5: <DataType> cannot be "Txet"' in text(page)
    assert (values(page)["xml"].strip(), current(profile).number) == (typed.strip(), 1)


def test_xml_made_from_an_older_version_replaces_nothing_until_the_user_says_so(editor, profile):
    page = editor.get(url_of(profile, "xml"))
    edit_schema(profile, V1.replace("Surname", "Family name"), 1, "bob", "")
    page = submit(editor, submit(editor, page, xml=V2))
    assert "Family name" in text(page)
    assert (values(page)["xml"].strip(), current(profile).number) == (V2.strip(), 2)
    submit(editor, page, over=2)
    assert current(profile).schema_xml.strip() == V2.strip()


@pytest.mark.parametrize("on_company", [False, True])
def test_the_right_alone_shows_the_profile_and_merges_it_but_edits_nothing(client, profile, company, on_company):
    check_in(profile, V2)
    user = staff("mia") if on_company else merger(profile)
    if on_company:
        assign_perm("engine.merge_profiles", user, company)
    as_user(client, user)
    assert LIST in client.get("/admin/").text
    for url in (LIST, field_url(profile), *(url_of(profile, tab) for tab in TABS)):
        assert url_of(profile, "merge") in client.get(url).text
    for url in (url_of(profile), url_of(profile, "xml"), field_url(profile)):
        assert client.post(url, {"version": 1, "xml": V2, "remove": ""}).status_code == 403
    page = submit(client, client.get(url_of(profile, "merge")))
    assert profile.merges.get().added == ADDED
    assert url_of(profile, "merge") not in page.text


def test_a_user_without_the_right_sees_no_button_and_is_forbidden(client, profile, company):
    check_in(profile, V2)
    confirmation = values(as_user(client, merger(profile)).get(url_of(profile, "merge")))
    editor = staff("ann", company, "change_intakeprofile", "merge_intakeprofile", "merge_profiles")
    for user in (editor, staff("nobody")):
        as_user(client, user)
        for url in (LIST, url_of(profile)):
            assert url_of(profile, "merge") not in client.get(url).text
        assert client.get(url_of(profile, "merge")).status_code == 403
        assert client.post(url_of(profile, "merge"), confirmation).status_code == 403
        client.post(LIST, confirmation)
    assert not profile.merges.exists()


def test_staff_of_another_company_see_no_tab(client, profile):
    as_user(client, staff("eve", Company.objects.create(name="Other"), "change_intakeprofile"))
    for url in (LIST, field_url(profile), *(url_of(profile, tab) for tab in TABS)):
        assert str(profile.group) not in text(client.get(url, follow=True))


@pytest.mark.parametrize("moved", ["definition", "profile"])
def test_a_preview_that_is_out_of_date_is_shown_again(client, profile, moved):
    check_in(profile, V2)
    page = as_user(client, merger(profile)).get(url_of(profile, "merge"))
    if moved == "definition":
        check_in(profile, V2.replace("Email", "Mail"))
    else:
        edit_schema(profile, V1.replace("Salary", "Email"), 1, "bob", "")
    page = submit(client, page)
    assert ("Here is the preview again" in text(page), profile.merges.exists()) == (True, False)
    submit(client, page)
    assert profile.merges.get().added == ["Member/Person/Fields/Mail"] * (moved == "definition") + ["Member/Employment"]


def test_the_list_action_previews_then_merges_those_that_the_user_may(client, profile, company):
    dental, vision = (create_profile(profile.group, name, profile.definition, "ann") for name in ("Dental", "Vision"))
    check_in(profile, V2)
    user = staff("mia", company, "view_intakeprofile")
    assign_perm("intake.merge_intakeprofile", user, IntakeProfile.objects.exclude(pk=vision.pk))
    selection = {"action": "merge_selected", "_selected_action": [profile.pk, dental.pk, vision.pk]}
    page = as_user(client, user).post(LIST, selection)
    assert ("Left out 1 profile" in text(page), profile.merges.exists()) == (True, False)
    submit(client, page, _selected_action=[profile.pk, dental.pk])
    assert [current(each).number for each in (profile, dental, vision)] == [2, 2, 1]
    assert list(client.get(LIST, {"merge": "yes"}).context["cl"].result_list) == [vision]


def test_the_filter_appears_once_a_profile_needs_a_merge(editor, profile):
    assert "?merge=yes" not in editor.get(LIST).text
    assert not editor.get(LIST, {"merge": "yes"}).context["cl"].result_list
    check_in(profile, V2)
    assert "?merge=yes" in editor.get(LIST).text


def test_the_list_takes_as_many_queries_for_many_profiles_as_for_one(client, profile, company):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get(LIST)
        return len(captured)

    assign_perm("engine.merge_profiles", user := staff("mia", company, "view_intakeprofile"), company)
    check_in(profile, V2)
    as_user(client, user).get(LIST)
    for_one = queries()
    for number in range(8):
        create_profile(GroupCustomer.objects.create(company=company, number=number), "A", profile.definition, "ann")
    check_in(profile, V1)
    assert queries() == for_one


def test_a_profile_with_no_files_can_be_deleted_with_its_history(client, admin_user, profile):
    check_in(profile, V2)
    merge_profile(profile, merger(profile))
    as_user(client, admin_user).post(url_of(profile, "delete"), {"post": "yes"})
    assert not IntakeProfile.objects.exists()
