"""A pytest plugin that spares PostgreSQL the tests of pages and parsers whose statements other tests run there.

It acts when two runs share a SLUICE_TEST_FOLDER. The run on SQLite notes each test's statements, and the lines of
Sluice that sent them. The run on PostgreSQL then skips a test only if tests that do run send all of those.
"""

import json
import os
import re
import sys
import time
import zlib
from collections import Counter
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from django.db.backends.utils import CursorWrapper

from tests.databases import SHARED_FOLDER
from tests.processes import ROOT, SERVER

# The tests of wording, layout, rights and parsers. One of them that is about what the database itself does, such as
# searching, ordering, adding up, locking, storing or migrating, says so with the marker `database`, and always runs.
MAY_REPEAT = re.compile(
    r"""tests/(
        \w+/admin/(?!test_(month|tracing|before_remittance|dashboard)\.py)
      | engine/.*admin\.py
      | intake/loading/test_(column_matching|envelopes|standard_census|tables|translations|unread_parts|wide_census)\.
      | revenue/importing/test_(exports|misread_files)\.
      | sluice/test_(dashboard|groups|menu|scoping|second_factor)\.
    )""",
    re.VERBOSE,
)
NOTES = Path(SHARED_FOLDER, "statements")


@cache
def _own_file(path):
    """Its path within the project, if it is Sluice's or a test's."""
    within = path.removeprefix(f"{ROOT}/")
    return None if within.startswith(("/", "<", ".venv/")) else within


@cache
def _fingerprint(sql, file, line):
    """Alike for statements that differ only in their numbers, their savepoint's name, or the length of a list."""
    shape = re.sub(r"\d+", "0", sql)
    for item in (r"%s", r"\(%s\)"):
        shape = re.sub(f"({item})(, {item})+", r"\1", shape)
    return zlib.crc32(f"{file}:{line}:{shape}".encode())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if SERVER or not SHARED_FOLDER or not item.get_closest_marker("database"):
        return (yield)
    sent, execute, start = set(), CursorWrapper._execute_with_wrappers, time.monotonic()

    def noting(cursor, sql, *arguments, **options):
        frame = sys._getframe(1)
        while frame and not (file := _own_file(frame.f_code.co_filename)):
            frame = frame.f_back
        if frame and not file.startswith("tests/") and "SAVEPOINT" not in sql:
            sent.add(_fingerprint(sql, file, frame.f_lineno))
        return execute(cursor, sql, *arguments, **options)

    with mock.patch.object(CursorWrapper, "_execute_with_wrappers", noting):
        result = yield
    NOTES.mkdir(exist_ok=True)
    with (NOTES / f"{os.getpid()}.jsonl").open("a") as notes:
        print(json.dumps([time.monotonic() - start, item.nodeid, list(sent)]), file=notes)
    return result


def repeats(notes, running, candidates):
    """The candidates that can all be left out, slowest first, while some running test still sends each statement."""
    senders = Counter(statement for _, test, sent in notes if test in running for statement in sent)
    for _, test, sent in sorted(notes, reverse=True):
        if test in candidates and all(senders[statement] > 1 for statement in sent):
            senders.subtract(sent)
            yield test


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    # Before conftest.py marks every test that has a database.
    candidates = {
        item.nodeid for item in items if MAY_REPEAT.match(item.nodeid) and not item.get_closest_marker("database")
    }
    yield
    if SERVER and SHARED_FOLDER:
        lines = (line for path in sorted(NOTES.glob("*.jsonl")) for line in path.read_text().splitlines())
        notes = {note[1]: note for note in map(json.loads, lines)}.values()  # One for each test.
        running = {item.nodeid: item for item in items if not any(each.args[0] for each in item.iter_markers("skipif"))}
        for test in repeats(notes, running, candidates & running.keys()):
            running[test].add_marker(pytest.mark.skip("Other tests send its statements to PostgreSQL."))
