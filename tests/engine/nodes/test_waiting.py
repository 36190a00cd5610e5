import re
import sys
from threading import Timer

import pytest

from engine.nodes import work
from engine.nodes.shared_memory import Flag
from engine.nodes.waiting import wait_for


@pytest.mark.parametrize(("is_terminal", "bar"), [(False, ""), (True, "━+ ")])
def test_a_wait_ends_with_the_count_and_has_a_bar_only_on_a_terminal(start, capsys, monkeypatch, is_terminal, bar):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    run = start()
    work.drain()
    wait_for([run])
    shown = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", capsys.readouterr().err)
    assert re.search(rf"Completed {bar}8/8 0:00:\d\d\n$", shown), shown


def test_a_flag_wakes_its_waiter_each_time_that_it_is_set():
    flag = Flag()
    for _ in range(2):
        assert not flag.wait(0)
        Timer(0.01, flag.set).start()
        assert flag.wait(3600)
        flag.clear()
