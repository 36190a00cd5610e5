"""A refusal names what the user lacks, and who can give it."""

from html import unescape

import pytest
from django.contrib.auth.models import Group, Permission

from engine.admin.pages import url_of
from engine.models import AccessEvent, Company
from tests.builders import subscriber, xml_file
from tests.staff import staff

pytestmark = [pytest.mark.django_db, pytest.mark.any_database]


def refusal(response):
    assert response.status_code == 403
    return unescape(response.text)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        (
            "intake/intakefile/add/",
            "which comes with the group Intake operator. A superuser can",
        ),
        ("intake/groupcustomer/", "the permission “Can view group customer” (Intake), which comes with the groups "),
        ("intake/groupcustomer/add/", "“Can add group customer” (Intake), which comes with the group Configurer."),
        ("auth/user/add/", "This takes a superuser."),
        ("engine/token/add/", "This takes a superuser."),
        ("engine/run/add/", "Nobody can do this"),
    ],
)
def test_a_refusal_names_the_permission_and_the_groups_that_have_it(company, url, said):
    assert said in refusal(staff(of=[company]).get(f"/admin/{url}"))


def test_a_refusal_names_no_group_of_ones_own_since_its_name_may_tell_of_another_company(company):
    Group.objects.create(name="Zebu clerks").permissions.add(Permission.objects.get(codename="add_intakefile"))
    assert "Zebu" not in refusal(staff(of=[company]).get("/admin/intake/intakefile/add/"))


def test_saving_a_form_that_one_may_only_view_names_the_permission_to_change(company, profile):
    client = staff("view_groupcustomer", of=[company])
    assert "“Can change group customer”" in refusal(
        client.post(f"/admin/intake/groupcustomer/{profile.group_id}/change/")
    )


def test_a_page_of_ones_own_company_names_the_permission_but_anothers_does_not_exist(company, load):
    url = url_of(load(xml_file(subscriber(1))))
    assert "“Can view file” (Intake)" in refusal(staff(of=[company]).get(url))
    assert staff(of=[Company.objects.create(name="Other")]).get(url).status_code == 404


def test_a_right_on_a_company_is_named_with_the_page_that_gives_it(company):
    said = refusal(
        staff("view_plan", "view_provider", of=[company]).get("/admin/claims/plan/tables/?download=providers&as=csv")
    )
    assert "“Can reveal sensitive values and download files”, from the company's Rights page" in said
    assert not AccessEvent.objects.filter(action=AccessEvent.Action.DOWNLOAD).exists()
