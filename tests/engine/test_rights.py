import pytest
from django.contrib.auth.models import User

from engine.access import companies_of
from engine.models import Company


@pytest.mark.browser
def test_a_superuser_gives_and_takes_access_in_the_browser(page, sign_in, shot, admin_user):
    company = Company.objects.create(name="Acme")
    clerk = User.objects.create_user("clerk", is_staff=True)
    sign_in(admin_user)
    page.goto(f"/admin/engine/company/{company.pk}/change/")
    page.get_by_role("link", name="Rights").click()
    page.get_by_label("User or group").select_option(label="clerk")
    page.get_by_label("Can see the company's data").check()
    page.get_by_role("button", name="Give").click()
    page.get_by_text("Given to user “clerk”").wait_for()
    shot("rights")
    assert list(companies_of(clerk)) == [company]

    page.get_by_role("button", name="Take away").click()
    page.get_by_text("Taken from user “clerk”").wait_for()
    assert list(companies_of(clerk)) == []
