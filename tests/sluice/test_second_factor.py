import re
import time
from base64 import b32decode
from datetime import timedelta

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django_otp.oath import TOTP
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken
from django_otp.plugins.otp_totp.models import TOTPDevice

from engine.models import AccessEvent
from tests.staff import signed_in, staff, with_token

CODE, SET_UP, MANAGE = "/admin/second-factor/code/", "/admin/second-factor/set-up/", "/admin/second-factor/"


class Phone:
    """An authenticator app that has been given the key on a page."""

    def __init__(self, page):
        self.key = b32decode(re.search('id="key">(.*?)<', page.text)[1].replace(" ", ""))

    def code(self, steps_ahead=0):
        return f"{TOTP(self.key, drift=steps_ahead).token():06}"


def after_password(client=None):
    client = client or Client()
    assert client.post("/admin/login/", {"username": "admin", "password": "password", "next": "/admin/"}).url
    return client


def is_in(client):
    return client.get("/admin/password_change/").status_code == 200


def let_time_pass(seconds=10):
    for kind in (TOTPDevice, StaticDevice):
        kind.objects.update(throttling_failure_timestamp=F("throttling_failure_timestamp") - timedelta(seconds=seconds))


@pytest.fixture
def hosted(settings):
    settings.SLUICE_URL = "https://sluice.example"


@pytest.fixture
def enrolled(admin_user, monkeypatch):
    """A session that has just set up an app, with its `phone` and recovery `codes`. The apps' clock stands still."""
    monkeypatch.setattr("django_otp.oath.time", lambda now=time.time(): now)  # noqa: B008
    client = after_password()
    client.phone = Phone(client.get(SET_UP))
    client.codes = client.post(SET_UP, {"code": client.phone.code()}).context["codes"]
    return client


def test_the_log_tells_a_password_alone_from_a_whole_sign_in(enrolled):
    before = AccessEvent.objects.latest("pk").pk
    after_password()
    after_password().post(CODE, {"code": enrolled.phone.code(1)})
    after_password().post(CODE, {"code": enrolled.codes[0]})
    logged = AccessEvent.objects.filter(pk__gt=before, action="sign_in").order_by("pk")
    assert [each.subject for each in logged] == [
        *["The admin"] * 2,
        "Code from the authenticator app",
        "The admin",
        "Recovery code",
    ]


def test_behind_a_proxy_the_password_leads_only_to_setting_up_an_app(hosted, admin_user):
    client = after_password()
    for url in ("/admin/", "/admin/password_change/", "/admin/auth/user/", "/admin/nowhere/", MANAGE):
        assert client.get(url).url == client.post(url).url == f"{SET_UP}?next={url}"
    page = client.get(f"{SET_UP}?next=/admin/auth/user/")
    assert "data:image/svg+xml" in page.text and "no-store" in page["Cache-Control"]
    assert "not the code for this key" in client.post(SET_UP, {"code": Phone(page).code(5)}).text
    assert not is_in(client) and not TOTPDevice.objects.exists()
    before = client.session.session_key
    shown = client.post(f"{SET_UP}?next=/admin/auth/user/", {"code": Phone(page).code()})
    assert len(set(shown.context["codes"])) == 10 and 'href="/admin/auth/user/">I have kept' in shown.text
    assert is_in(client) and client.session.session_key != before
    assert shown.context["codes"][0] not in client.post(SET_UP, {"code": Phone(page).code()}, follow=True).text


def test_a_user_who_has_an_app_is_asked_even_with_no_proxy_and_at_each_sign_in(enrolled):
    client = after_password(enrolled)
    assert client.get("/admin/").url == f"{CODE}?next=/admin/"
    assert client.get(SET_UP, follow=True).request["PATH_INFO"] == CODE
    code = enrolled.phone.code(1)
    assert client.post(f"{CODE}?next=//elsewhere.example/", {"code": f"{code[:3]} {code[3:]}"}).url == "/admin/"
    assert is_in(client)


def test_someone_with_no_code_can_sign_out(enrolled):
    client = after_password()
    client.post("/admin/logout/")
    assert client.get(CODE).url.startswith("/admin/login/")


@pytest.mark.database
def test_no_code_works_twice_and_recovery_codes_are_not_stored(enrolled):
    assert "used already" in after_password().post(CODE, {"code": enrolled.phone.code()}).text
    for code in (enrolled.phone.code(1), enrolled.codes[0].upper()):
        let_time_pass()
        assert after_password().post(CODE, {"code": code}).status_code == 302
        assert "used already" in after_password().post(CODE, {"code": code}).text
    stored = set(StaticToken.objects.values_list("token", flat=True))
    assert len(stored) == 9 and not stored & {code.replace("-", "") for code in enrolled.codes}


@pytest.mark.parametrize("kind", ["app", "recovery"])
def test_guessing_slows_down_though_the_password_is_given_again(enrolled, kind):
    wrong, right = (enrolled.phone.code(9), enrolled.phone.code(1)) if kind == "app" else ("a" * 16, enrolled.codes[0])
    for _ in range(8):
        let_time_pass(100)
        assert "is wrong" in after_password().post(CODE, {"code": wrong}).text
    client = after_password()
    assert "was not checked" in client.post(CODE, {"code": right}).text and not is_in(client)
    assert AccessEvent.objects.filter(action="denied", actor="admin").count() == 8
    let_time_pass(128)
    assert client.post(CODE, {"code": right}).status_code == 302


def test_a_set_up_that_was_begun_earlier_cannot_replace_an_app(hosted, admin_user):
    early, owner = after_password(), after_password()
    phone = Phone(early.get(SET_UP))
    owner.post(SET_UP, {"code": Phone(owner.get(SET_UP)).code()})
    early.post(SET_UP, {"code": phone.code()})
    assert is_in(owner) and not is_in(early)


def test_replacing_the_app_takes_a_code_and_ends_other_sign_ins(enrolled):
    other = after_password()
    other.post(CODE, {"code": enrolled.codes[0]})
    assert "Type the 6 digits" in enrolled.post(MANAGE, {"replace": "app", "code": "١٢٣٤٥٦"}).text
    assert enrolled.get(SET_UP).url == MANAGE
    phone = Phone(enrolled.post(MANAGE, {"replace": "app", "code": enrolled.codes[1]}, follow=True))
    assert is_in(other)
    enrolled.post(SET_UP, {"code": phone.code()})
    assert is_in(enrolled) and not is_in(other)
    assert TOTPDevice.objects.get().bin_key == phone.key != enrolled.phone.key


def test_new_recovery_codes_end_the_old_ones(enrolled):
    codes = enrolled.post(MANAGE, {"replace": "codes", "code": enrolled.phone.code(1)}).context["codes"]
    assert after_password().post(CODE, {"code": codes[0]}).status_code == 302
    assert after_password().post(CODE, {"code": enrolled.codes[0]}).status_code == 200


def test_another_superuser_resets_a_factor_after_confirming(enrolled, admin_user):
    url, boss = f"/admin/auth/user/{admin_user.pk}/reset-second-factor/", signed_in(User.objects.create_superuser("bo"))
    assert url in boss.get(f"/admin/auth/user/{admin_user.pk}/change/").text
    assert staff("*").post(url).status_code == 403
    assert enrolled.post(url).url == MANAGE
    question = boss.post(url)
    assert is_in(enrolled)
    boss.post(url, dict(question.context["fields"]))
    assert not is_in(enrolled) and is_in(after_password()) and not StaticToken.objects.exists()
    assert AccessEvent.objects.get(action="revoke", actor="bo").subject == "Second factor of user “admin”"


def test_a_command_resets_the_factor_of_a_superuser_who_is_locked_out(enrolled, hosted, sluice):
    sluice("reset-second-factor", "admin")
    assert enrolled.get(SET_UP).url.startswith("/admin/login/")
    assert after_password().get("/admin/").url.startswith(SET_UP)
    assert AccessEvent.objects.filter(action="revoke").count() == 1


def test_a_token_needs_no_second_factor(enrolled, hosted, admin_user):
    assert with_token(admin_user).get("/api/v1/claims/files/1").status_code == 404


def test_no_page_shows_the_devices(admin_client):
    assert admin_client.get("/admin/otp_totp/totpdevice/").status_code == 404
    assert not [model for model in admin.site._registry if model._meta.app_label.startswith("otp")]
