from tests.repeats import repeats


def test_of_two_tests_with_the_same_statements_the_slower_is_left_out():
    notes = [[1, "quick", [7, 8]], [2, "slow", [7, 8]]]
    assert list(repeats(notes, {"quick", "slow"}, {"quick", "slow"})) == ["slow"]


def test_a_test_stays_if_only_a_test_that_does_not_run_shares_its_statement():
    notes = [[1, "page", [7, 8]], [1, "rule", [7]], [1, "only on SQLite", [8]]]
    assert list(repeats(notes, {"page", "rule"}, {"page"})) == []


def test_only_a_candidate_is_left_out():
    notes = [[1, "page", [7]], [9, "rule", [7]]]
    assert list(repeats(notes, {"page", "rule"}, {"page"})) == ["page"]
