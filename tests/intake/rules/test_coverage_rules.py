"""Lines of coverage, terminations, overlaps, and dependents who follow their subscriber."""

import pytest

from tests.builders import change, dependent, insured, subscriber
from tests.intake.previews import Group, hd, span, until


@pytest.fixture
def group():
    group = Group()
    both = [span("HLT"), span("DEN")]
    assert group.load(subscriber(1, both), dependent(2, 1, coverage=both), subscriber(4)) == ["added"] * 3
    return group


def continuing(loop, status="C"):
    return [loop[0].removesuffix("A") + status, *loop[1:]]


@pytest.mark.parametrize("description", ["PPO", "GOLD"])
@pytest.mark.parametrize("together", [True, False])
def test_two_lines_with_one_description_stay_apart(group, description, together):
    medical, dental = (hd("021", f"{line}*{description}", "0101") for line in ("HLT", "DEN"))
    for plans in [dental + medical] if together else [medical, dental]:
        group.load(insured(5, "021", *plans))
    group.load(insured(5, "001", *hd("024", f"DEN*{description}", end="0630")))
    assert group[5] == f"DEN {description} 0101-0630, {description} 0101-"


def test_ending_a_line_that_the_member_lacks_leaves_the_line_with_that_description(group):
    group.load(insured(5, "021", *hd("021", "HLT*GOLD", "0101")))
    assert "does not have" in group.load(insured(5, "001", *hd("024", "DEN*GOLD", end="0630")))[0]
    assert group[5] == "GOLD 0101-"


def test_a_line_without_its_description_means_the_members_plan_in_that_line(group):
    group.load(insured(5, "021", *hd("021", "HLT*GOLD", "0101"), *hd("021", "DEN*SMILE", "0101")))
    group.load(insured(5, "001", *hd("024", "DEN", end="0630")))
    assert group[5] == "GOLD 0101-, SMILE 0101-0630"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("named", ["0101", ""])
def test_ending_a_span_leaves_the_one_that_follows_it(group, order, named):
    first, second = [hd("021", "HLT**FAM", "0701"), hd("024", "HLT**EMP", named, "0630")][::order]
    group.load(insured(1, "001", *first, *second))
    assert (group[1], group[2]) == ("DEN 0101-, HLT 0101-0630, HLT 0701-", "DEN 0101-, HLT 0101-")


def test_an_ending_that_names_one_span_and_falls_in_the_next_is_rejected(group):
    group.load(insured(4, "001", *hd("021", "HLT", "0701")))
    assert "later span" in group.load(insured(4, "001", *hd("024", "HLT", "0101", "0930")))[0]
    assert group[4] == "HLT 0101-0630, HLT 0701-"


@pytest.mark.parametrize("action", ["001", "021", "024", "025", "030"])
def test_the_members_end_date_ends_coverage_under_any_action(group, action):
    group.load(insured(1, action, until("0531")))
    assert group[1] == group[2] == "DEN 0101-0531, HLT 0101-0531"


def test_an_end_in_the_year_9999_is_no_end(group):
    assert group.load(insured(4, "001", "DTP*357*D8*99991231")) == ["unchanged"]


def test_cobra_ends_on_its_last_day(group):
    group.load(continuing(insured(5, "021", until("0101", "340"), until("0630", "341"), *hd("021", "HLT", "0101"))))
    assert group[5] == "HLT 0101-0630"


@pytest.mark.parametrize("start", ["0101", "0601"])
def test_cobra_follows_the_end_of_active_coverage_for_those_who_elect_it(group, start):
    dates = until("0531"), until("0601", "340"), until("1130", "341")
    election = continuing(insured(1, "001", *dates, *hd("021", "HLT", start)))
    assert [group.load(election), group.load(election)] == [["changed"], ["unchanged"]]
    assert (group[1], group[2]) == ("DEN 0101-0531, HLT 0101-0531, HLT 0601-1130", "DEN 0101-0531, HLT 0101-0531")


@pytest.mark.parametrize("day", ["0430", "0630"])
def test_a_later_termination_corrects_the_earlier_one_for_the_family(group, day):
    group.load(insured(1, "024", until("0531")))
    group.load(insured(1, "024", until(day)))
    assert group[1] == group[2] == f"DEN 0101-{day}, HLT 0101-{day}"
    assert group.load(insured(1, "024", until(day))) == ["unchanged"]


def test_a_correction_moves_only_the_ends_that_the_termination_made(group):
    group.load(insured(1, "001", *hd("024", "DEN", end="0531")))
    group.load(insured(1, "024", until("0531")))
    group.load(insured(1, "024", until("0630")))
    assert group[1] == group[2] == "DEN 0101-0531, HLT 0101-0630"


def test_a_correction_stops_at_the_end_that_a_plan_had_and_brings_back_what_was_cancelled(group):
    group.load(change(4, [span("HLT", end="0615"), span("VIS", "0601")]))
    group.load(insured(4, "024", until("0531")))
    assert group[4] == "HLT 0101-0531"
    group.load(insured(4, "024", until("0630")))
    assert group[4] == "HLT 0101-0615, VIS 0601-0630"


def test_a_plans_later_ending_corrects_the_earlier_one(group):
    for day in ("0531", "0630"):
        group.load(insured(1, "001", *hd("024", "DEN", end=day)))
    assert group[1] == group[2] == "DEN 0101-0630, HLT 0101-"


@pytest.mark.parametrize(
    ("back", "expected"),
    [(hd("021", "HLT", "0901"), "HLT 0101-0531, HLT 0901-1130"), (hd("025", "HLT"), "HLT 0101-1130")],
)
def test_a_termination_after_a_return_is_no_correction(group, back, expected):
    for loop in (insured(1, "024", until("0531")), insured(1, "001", *back), insured(1, "024", until("1130"))):
        group.load(loop)
    assert (group[1], group[2]) == (f"DEN 0101-0531, {expected}", "DEN 0101-0531, HLT 0101-0531")


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (None, "HLT 0101-0630"),
        (span("HLT", end=""), "HLT 0101-0630"),
        (span("HLT", end="0331"), "HLT 0101-0331"),
        (span("HLT", end="1231"), "HLT 0101-1231"),
        (span("HLT", "0701"), "HLT 0101-0630, HLT 0701-"),
    ],
)
def test_a_dependents_plan_ends_with_the_subscribers_unless_the_file_continues_it(group, own, expected):
    group.load(*([change(2, [own])] if own else []), change(1, [span("HLT", end="0630")]))
    assert group[2] == f"DEN 0101-, {expected}"


def test_a_survivor_stays_covered_also_when_the_termination_is_sent_again(group):
    ending = insured(1, "024", until("0531"))
    group.load(ending, continuing(insured(2, "001", *hd("001", "HLT", "0101"), of=1), "S"))
    group.load(ending)
    assert group[2] == "DEN 0101-0531, HLT 0101-"


def test_a_dependent_who_is_added_later_ends_with_the_subscriber_too(group):
    group.load(change(4, [span("HLT", end="0630")]))
    group.load(dependent(5, 4))
    assert group[5] == "HLT 0101-0630"


@pytest.mark.parametrize(
    "roster",
    [
        [subscriber(1, [span("HLT", end="0630")]), dependent(2, 1, coverage=[span("HLT", end="")])],
        [
            insured(1, "030", until("0630"), *hd("030", "HLT", "0101")),
            insured(2, "030", *hd("030", "HLT", "0101"), of=1),
        ],
    ],
)
def test_a_full_file_that_ends_a_subscriber_is_the_same_when_it_comes_again(roster):
    group = Group()
    group.load(*roster, full=True)
    assert (group.load(*roster, full=True), group.doubts, group[2]) == (["unchanged"] * 2, {}, "HLT 0101-0630")


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (span("HLT", "0401"), "HLT 0101-0331, HLT 0401-"),
        (span("HLT", "0401", "0831"), "HLT 0101-0331, HLT 0401-0831"),
        (("HLT", "2025-07-01"), "HLT 20250701-"),
        (span("hlt", end="0630"), "HLT 0101-0630"),
        (span("Hlt", "0401"), "HLT 0101-0331, HLT 0401-"),
    ],
)
def test_spans_of_one_plan_never_overlap_in_any_letter_case(group, stated, expected):
    group.load(change(4, [stated]))
    assert group[4] == expected


def test_one_span_within_another_in_one_record_is_rejected(group):
    assert "one within the other" in group.load(subscriber(5, [span("HLT"), span("HLT", "0401", "0831")]))[0]


@pytest.mark.parametrize("description", ["GOLD", "PPO 500", "High Plan"])
def test_a_dental_plan_alone_does_not_take_a_code_that_a_medical_plan_may_have(group, description):
    group.load(insured(5, "021", *hd("021", f"DEN*{description}", "0101")))
    group.load(insured(5, "001", *hd("021", f"HLT*{description}", "0301")))
    assert group[5] == f"DEN {description} 0101-, {description} 0301-"


def test_ending_a_dental_plan_leaves_a_plan_with_that_description_from_another_format(group):
    group.load(subscriber(5, [span("GOLD")]))
    assert "does not have" in group.load(insured(5, "001", *hd("024", "DEN*GOLD", end="0630")))[0]


def test_a_plans_later_ending_corrects_an_end_that_was_stated_in_any_way(group):
    group.load(change(1, [span("HLT", end="0531")]))
    group.load(insured(1, "001", *hd("024", "HLT", end="0630")))
    assert group[1] == group[2] == "DEN 0101-, HLT 0101-0630"


def test_an_end_with_no_start_ends_the_plans_latest_span_if_that_has_begun(group):
    assert "required" in group.load(change(1, [("HLT", "", "2025-12-31")]))[0]
    assert group.load(change(1, [("hlt", "", "2026-05-31")])) == ["changed"]
    assert group[1] == group[2] == "DEN 0101-, HLT 0101-0531"


def test_a_waiver_starts_no_coverage(group):
    assert "takes no plan" in group.load(subscriber(5, [span("Waived")]))[0]


def test_adding_terminated_coverage_with_its_old_start_is_rejected_and_with_a_new_start_is_a_rehire(group):
    group.load(insured(4, "024", until("0331")))
    assert "Reinstate it" in group.load(insured(4, "021", *hd("021", "HLT", "0101")))[0]
    group.load(insured(4, "021", *hd("021", "HLT", "0701")))
    assert group[4] == "HLT 0101-0331, HLT 0701-"


@pytest.mark.parametrize("plans", [[], hd("024", "HLT")])
def test_a_termination_after_a_stated_end_stops_until_the_plans_own_end_is_given(group, plans):
    group.load(change(4, [span("HLT", end="0531")]))
    assert "already ends before" in group.load(insured(4, "024", until("0630"), *plans))[0]
    assert group.load(insured(4, "024", until("0531"))) == ["unchanged"]
    assert group[4] == "HLT 0101-0531"
    group.load(insured(4, "024", until("0630"), *hd("024", "HLT", end="0630")))
    assert group[4] == "HLT 0101-0630"


def test_a_termination_passes_over_a_plan_that_an_834_ended_earlier(group):
    group.load(insured(4, "001", *hd("024", "HLT", end="0331")))
    assert group.load(insured(4, "024", until("0630"))) == ["unchanged"]


def test_a_termination_after_a_stated_end_cancels_a_return_that_was_yet_to_start(group):
    group.load(change(4, [span("HLT", end="0331"), span("HLT", "0701")]))
    assert [group.load(insured(4, "024", until("0630"))) for _ in range(2)] == [["changed"], ["unchanged"]]
    assert group[4] == "HLT 0101-0331"
