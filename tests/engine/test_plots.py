from xml.etree import ElementTree

import pytest

from engine.admin.plots import BOTTOM, TOP, Band, Line, line_plot


def plot(*lines, **options):
    return ElementTree.fromstring(line_plot("Use", lines, unit="kWh", name_step=lambda step: f"Day {step}", **options))


def strokes(svg):
    return [
        [tuple(map(float, point.split(","))) for point in line.get("points").split()] for line in svg.iter("polyline")
    ]


def texts(svg, kind=None):
    return [text.text for text in svg.iter("text") if text.get("class") == kind]


def test_a_missing_step_is_a_gap_and_a_lone_value_is_a_dot():
    svg = plot(Line("Actual", {7: 1, 1: 3, 2: 4, 3: 0, 5: 2, 8: 1}))
    assert [len(stroke) for stroke in strokes(svg)] == [3, 2]
    assert len(list(svg.iter("circle"))) == 1


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([3, 9.5], "0 2 4 6 8 10"),
        ([0, 0], "0 0.2 0.4 0.6 0.8 1"),
        ([0.01, 0.03], "0 0.01 0.02 0.03"),
        ([-4, 12], "-5 0 5 10 15"),
        ([5, 2500], "0 500 1,000 1,500 2,000 2,500"),
    ],
)
def test_the_y_axis_has_round_numbers_from_zero_that_take_in_every_value(values, labels):
    svg = plot(Line("Actual", dict(enumerate(values))))
    assert texts(svg, "y") == labels.split()
    assert all(TOP <= y <= BOTTOM for _, y in strokes(svg)[0])


def test_the_band_covers_its_own_steps_and_no_others():
    svg = plot(Line("Actual", dict.fromkeys(range(10), 1)), band=Band("Flagged", 4, 6))
    left, right = svg.find("path[@class='band']").get("d").split("V")[0].removeprefix("M").split("H")
    inside = [step for step, (x, _) in enumerate(strokes(svg)[0]) if float(left.split()[0]) < x < float(right)]
    assert inside == [4, 5, 6]


def test_the_legend_names_what_is_drawn_as_plain_text():
    svg = plot(Line("<b>A & B</b>", {1: 1}), Line("Empty", {}), Line("Third", {1: 2}), band=Band("Flagged", 1, 1))
    assert texts(svg) == ["<b>A & B</b>", "Third", "Flagged"]
    assert texts(svg, "x") == ["Day 1", "kWh"]


def test_there_is_no_plot_of_nothing():
    assert line_plot("Use", [Line("Actual", {})], unit="kWh", name_step=str, span=[1, 9]) == ""
