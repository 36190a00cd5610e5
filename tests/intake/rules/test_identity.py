"""What is no id, and whom an id does not name."""

import pytest

from intake.rules.members.ids import is_placeholder
from tests.builders import change, dependent, insured, subscriber, tax_id
from tests.intake.previews import Group, hd, until


@pytest.fixture
def group():
    group = Group()
    group.load(subscriber(1), dependent(2, 1), subscriber(4))
    return group


@pytest.mark.parametrize("text", ["999999999", "000000000", "0", "123456789", "987654321", "XXXXXXXXX", "N/A"])
def test_what_people_type_for_none_is_no_id(text):
    assert is_placeholder(text)


@pytest.mark.parametrize("text", ["", "1", "1111", "1234", "000000001", "900550001"])
def test_a_short_or_ordinary_id_is_one(text):
    assert not is_placeholder(text)


def test_children_with_one_placeholder_stay_two_people_and_do_not_keep_it(group):
    children = [dependent(9, head, TaxId="999-99-9999") for head in (1, 4)]
    assert (group.load(*children), group.load(*children)) == (["added"] * 2, ["unchanged"] * 2)
    [child] = group.families.by_number[tax_id(4)].dependents.values()
    assert child.number is None and "TaxId" not in child.data["Person"]


def test_a_placeholder_makes_no_subscriber_and_no_family(group):
    found = group.load(subscriber(7, TaxId="111111111"), dependent(8, 1, SubscriberId="123456789"))
    assert ["placeholder" in each for each in found] == [True, True]


def test_another_first_name_and_birth_date_are_another_person(group):
    assert "another person" in group.load(subscriber(4, FirstName="Zed", BirthDate="1999-03-15"))[0]
    loop = [each.replace("Pat4", "Zed").replace("19800314", "19990315") for each in insured(4, "001")]
    assert "another person" in group.load(loop)[0]


@pytest.mark.parametrize("fields", [{"LastName": "Lind"}, {"FirstName": "Zed"}, {"BirthDate": "1999-03-15"}])
def test_one_new_name_or_birth_date_is_an_ordinary_change(group, fields):
    assert group.load(subscriber(4, **fields)) == ["changed"]


def test_a_full_file_with_another_person_under_an_id_is_in_doubt(group):
    group.load(change(4, FirstName="Zed", BirthDate="1999-03-15"), full=True)
    assert list(group.doubts) == ["untold"]


def test_a_corrected_id_does_not_add_the_member_again(group):
    assert group.load([*insured(2, "001", of=1), "NM1*70*1*Rao*Kitt"]) == ["unchanged"]
    assert group.load([*insured(9, "001", of=1), f"NM1*70*1*Rao*Kit2****34*{tax_id(2)}"]) == ["changed"]
    assert sorted(group.families.people) == [tax_id(each) for each in (1, 4, 9)]


def test_a_change_adds_an_unknown_member_only_if_nothing_is_lost_or_doubled(group):
    plan = hd("021", "HLT", "0101")
    assert "not known" in group.load(insured(9, "001", until("0531")))[0]
    assert "may be one" in group.load([each.replace("Kit9", "Kit2") for each in insured(9, "001", *plan, of=1)])[0]
    assert group.load(insured(9, "001", *plan, of=1)) == ["added"]


def test_a_change_that_enrolls_nobody_adds_an_unknown_member_only_in_a_full_file(group):
    restated = insured(9, "001", *hd("001", "HLT", "0101"))
    assert ["not known" in each for each in group.load(insured(8, "001"), restated)] == [True, True]
    assert group.load(restated, full=True) == ["added"]


def test_with_no_birth_date_two_other_names_are_another_person(group):
    assert "another person" in group.load(change(4, FirstName="Zed", LastName="Zimmer"))[0]
    assert group.load(change(4, FirstName="Zed"), change(4, LastName="Zimmer")) == ["changed"] * 2
