"""Every URL that the resolver knows, as someone who should see nothing of the company behind it."""

from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, Permission, User
from django.core import serializers
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django_otp.plugins.otp_totp.models import TOTPDevice

from claims.models import Claim, ClaimFile
from engine.access import rights
from engine.admin.access.scoping import CompanyScoped
from engine.files.registry import file_types
from engine.models import (
    AccessEvent,
    Company,
    DecisionTable,
    Job,
    Node,
    Token,
)
from engine.models.access_log import Unchangeable
from enrichment.models import Event
from intake.models import DefinitionType, GroupCustomer, Member
from revenue.models import Finding, ReportView, TaskTemplate
from sluice.single_sign_on import setup
from tests.builders import subscriber, xml_file
from tests.dedupe.messages import message, payment
from tests.sluice.secret_company import SECRET, owned_admins
from tests.sluice.url_walk import endpoints, walk
from tests.staff import program, staff

PUBLIC = "https://testserver"  # As SLUICE_URL, it makes everyone need a second factor.


def followed(client, response):
    """Most refusals lead to the dashboard, which has its own turn. Single sign-on leads off the site."""
    if response.status_code == 302 and response.url != "/admin/" and not urlsplit(response.url).netloc:
        return client.get(response.url, follow=True)
    return response


def everything(but=None):
    labels = ("engine", "intake", "claims", "dedupe", "enrichment", "revenue", "guardian", "auth")
    models = [model for label in labels for model in apps.get_app_config(label).get_models() if model is not but]
    models = [model for model in models if not issubclass(model, Unchangeable)]  # Even an empty search is logged.
    return [serializers.serialize("json", model.objects.order_by("pk")) for model in [*models, LogEntry]]


def test_every_model_that_belongs_to_a_company_is_registered_with_the_mixin():
    assert len(owned_admins()) >= 12
    assert [each for each in owned_admins() if not isinstance(each, CompanyScoped)] == []


@pytest.fixture
def by_single_sign_on(provider, settings):
    """Signs someone in through the provider, into a group with every permission and all rights on one company."""

    def sign_in(company, second_factor):
        group, client = Group.objects.create(name="Everything"), Client()
        group.permissions.set(Permission.objects.all())
        for right in rights.COMPANY_RIGHTS:
            rights.grant(right, group, company, company, "tester")
        environment = {"OIDC_GROUPS": "all=Everything", "OIDC_SECOND_FACTOR": second_factor}
        settings.SINGLE_SIGN_ON, settings.SLUICE_URL = setup.read(provider.environment | environment), PUBLIC
        assert provider.person("ann", "all").sign_in(client).url == "/admin/"
        return client

    return sign_in


@pytest.mark.long
@pytest.mark.parametrize(
    "who",
    [
        "all rights in another company",
        pytest.param("the same by single sign-on", marks=pytest.mark.any_database),
        "no rights",
        "access but no permission",
    ],
)
def test_no_url_shows_or_changes_what_is_not_the_users(theirs, shared, company, who, request):
    client = {
        "the same by single sign-on": lambda: request.getfixturevalue("by_single_sign_on")(company, "always"),
        "all rights in another company": lambda: staff("*", of=[company], rights=rights.COMPANY_RIGHTS),
        "no rights": staff,
        "access but no permission": lambda: staff(of=[theirs[Company]]),
    }[who]()
    objects, before = theirs | shared, everything()
    open_to_user = {
        "no rights": set(),
        "access but no permission": {Company},  # Whoever has a right on a company may see its name.
    }.get(who, {DefinitionType, DecisionTable, Job, Node})
    assert client.get("/admin/").status_code == 200
    for url, model, names_object in walk(objects):
        if model in open_to_user:
            assert model is Company or SECRET not in client.get(url, follow=True).text, url
            continue
        form = {"q": SECRET[:4].lower(), "action": "delete_selected", "post": "yes"}
        form["_selected_action"] = objects[model].pk if model else ""
        for first in (client.get(url), client.post(url, form)):
            response = followed(client, first)
            assert not response.streaming, url
            assert not response.has_header("Content-Disposition"), url
            assert SECRET not in response.text, url
            assert response.status_code in (
                (200, 302, 403, 404, 405) if url.startswith("/admin/") else range(200, 504)
            ), url
            assert not names_object or first.status_code != 200, url
            assert url == "/admin/logout/" or "_auth_user_id" in client.session, url
    assert everything() == before


@pytest.mark.any_database
@pytest.mark.parametrize("who", ["a password and an app", "a password and no app", "single sign-on with one factor"])
def test_no_url_opens_before_the_second_factor(theirs, shared, settings, who, request):
    if "password" in who:
        settings.SLUICE_URL, client = PUBLIC, Client()
        user = User.objects.create_superuser("root", password="only this")
        if who == "a password and an app":
            TOTPDevice.objects.create(user=user)
        assert client.post("/admin/login/", {"username": "root", "password": "only this"}).status_code == 302
    else:
        client = request.getfixturevalue("by_single_sign_on")(theirs[Company], "")
    step = f"/admin/second-factor/{'code' if who == 'a password and an app' else 'set-up'}/"
    objects, before, opened = theirs | shared, everything(), set()
    for url, model, _ in walk(objects):
        form = {"q": SECRET[:4].lower(), "action": "delete_selected", "post": "yes"}
        form["_selected_action"] = objects[model].pk if model else ""
        for response in (client.get(url), client.post(url, form)):
            assert SECRET not in response.text, url
            if response.status_code != 302 or urlsplit(response.url).path not in (step, "/admin/"):
                opened.add(url)
    signing_in = {step, "/admin/login/", "/admin/logout/", "/admin/sso/", "/admin/sso/callback/"}
    assert signing_in <= opened <= signing_in | {"/admin/second-factor/set-up/"}
    assert everything() == before


@pytest.mark.database
def test_the_same_walk_shows_everything_to_a_user_of_that_company(theirs, shared):
    client = staff("*", of=[theirs[Company]], rights=rights.COMPANY_RIGHTS)
    for model, obj in theirs.items():
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        assert SECRET in client.get(reverse(f"{name}_changelist")).text, model
        assert SECRET in client.get(reverse(f"{name}_change", args=[obj.pk])).text, model
    assert SECRET in client.post("/admin/search/", {"q": SECRET[:4].lower()}).text
    answers = {url: client.get(url, follow=True) for url, model, _ in walk(theirs | shared) if model in theirs}
    assert {response.status_code for response in answers.values()} <= {200, 403, 404, 405}
    assert [url for url, response in answers.items() if response.status_code == 404] == []
    assert sum(response.has_header("Content-Disposition") for response in answers.values()) >= 8


@pytest.mark.parametrize(
    "who", ["all rights in another company", "no rights", "access but no permission", "a superuser's session"]
)
def test_no_endpoint_shows_or_changes_what_is_not_the_tokens(theirs, company, admin_client, who):
    client, refusals = {
        "all rights in another company": lambda: (program("*", of=[company], rights=rights.COMPANY_RIGHTS), {404, 422}),
        "no rights": lambda: (program(), {403}),
        "access but no permission": lambda: (program(of=[theirs[Company]], rights=rights.COMPANY_RIGHTS), {403}),
        "a superuser's session": lambda: (admin_client, {401}),
    }[who]()
    before, their_message = everything(but=Token), message([payment(3)], group="New", Namespace=SECRET)
    for _, url in endpoints(theirs):
        form = {"file": SimpleUploadedFile("sent", xml_file(subscriber(2), profile=SECRET, group=SECRET))}
        form |= {"company": theirs[Company].name} | ({"namespace": SECRET} if "/dedupe/" in url else {})
        answers = [client.get(url), client.post(url, form), client.post(url, their_message, "text/plain")]
        statuses = {answer.status_code for answer in answers} - {405}
        assert statuses and statuses <= refusals, url
        assert SECRET not in answers[0].text, url
    assert everything(but=Token) == before


@pytest.mark.database
def test_the_same_endpoints_show_each_file_to_a_token_of_that_company(theirs):
    client = program("*", of=[theirs[Company]], rights=rights.COMPANY_RIGHTS)
    found = {name: client.get(url).status_code for name, url in endpoints(theirs)}
    shown = [f"{each.command}_{name}" for each in file_types() if each.model in theirs for name in ("file", "replies")]
    assert {found[name] for name in [*shown, "claims_reply"]} == {200}


@pytest.mark.database
def test_searches_filters_and_autocompletes_offer_nothing_of_another_company(theirs, company):
    client = staff("*", of=[company])
    urls = [
        f"/admin/intake/intakerecord/?file={theirs[apps.get_model('intake.IntakeFile')].pk}",
        f"/admin/intake/member/?id__in={theirs[Member].pk}",
        f"/admin/intake/member/?group__id__exact={theirs[GroupCustomer].pk}",
        "/admin/intake/member/?q=900000001",
        "/admin/intake/member/?q=zebu",
        "/admin/autocomplete/?app_label=intake&model_name=groupcustomer&field_name=company",
        "/admin/autocomplete/?app_label=intake&model_name=intakeprofile&field_name=group",
        "/admin/autocomplete/?app_label=intake&model_name=intakefile&field_name=profile",
        f"/admin/claims/n837/?file={theirs[ClaimFile].pk}",
        f"/admin/claims/claim/?file={theirs[ClaimFile].pk}&q=zebu",
        f"/admin/claims/claim/?company__id__exact={theirs[Company].pk}",
        f"/admin/claims/claim/?q={theirs[Claim].number}",
        "/admin/claims/claim/pended/?reason=no_member",
        "/admin/claims/claimfile/add/",
        "/admin/dedupe/unit/incomplete/",
        "/admin/dedupe/unit/queue/",
        f"/admin/enrichment/event/?q={theirs[Event].pk}",
        f"/admin/enrichment/event/?stream__id__exact={theirs[Event].stream_id}",
        f"/admin/enrichment/stream/add/?event={theirs[Event].pk}",
        "/admin/revenue/finding/?q=zebu",
        f"/admin/revenue/finding/?company__id__exact={theirs[Company].pk}",
        "/admin/revenue/servicepoint/?q=zebu",
        "/admin/revenue/servicepoint/add/",
        "/admin/revenue/taskrun/?q=zebu",
        f"/admin/revenue/tasktemplate/add/?view={theirs[ReportView].pk}",
        "/admin/revenue/importfile/add/",
        "/admin/revenue/reportview/add/",
        "/admin/autocomplete/?app_label=revenue&model_name=finding&field_name=point&term=zebu",
        "/admin/autocomplete/?app_label=revenue&model_name=tasktemplate&field_name=view",
        "/admin/engine/job/",
        "/admin/",
    ]
    for url in urls:
        response = client.get(url)
        assert (response.status_code, SECRET in response.text) == (200, False), url


def test_a_lists_actions_leave_another_companys_rows_alone(theirs, company):
    client, before = staff("*", of=[company]), everything()
    for model, action in [(Finding, "confirm"), (Finding, "dismiss"), (TaskTemplate, "run_now")]:
        form = {"action": action, "_selected_action": theirs[model].pk}
        assert client.post(f"/admin/revenue/{model._meta.model_name}/", form).status_code == 302
    assert everything() == before


def test_a_form_refuses_another_companys_object_in_a_drop_down(theirs, company):
    response = staff("*", of=[company]).post(
        "/admin/intake/groupcustomer/add/", {"company": theirs[Company].pk, "number": "7"}
    )
    assert "Select a valid choice" in response.text
    assert not GroupCustomer.objects.filter(number="7").exists()


def test_access_can_come_through_a_group(theirs):
    client, team = staff("view_member"), Group.objects.create(name="Team")
    client.user.groups.add(team)
    assert SECRET not in client.get("/admin/intake/member/").text
    rights.grant(rights.ACCESS, team, theirs[Company], theirs[Company], "tester")
    assert SECRET in client.get("/admin/intake/member/").text


def test_a_right_on_one_object_shows_that_object_alone_and_read_only(theirs, profile, company):
    client = staff("change_intakeprofile")
    rights.grant("intake.merge_intakeprofile", client.user, profile, company, "tester")
    page = f"/admin/intake/intakeprofile/{profile.pk}/change/"
    assert list(client.get("/admin/intake/intakeprofile/").context["cl"].result_list) == [profile]
    assert client.get(page).status_code == 200
    assert client.post(page, {"name": "Mine"}).status_code == 403


def test_the_deletion_page_says_what_is_in_the_way_without_listing_it(theirs):
    client = staff("delete_groupcustomer", "view_groupcustomer", of=[theirs[Company]])
    text = client.get(f"/admin/intake/groupcustomer/{theirs[GroupCustomer].pk}/delete/").text
    assert "Its members" in text
    assert str(theirs[Member]) not in text


def test_not_even_a_superuser_can_change_the_log_of_access(theirs, admin_client):
    base = f"/admin/engine/accessevent/{theirs[AccessEvent].pk}"
    urls = [f"{base}/change/", f"{base}/delete/", "/admin/engine/accessevent/add/"]
    assert [admin_client.post(url, {"post": "yes"}).status_code for url in urls] == [403] * 3
