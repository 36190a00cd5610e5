from concurrent.futures import ThreadPoolExecutor
from datetime import date
from threading import Barrier

import pytest
from django.contrib.auth.models import Group, User
from django.db import connections
from guardian.shortcuts import assign_perm

from engine.errors import Refused
from engine.models import Company
from intake.models import GroupCustomer, IntakeProfile
from intake.rules.definitions.editing import remove_field
from intake.services.definitions import merges, versions
from intake.services.definitions.profiles import Outdated, create_profile, edit_schema
from tests.intake.profile_helpers import ADDED, V1, V2, check_in, current, merger, staff

pytestmark = pytest.mark.django_db
SALARY = "Member/Person/Fields/Salary"


@pytest.fixture
def make(sluice, profile):
    def make(name, *options, definition=profile.definition.name, group="2012"):
        return sluice("intake", "profile", name, "--definition", definition, "--group", group, *options)

    return make


@pytest.fixture
def merge(sluice):
    return lambda user, *options: sluice("intake", "merge", "enrollment", "--group", "2012", "--user", user, *options)


def test_a_profile_for_a_new_group_creates_it_and_has_the_checked_in_schema(sluice, make, profile):
    versions.check_out(profile.definition, user := staff("dee"))
    versions.save_draft(profile.definition, versions.Texts(V2, "", ""), 1, user)
    result = make("Dental", "--effective-from", "2026-01-01", "--effective-to", "2026-12-31", group="ab1")
    assert (result.status, "Created the group customer ab1" in result.err) == (0, True)
    assert IntakeProfile.objects.get(name="Dental").effective_to == date(2026, 12, 31)
    assert sluice("intake", "schema", "DENTAL", "--group", "AB1").out == V1


def test_making_a_profile_again_changes_nothing(make, profile):
    check_in(profile, V2)
    result = make("ENROLLMENT")
    assert (result.status, "already exists" in result.err) == (0, True)
    assert (IntakeProfile.objects.count(), current(profile).schema_xml) == (1, V1)


def test_making_it_again_from_another_definition_is_refused(make, company):
    versions.define(company, "Other", "Enrollment", V2, None, None, "dee")
    result = make("Enrollment", definition="Other")
    assert (result.status, "cannot change" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--effective-from", "2026-02-01", "--effective-to", "2026-01-01"], 1, "cannot end on 2026-01-01"),
        (["--definition", "Nothing"], 1, 'no definition "Nothing"'),
        (["--company", "Nobody"], 1, 'no company "Nobody"'),
        (["--effective-to", "31/01/2026"], 2, "is not a date"),
    ],
)
def test_a_refused_profile_leaves_no_group_behind(make, options, status, cause):
    result = make("Dental", *options, group="7")
    assert (result.status, cause in result.err, GroupCustomer.objects.count()) == (status, True, 1)


def test_the_company_is_asked_for_only_when_the_definition_is_ambiguous(make, profile):
    other = Company.objects.create(name="Other")
    assert make("Dental").status == 0
    versions.define(other, profile.definition.name, "Enrollment", V2, None, None, "dee")
    assert "--company" in make("Vision").err
    assert make("Vision", "--company", "other").status == 0
    assert IntakeProfile.objects.get(name="Vision").group.company == other


def test_a_profile_needs_a_checked_in_definition_of_its_own_company(profile, company):
    foreign = GroupCustomer.objects.create(company=Company.objects.create(name="Other"), number="1")
    with pytest.raises(Refused, match="same company"):
        create_profile(foreign, "Dental", profile.definition, "ann")
    draft = versions.create(company, "Draft", profile.definition.type, staff("dee"))
    with pytest.raises(Refused, match="no checked-in version"):
        create_profile(profile.group, "Dental", draft, "ann")


def test_merge_says_what_it_added_and_logs_it_once(merge, profile):
    source = check_in(profile, V2)
    merger(profile)
    result = merge("mia", "--json").json
    assert result["added"] == ADDED
    assert [each["kind"] for each in result["by_hand"]] == ["changed", "removed"]
    assert merge("mia", "--json").json == {"added": []}
    assert list(profile.merges.values_list("actor", "source", "added")) == [("mia", source.pk, ADDED)]


def test_a_merge_that_adds_nothing_is_logged_and_makes_no_version(merge, profile):
    check_in(profile, V1.replace('MAX="60"', 'MAX="20"'))
    assert "To apply by hand: Member/Person/Fields/LastName" in merge(merger(profile).username).out
    assert (current(profile).number, profile.merges.get().added, merges.is_behind(profile)) == (1, [], False)


def test_only_a_checked_in_change_of_the_record_schema_asks_for_a_merge(profile):
    check_in(profile, V1 + "\n", file_xml="<FileDefinition/>")
    versions.check_out(profile.definition, user := staff("dee"))
    versions.save_draft(profile.definition, versions.Texts(V2, "", ""), 2, user)
    assert not merges.is_behind(profile)
    versions.check_in(profile.definition, versions.Texts(V2, "", ""), 2, "", user)
    assert merges.is_behind(profile)


def test_a_removed_field_stays_away_when_the_definition_drops_it_and_brings_it_back(profile):
    user = merger(profile)
    edit_schema(profile, remove_field(V1, SALARY), 1, "ann", "")
    for schema in (V2, V1, V2, V1):
        check_in(profile, schema)
        merges.merge_profile(profile, user)
        assert "Salary" not in current(profile).schema_xml
    assert profile.merges.count() == 4


@pytest.mark.parametrize("through_group", [False, True])
@pytest.mark.parametrize("on_company", [False, True])
def test_the_right_alone_is_enough_to_merge(merge, profile, company, on_company, through_group):
    check_in(profile, V2)
    user = User.objects.create(username="mia")
    holder = user.groups.create(name="Mergers") if through_group else user
    if on_company:
        assign_perm("engine.merge_profiles", holder, company)
    else:
        assign_perm("intake.merge_intakeprofile", holder, profile)
    assert merge("mia", "--json").json["added"] == ADDED


def test_nobody_else_may_merge(merge, profile, company):
    check_in(profile, V2)
    staff("global", company, "merge_intakeprofile", "merge_profiles", "change_intakeprofile")
    merger(create_profile(profile.group, "Dental", profile.definition, "ann"), "neighbour")
    assign_perm("engine.merge_profiles", staff("foreign"), Company.objects.create(name="Other"))
    assign_perm("intake.merge_intakeprofile", Group.objects.create(name="Mergers"), profile)
    User.objects.filter(pk=merger(profile, "left").pk).update(is_active=False)
    User.objects.create(username="retired", is_superuser=True, is_active=False)
    for name in ("global", "neighbour", "foreign", "left", "retired", "unknown"):
        result = merge(name, "--json")
        assert (name, result.status, result.out, "permission" in result.err) == (name, 1, "", True)
    assert (current(profile).number, profile.merges.count()) == (1, 0)


@pytest.mark.django_db(transaction=True)
def test_of_several_edits_at_once_one_is_saved_and_the_others_are_told(profile):
    start = Barrier(4)

    def edit(length):
        start.wait()
        try:
            return edit_schema(profile, V1.replace('MAX="60"', f'MAX="{length}"'), 1, "ann", "")
        except Outdated:
            return None
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert [version for version in pool.map(edit, range(1, 5)) if version] == [current(profile)]
