import pytest
from playwright.sync_api import expect

from engine.admin.pages import url_of
from intake.services.definitions.profiles import edit_schema
from tests.groups import ready_made
from tests.intake.profile_helpers import V1, V2, current, merger, staff
from tests.staff import in_group

pytestmark = pytest.mark.browser


def type_in_editor(page, text):
    page.locator(".ace_content").first.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def open_tab(page, name):
    page.get_by_role("navigation", name="Profile").get_by_role("link", name=name).click()


def test_a_checked_in_change_is_merged_by_a_user_with_the_permission_and_not_by_one_without(
    page, sign_in, shot, profile, company
):
    button = page.get_by_role("link", name="Merge", exact=True)
    dee, mia = staff("dee", company), merger(profile)
    ready_made("Configurer").user_set.add(dee)
    sign_in(dee)
    page.goto(url_of(profile.definition))
    page.get_by_role("button", name="Check out").click()
    type_in_editor(page, V2)
    page.get_by_role("button", name="Check in").click()
    expect(page.get_by_text("Version 2, checked in by dee")).to_be_visible()

    page.goto(url_of(profile))
    expect(page.get_by_text("Merging it takes the right")).to_be_visible()
    expect(button).to_have_count(0)
    assert page.goto(url_of(profile, "merge")).status == 403

    sign_in(mia)
    page.goto("/admin/intake/intakeprofile/")
    page.locator("#changelist-filter").get_by_role("link", name="Needs a merge").click()
    shot("profile-list")
    page.locator("#result_list").get_by_role("link", name="Enrollment").click()
    shot("profile-behind")
    button.click()
    expect(page.locator(".profile-outcome th")).to_contain_text(["Email", "Employment", "LastName", "Salary"])
    shot("profile-merge")
    assert current(profile).number == 1
    page.get_by_role("button", name="Merge").click()
    expect(page.get_by_text("2 added, 2 left to apply by hand")).to_be_visible()
    expect(button).to_have_count(0)

    open_tab(page, "Record details")
    for name in ("Email", "HireDate", "Salary"):
        expect(page.get_by_role("link", name=name)).to_be_visible()
    expect(page.get_by_role("row", name="LastName")).to_contain_text("at most 60")
    open_tab(page, "History")
    expect(page.locator(".profile-history > tbody > tr").first).to_contain_text("mia")
    shot("profile-history")


def test_record_details_change_and_remove_a_field(page, sign_in, shot, profile, company):
    sign_in(in_group("Configurer", of=[company]).user)
    for name, url in (("group", url_of(profile.group)), ("profile-add", "/admin/intake/intakeprofile/add/")):
        page.goto(url)
        shot(name)
    page.goto(url_of(profile))
    shot("profile-general")
    open_tab(page, "Record details")
    page.get_by_role("link", name="Gender").click()
    page.get_by_label("Required").select_option("Yes")
    page.get_by_label("Valid values").fill("F | Female, Woman\nM | Male")
    page.get_by_label("Default").fill("U")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text('The default "U" is not one of the valid values')).to_be_visible()
    shot("profile-field")
    page.get_by_label("Default").clear()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row", name="Gender")).to_contain_text("Yes Valid values: F (Female, Woman), M (Male) Sex")
    shot("profile-details")

    page.get_by_role("link", name="Salary").click()
    page.get_by_role("button", name="Remove field").click()
    expect(page.get_by_text("Merge will not bring the field back")).to_be_visible()
    page.get_by_role("button", name="Remove field").click()
    expect(page.get_by_text("Saved version 3")).to_be_visible()
    assert "Salary" not in current(profile).schema_xml


def test_the_xml_tab_keeps_the_typed_text_through_a_mistake_and_a_conflict(page, sign_in, shot, profile, company):
    sign_in(in_group("Configurer", of=[company]).user)
    page.goto(url_of(profile, "xml"))
    type_in_editor(page, V2.replace("Text", "Txet", 1))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Line 5")
    expect(page.locator(".ace_content")).to_contain_text("Txet")
    shot("profile-xml")

    edit_schema(profile, V1.replace("Surname", "Family name"), 1, "bob", "")
    type_in_editor(page, V2)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("bob saved version 2")
    shot("profile-conflict")
    page.get_by_label("Replace that version").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved version 3")).to_be_visible()
    assert current(profile).schema_xml == V2
