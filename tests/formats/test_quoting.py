from formats.quoting import printable, quoted


def test_a_name_cannot_steer_a_terminal():
    assert printable("a\x1b[2J\0é.csv") == "a?[2J?é.csv"


def test_a_long_cell_is_quoted_short_and_on_one_line():
    assert quoted("a\nb" + "c" * 50) == '"a b' + "c" * 37 + '…"'
