"""NM1*70, former ids, and subscribers who are known by their family's number."""

import pytest

from engine.errors import Refused
from intake.models import Member
from intake.services.loading.reversal import reverse
from tests.builders import change, dependent, errors, insured, outcomes, spans, subscriber, tax_id, x12_file, xml_file
from tests.intake.previews import hd

HLT = hd("021", "HLT", "0101")


def renamed(loop, **names):
    for old, new in names.items():
        loop = [segment.replace(old, new) for segment in loop]
    return loop


def corrected(old, new, of=None):
    loop = renamed(insured(new, "001", of=of), **{f"Kit{new}": f"Kit{old}", f"Pat{new}": f"Pat{old}", "IL*": "74*"})
    return [*loop, f"NM1*70*1*Rao*{'Kit' if of else 'Pat'}{old}****34*{tax_id(old)}"]


def without_id(loop):
    return [segment.partition("****34")[0] for segment in loop]


def everyone():
    members = Member.objects.filter(active=True).order_by("pk")
    return [tuple(text and int(text) % 1000 for text in row) for row in members.values_list("number", "family__number")]


@pytest.fixture
def family(load, batch_size):
    batch_size(1)  # Each family group is then previewed apart.
    load(xml_file(subscriber(1), dependent(2, 1)))


def test_a_corrected_id_stays_one_person_whom_the_former_id_finds(family, load):
    assert outcomes(load(x12_file(corrected(2, 9, of=1)))) == ["changed"]
    assert outcomes(load(x12_file(corrected(2, 9, of=1), made="20260902*0800"))) == ["unchanged"]
    assert outcomes(load(xml_file(change(2, [("DEN", "2026-02-01")])))) == ["changed"]
    assert (everyone(), spans(9)) == ([(1, 1), (9, 1)], [("DEN", "2026-02-01"), ("HLT", "2026-01-01")])


def test_a_family_follows_its_subscribers_id_and_a_full_file_with_the_old_ids_changes_nothing(family, load):
    assert outcomes(load(x12_file(corrected(1, 8), insured(2, "001", of=1)))) == ["changed"] * 2
    file = load(xml_file(subscriber(1), dependent(2, 1)), full=True)
    assert (outcomes(file), everyone(), spans(8)) == (["unchanged"] * 2, [(8, 8), (2, 8)], [("HLT", "2026-01-01")])


def test_id_name_and_birth_date_are_corrected_at_once(family, load):
    loop = renamed(insured(9, "001", of=1), **{"20150630": "20160101"})
    load(x12_file([*loop, f"NM1*70*1*Rao*Kit2****34*{tax_id(2)}", "DMG*D8*20150630"]))
    assert (everyone(), Member.objects.get(number=tax_id(9)).search_name) == ([(1, 1), (9, 1)], "rao kit9")


def test_a_newborn_gets_a_name_and_an_id(family, load):
    load(x12_file(without_id(renamed(insured(3, "021", *HLT, of=1), Kit3="Baby Girl"))))
    file = load(x12_file([*insured(3, "001", of=1), "NM1*70*1*Rao*Baby Girl"]))
    assert (outcomes(file), everyone(), spans(3)) == (["changed"], [(1, 1), (2, 1), (3, 1)], [("HLT", "2026-01-01")])


def test_a_twin_takes_the_id_that_was_corrected_and_undoing_the_file_restores_it(family, load):
    file = load(x12_file(corrected(2, 9, of=1), renamed(insured(2, "021", *HLT, of=1), Kit2="Twin")))
    assert (outcomes(file), everyone()) == (["changed", "added"], [(1, 1), (9, 1), (2, 1)])
    reverse(file, "tester")
    assert (everyone(), Member.objects.get(number=tax_id(2)).search_name) == ([(1, 1), (2, 1)], "rao kit2")


def test_a_correction_cannot_be_undone_once_another_person_has_the_old_id(family, load):
    file = load(x12_file(corrected(2, 9, of=1)))
    assert outcomes(load(xml_file(subscriber(2)))) == ["added"]
    with pytest.raises(Refused, match="first"):
        reverse(file, "tester")


def test_a_correction_to_another_members_id_is_rejected_and_holds_a_full_file(family, load):
    load(xml_file(dependent(9, 1, FirstName="Kit2")))
    file = load(x12_file(insured(1, "030", *HLT), corrected(2, 9, of=1), purpose="RX"))
    assert "merge them" in errors(file)[0][2] and "untold" in file.holds


def test_a_subscriber_with_only_a_family_number_loads_and_takes_an_id_later(load):
    loops = [insured(2, "021", *HLT, of=1), without_id(insured(1, "021", *HLT))]
    assert outcomes(load(x12_file(*loops))) == ["added"] * 2
    assert outcomes(load(x12_file(*loops, purpose="RX"))) == ["unchanged"] * 2
    assert outcomes(load(x12_file(renamed(loops[1], Pat1="Zed", **{"19800314": "19990101"})))) == ["rejected"]
    assert outcomes(load(xml_file(subscriber(1)))) == ["changed"]
    assert sorted(everyone()) == [(1, 1), (2, 1)]
