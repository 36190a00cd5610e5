"""The drill's sabotage edits the engine's source, so a change to the engine can leave it with nothing to take out."""

import pytest

from benchmarks.drill import comparing, sabotage


@pytest.mark.parametrize("check", sabotage.CHECKS)
def test_the_drill_finds_each_check_that_it_can_take_out(check):
    assert callable(sabotage.finish_without(check))


def test_the_drill_stops_if_a_check_is_no_longer_there(monkeypatch):
    monkeypatch.setitem(sabotage.CHECKS, "token", "(raise) Gone")
    with pytest.raises(sabotage.CheckNotFound, match="token"):
        sabotage.finish_without("token")


def test_the_drill_fails_on_a_row_that_comes_twice_and_on_a_part_with_no_rows(capsys):
    expected = {"Claims": ["a", "b"], "Outputs": ["a"], "Findings": []}
    found = {"Claims": ["b", "a"], "Outputs": ["a", "a"], "Findings": []}
    assert comparing.report(expected, found) == ["Outputs", "Findings"]
    assert "Outputs: DIFFERENT. Of 1, 0 missing and 1 unexpected." in capsys.readouterr().out
