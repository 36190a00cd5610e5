"""What an 834 says besides who is covered: tiers, COBRA, named parts and cancellations."""

import pytest

from intake.rules.definitions import read_schema
from intake.rules.definitions.editing import add_field
from intake.rules.definitions.starter import STANDARD
from intake.rules.fixing.editable_values import assembled, editable_values
from intake.rules.readers.correction_file import Correction, written
from intake.services.definitions.first_profile import set_up
from intake.services.file_type import ENROLLMENT_FILES
from tests.builders import errors, insured, member, x12_file
from tests.formats.reading import TODAY, records_of
from tests.intake.previews import Group, hd, until

SCHEMA = read_schema(STANDARD.schema, TODAY)


def categories(**values):
    inner = [(f"LX*{n}", f"N1*75*{name}", f"REF*17*{value}") for n, (name, value) in enumerate(values.items(), 1)]
    return ["LS*2700", *(segment for each in inner for segment in each), "LE*2700"]


CANCEL = categories(REASON="CANCEL")


@pytest.fixture
def profile(company):
    return set_up(company, "2012", "", "Enrollment", "tester")


def test_the_standard_definition_takes_what_an_834_carries(load):
    loop = insured(1, "021", "REF*DX*Sales", "DTP*336*D8*20190401", "HD*021**DEN*SMILE*ESP", until("0101", "348"))
    loop[5:5] = ["PER*IP**TE*5550100*EM*pat@example.com", "N3*1 Elm St*Apt 4"]
    file = load(x12_file([*loop, *categories(LOCATION="Depot")]))
    data = member(1)["data"]
    assert data["Coverage"] == [
        {"PlanCode": "SMILE", "StartDate": "2026-01-01", "Line": "Dental", "Tier": "Employee and spouse", "Cobra": "No"}
    ]
    assert data["Employment"] == {"Department": "Sales", "HireDate": "2019-04-01", "Location": "Depot"}
    assert (data["Address"]["Street2"], data["Person"]["Email"]) == ("Apt 4", "pat@example.com")
    assert ENROLLMENT_FILES.notices(file) == []


@pytest.mark.parametrize("plans", [[], ["HD*001**HLT"]])
def test_cobra_is_noted_and_the_tier_stays(load, plans):
    load(x12_file(insured(1, "021", "HD*021**HLT**FAM", until("0101", "348"))))
    assert errors(load(x12_file(["INS*Y*18*001**C", *insured(1, "001", *plans)[1:]], made="20260902*0800"))) == []
    assert [(span["Cobra"], span["Tier"]) for span in member(1)["data"]["Coverage"]] == [("Yes", "Family")]


def test_one_notice_lists_what_no_field_takes_in_any_batch(load, batch_size):
    batch_size(1)
    first = insured(1, "021", "REF*23*secret", *hd("021", "HLT", "0101"), "REF*CE*A1", "COB*P")
    file = load(x12_file(first, insured(2, "021", *hd("021", "HLT", "0101"), *categories(UNION="12"))))
    assert ENROLLMENT_FILES.notices(file) == [
        "Parts that no field takes were ignored: REF*23, REF*CE of a coverage, UNION, other insurance (2320)."
    ]


def test_a_coverages_field_takes_the_reference_that_it_names():
    xml = add_field(STANDARD.schema, "Member/Coverage", {"Name": "Class", "DataType": "Text", "Aliases": "REF*CE"})
    loop = insured(1, "021", *hd("021", "HLT", "0101"), "REF*CE*A1")
    [record] = records_of(x12_file(loop), schema=read_schema(xml, TODAY))
    assert record.incoming["maintenance"]["plans"][0]["details"]["Class"] == "A1"


def test_a_correction_keeps_the_details_and_the_cancellation():
    loop = insured(1, "024", "HD*024**HLT**FAM", until("0101", "349"), *CANCEL)
    [record] = records_of(x12_file(loop), schema=SCHEMA)
    typed = assembled((value.address, value.text) for value in editable_values(SCHEMA, record.incoming, 1))
    [again] = records_of(written(Correction("2012", "Enrollment", 1, "now", {1: typed})), schema=SCHEMA)
    maintenance = again.incoming["maintenance"]
    assert maintenance["plans"][0]["details"] == {"Line": "Medical", "Tier": "Family", "Cobra": "No"}
    assert maintenance["cancellation"] == "CANCEL"


@pytest.mark.parametrize(
    "ending",
    [
        [until("0301"), *hd("024", "HLT", "0301", "0301")],
        [until("0301"), *hd("024", "HLT")],
        [until("0301"), *hd("001", "HLT", "0301", "0301")],
        hd("024", "HLT", end="0301"),
        [until("0301")],
        [until("0228")],
    ],
)
def test_a_cancellation_leaves_the_family_no_covered_day_even_if_sent_twice(ending):
    group, earlier = Group(), hd("021", "HLT", "0101", "0228")
    group.load(
        insured(1, "021", *earlier, *hd("021", "HLT", "0301")), insured(2, "021", *hd("021", "HLT", "0301"), of=1)
    )
    for outcome in ("changed", "unchanged"):
        assert group.load(insured(1, "024", *ending, *CANCEL)) == [outcome]
        assert (group[1], group[2]) == ("HLT 0101-0228", "")


def test_a_cancellation_that_ends_months_after_the_start_is_left_to_a_person():
    group = Group()
    group.load(insured(1, "021", *hd("021", "HLT", "0101")))
    [outcome] = group.load(insured(1, "024", until("0630"), *CANCEL))
    assert "marked as a cancellation" in outcome and group[1] == "HLT 0101-"
