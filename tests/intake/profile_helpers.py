from django.contrib.auth.models import Permission, User
from guardian.shortcuts import assign_perm
from lxml import html

from intake.models import IntakeProfile
from intake.services.definitions.versions import define
from tests.builders import EXAMPLES

V1 = (EXAMPLES / "schema.xml").read_text()
V2 = (EXAMPLES / "schema-v2.xml").read_text()
ADDED = ["Member/Person/Fields/Email", "Member/Employment"]


def check_in(profile, schema, file_xml=None):
    return define(profile.group.company, profile.definition.name, "Enrollment", schema, file_xml, None, "dee")


def current(profile):
    return IntakeProfile.objects.get(pk=profile.pk).current


def staff(name, company=None, *permissions):
    user = User.objects.create(username=name, is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    if company:
        assign_perm("engine.access_company", user, company)
    return user


def merger(profile, name="mia"):
    user = staff(name)
    assign_perm("intake.merge_intakeprofile", user, profile)
    return user


def values(page):
    form = html.fromstring(page.text).xpath("//*[@id='content-main']//form")[0]
    return dict.fromkeys(form.xpath(".//input[@type='hidden']/@name"), "") | dict(form.form_values())


def submit(client, page, **typed):
    """Send the page's form as a browser would."""
    return client.post(page.request["PATH_INFO"], values(page) | typed, follow=True)


def text(page):
    return " ".join(html.fromstring(page.text).text_content().split())
