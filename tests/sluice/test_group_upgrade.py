"""What the upgrade does to the groups of the first version."""

import pytest
from django.contrib.auth.models import Group, Permission

from dedupe.models import Namespace
from engine.access import rights
from tests.groups import FIRST, JOBS
from tests.migrating import migrate
from tests.staff import staff


@pytest.fixture(autouse=True)
def first_groups(db):
    Group.objects.all().delete()
    migrate(FIRST.__name__, "make_groups")


def held(name):
    rows = Permission.objects.filter(group__name=name).values_list("content_type__app_label", "codename")
    return set(map(".".join, rows))


def test_each_group_that_nobody_changed_gets_its_whole_job_and_loses_nothing():
    migrate(JOBS.__name__, "give_jobs")
    assert {name: held(name) for name in JOBS.GROUPS} == {
        name: JOBS.names_in(rows) for name, rows in JOBS.GROUPS.items()
    }


def test_a_changed_group_gains_only_what_its_old_work_now_takes():
    for group in Group.objects.all():
        group.permissions.remove(Permission.objects.get(codename="view_run"))
    before = {name: held(name) for name in FIRST.GROUPS}
    migrate(JOBS.__name__, "give_jobs")
    assert {name: held(name) ^ before[name] for name in before if held(name) != before[name]} == {
        "Claims examiner": {"claims.view_paymentrun"},
        "Auditor": {"claims.view_paymentrun"},
        "Analyst": {"revenue.release_importfile"},
    }


def test_a_deleted_group_stays_deleted_and_nobody_is_made_an_approver():
    Group.objects.filter(name="Analyst").update(name="Finance")
    clerk, before = staff("add_remittance").user, held("Finance")
    migrate(JOBS.__name__, "give_jobs")
    assert not Group.objects.filter(name="Analyst").exists()
    assert held("Finance") - before == {"revenue.release_importfile"}
    assert clerk.get_all_permissions() == {"claims.add_remittance", "claims.view_paymentrun"}


def test_reviewers_who_were_given_certain_namespaces_keep_to_those(company):
    namespace = Namespace.objects.create(company=company, name="Checks")
    rights.grant("dedupe.review_namespace", Group.objects.get(name="Duplicate reviewer"), namespace, company, "tester")
    migrate(JOBS.__name__, "give_jobs")
    assert "dedupe.review_unit" not in held("Duplicate reviewer")
