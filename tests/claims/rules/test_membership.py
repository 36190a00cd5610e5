import pytest

from claims.rules.adjudication.membership import candidates, why_none, why_several
from intake.rules.members.covered import Covered

BORN, DAY = "2015-06-30", "2026-03-10"


def person(first="Zoë", born=BORN, group="2012", household=1, start="2026-01-01"):
    return Covered(0, "", group, household, born, first, "Okafor", [["HLT", start, ""]], 1, True, 1)


def found(*families, first="ZOE", group=""):
    return candidates(families, BORN, first, group, lambda: [DAY])


def test_the_first_name_counts_only_among_those_born_on_one_day():
    zoe, ada = person(), person("Ada")
    assert found([ada, person(born="1980-03-14")]) == [ada]
    assert found([ada, zoe]) == [zoe]


def test_the_group_number_and_then_coverage_choose_among_group_customers():
    later, now = person(start="2027-01-01"), person(group="77", household=2)
    assert found([later], [now], group="2012") == [later]
    assert found([later], [now], group="other") == [now]


@pytest.mark.parametrize(
    ("families", "why"),
    [
        ([[person(), person(start="2027-01-01")]], "2 members of that family have both"),
        ([[person()], [person("Ada", household=2, start="2027-01-01")]], "leads to several families"),
        ([[person()], [person(group="77", household=2)]], "each of the group customers 2012, 77"),
    ],
)
def test_coverage_never_chooses_within_one_group_customer_and_a_tie_says_what_is_shared(families, why):
    several = found(*families)
    assert len(several) == 2
    assert why in why_several(several)


@pytest.mark.parametrize(
    ("family", "deactivated", "born", "why"),
    [
        ([], [], BORN, "No family or member has the id"),
        ([person()], [], "", "the claim gives no birth date"),
        ([person(born="2015-06-03")], [], BORN, "first name has another birth date"),
        ([person(born="")], [], BORN, "first name has no birth date on file"),
        ([person("Amara", "1980-03-14")], [], BORN, "nobody in that family has"),
        ([person("Ada"), person("Eve")], [], BORN, "2 members have the birth date, but none has the first name"),
        ([person("Ada"), person("Eve")], [person()], BORN, "has been deactivated"),
        ([person("Ada"), person("Eve")], [person("Ivy")], BORN, "none has the first name"),
        ([], [person(born="1980-03-14")], BORN, "have all been deactivated"),
    ],
)
def test_a_patient_who_is_not_found_is_told_by_the_test_that_failed(family, deactivated, born, why):
    assert why in why_none([family] if family else [], deactivated, born, "ZOE")
