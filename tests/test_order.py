from itertools import product

from tests.order import in_shares


def test_each_workers_share_begins_with_long_tests_and_ends_with_quick_ones():
    assert "".join(in_shares(list("ABCD"), list("123"), list("abcdef"), 3)) == "AD1a" + "B2bc" + "C3def"


def test_every_test_runs_once():
    for long, slow, quick, workers in product(range(5), range(5), range(8), range(2, 5)):
        tests = list(range(long + slow + quick))
        assert sorted(in_shares(tests[:long], tests[long : long + slow], tests[long + slow :], workers)) == tests
