"""The page that adds and changes a user, the list of users, and the auditor's view of them."""

from django.contrib.auth.models import Group, Permission, User
from playwright.sync_api import expect

from engine.access import rights
from engine.admin.pages import url_of
from engine.models import AccessEvent, Company
from engine.terminal import actor
from tests.groups import ready_made
from tests.staff import in_group, said, signed_in

USERS, WHO = "/admin/auth/user/", "/admin/engine/company/who-has-access/"
PASSWORD = "plum tree at noon"


def save(client, url, group, **typed):
    form = {"username": "ann", "is_staff": "on", "is_active": "on", "groups": ready_made(group).pk}
    return client.post(url, form | {"usable_password": "false"} | typed, follow=True)


def logged():
    events = AccessEvent.objects.filter(action__in=["grant", "revoke"], actor="admin")
    return sorted(events.values_list("action", "subject"))


def test_one_page_adds_a_user_who_can_work_at_once_and_logs_each_right(admin_client, company):
    password = {"usable_password": "true", "password1": PASSWORD, "password2": PASSWORD}
    listed = save(admin_client, f"{USERS}add/", "Finance", companies=company.pk, reveal=company.pk, **password)
    ann = User.objects.get(username="ann")
    assert ann.check_password(PASSWORD)
    assert signed_in(ann).get("/admin/claims/paymentrun/").status_code == 200
    assert (listed.request["PATH_INFO"], len(said(listed))) == (USERS, 1)
    assert f"{company}: access, reveal" in listed.text
    assert logged() == [
        ("grant", f"access_company on company “{company}” to user “ann”"),
        ("grant", "an active account to user “ann”"),
        ("grant", "group “Finance” to user “ann”"),
        ("grant", f"reveal_sensitive on company “{company}” to user “ann”"),
    ]


def test_the_same_page_takes_rights_away_and_says_what_the_user_then_cannot_do(admin_client, company):
    save(admin_client, f"{USERS}add/", "Finance", companies=company.pk, reveal=company.pk)
    ann = User.objects.get(username="ann")
    assert not ann.has_usable_password()
    assert admin_client.get(url_of(ann)).context["adminform"].form["reveal"].value() == [company.pk]
    saved = save(admin_client, url_of(ann), "Finance", companies=company.pk)
    assert f"Without the right to reveal in {company}, ann cannot download 835s" in said(saved)[0]
    assert logged()[4:] == [("revoke", f"reveal_sensitive on company “{company}” from user “ann”")]
    assert "ann has no company" in said(save(admin_client, url_of(ann), "Finance"))[0]


def test_whatever_a_user_is_given_or_loses_is_logged_in_the_users_company(admin_client, company):
    team, remit = Group.objects.create(name="Team"), Permission.objects.get(codename="add_remittance")
    ann = User.objects.create(username="ann")
    given = {"companies": company.pk, "groups": team.pk, "user_permissions": remit.pk, "is_superuser": "on"}
    for _ in range(2):
        save(admin_client, url_of(ann), "Finance", **given)
    save(admin_client, url_of(ann), "Finance", companies=company.pk, groups=[], is_active="")
    had = ["group “Team”", "permission claims.add_remittance", "superuser status"]
    assert logged()[1:] == [
        *(("grant", f"{each} to user “ann”") for each in had),
        *(("revoke", f"{each} from user “ann”") for each in ["an active account", *had]),
    ]
    assert not AccessEvent.objects.filter(action__in=["grant", "revoke"], company=None)


def test_changing_or_deleting_a_group_and_deleting_a_user_are_logged(admin_client, company):
    team, ann = Group.objects.create(name="Team"), User.objects.create(username="ann")
    ann.groups.add(team)
    rights.grant(rights.ACCESS, team, company, company, "tester")
    remit = Permission.objects.get(codename="add_remittance")
    admin_client.post(url_of(team), {"name": "Team", "permissions": remit.pk})
    admin_client.post(url_of(team, "delete"), {"post": "yes"})
    admin_client.post(USERS, {"action": "delete_selected", "_selected_action": ann.pk, "post": "yes"})
    assert logged() == [
        ("grant", "permission claims.add_remittance to group “Team”"),
        ("revoke", "an active account from user “ann”"),
        ("revoke", "group “Team” from user “ann”"),
    ]
    assert AccessEvent.objects.filter(actor="admin", company=company).count() == 2


def test_a_companys_log_does_not_name_another_companys_group(admin_client, company):
    other, team = Company.objects.create(name="Zebulon Inc"), Group.objects.create(name="Zebulon staff")
    rights.grant(rights.ACCESS, team, other, other, "tester")
    save(admin_client, f"{USERS}add/", "Finance", companies=company.pk, groups=team.pk)
    assert dict(AccessEvent.objects.filter(subject__startswith="group").values_list("company", "subject")) == {
        company.pk: f"group “Group {team.pk}” to user “ann”",
        other.pk: "group “Zebulon staff” to user “ann”",
    }


def test_a_superuser_made_by_command_is_logged(sluice, admin_user):
    assert sluice("createsuperuser", "--noinput", "--username", "bo", "--email", "bo@example.com").status == 0
    assert [*AccessEvent.objects.filter(subject__startswith="superuser").values_list("subject", flat=True)] == [
        "superuser status to user “bo”"
    ]


def test_a_right_through_a_group_is_shown_and_not_copied_to_the_user(admin_client, company):
    rights.grant(rights.ACCESS, ready_made("Analyst"), company, company, "tester")
    assert len(said(save(admin_client, f"{USERS}add/", "Analyst"))) == 1
    page = admin_client.get(url_of(User.objects.get(username="ann")))
    assert f"{company}: access, through Analyst" in page.text
    assert page.context["adminform"].form["companies"].value() == []


def test_an_auditor_sees_who_has_access_to_their_companies_and_nothing_of_another(company, admin_user):
    other, team = Company.objects.create(name="Zebulon Inc"), Group.objects.create(name="Zebulon staff")
    rights.grant(rights.ACCESS, team, other, other, "tester")
    both, outsider = in_group("Finance", of=[company, other]).user, in_group("Analyst", of=[other]).user
    both.groups.add(team)
    auditor = in_group("Auditor", of=[company])
    assert [WHO in each.get("/admin/").text for each in (auditor, signed_in(both))] == [True, False]
    page = auditor.get(WHO)
    assert {row["username"] for row in page.context["rows"]} == {both.username, auditor.user.username}
    assert all(text in page.text for text in (f"{company}: access, reveal", "Can approve a payment run", "are: admin"))
    assert not any(text in page.text for text in ("Zebulon", outsider.username, admin_user.password))
    assert {auditor.get(url).status_code for url in (USERS, url_of(both))} == {403}


def test_a_superuser_adds_a_user_with_the_rights_that_the_page_proposes(page, sign_in, shot, admin_user, company):
    sign_in(admin_user, superusers_job=True)
    page.goto(f"{USERS}add/")
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Single sign-on").check()
    page.locator("[name=companies]").check()
    for is_ticked in (True, False, True):
        page.get_by_role("checkbox", name="Finance Approves").set_checked(is_ticked)
        expect(page.locator("[name=reveal]")).to_be_checked(checked=is_ticked)
    shot("user-add")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#result_list")).to_contain_text(f"{company}: access, reveal")
    shot("users")
    sign_in(in_group("Auditor", of=[company]).user)
    page.goto(WHO)
    expect(page.get_by_role("row", name="ann Active Finance")).to_be_visible()
    shot("who-has-access")
    page.get_by_role("row", name="ann Active").get_by_role("link", name="What this user saw").click()
    expect(page.locator("[name=user]")).to_have_value("ann")


def test_each_way_to_change_a_password_is_logged_and_a_failed_try_is_not(admin_client, sluice, monkeypatch):
    ann = User.objects.create_user("ann", is_staff=True)
    reset = f"{USERS}{ann.pk}/password/"
    admin_client.post(reset, {"usable_password": "true", "password1": PASSWORD, "password2": "another"})
    admin_client.post(reset, {"usable_password": "true", "password1": PASSWORD, "password2": PASSWORD})
    ann.refresh_from_db()
    own, new = signed_in(ann), dict.fromkeys(["new_password1", "new_password2"], "pear tree at dusk")
    own.post("/admin/password_change/", {"old_password": "forgotten", **new})
    own.post("/admin/password_change/", {"old_password": PASSWORD, **new})
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSWORD)
    assert sluice("changepassword", "ann").status == 0
    admin_client.post(reset, {"usable_password": "false", "unset-password": ""})
    entries = AccessEvent.objects.filter(subject="Password of user “ann”").order_by("pk")
    assert [(each.action, each.actor) for each in entries] == [
        ("grant", "admin"),
        ("grant", "ann"),
        ("grant", actor()),
        ("revoke", "admin"),
    ]
