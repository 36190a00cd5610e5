"""A pytest plugin that orders a parallel run so that no core is left waiting for another at the end.

pytest-xdist cuts the list of tests into one share for each worker. A worker that runs out takes the end of another's.
"""

import os

import pytest

WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))


def _is_slow(item):
    return bool(item.get_closest_marker("processes")) or bool({"page", "commands"} & set(item.fixturenames))


def in_shares(long, slow, quick, workers):
    """Each share begins with long tests and ends with quick ones. Neighbours stay together, as they share set-ups."""
    ordered, total = [], len(long) + len(slow) + len(quick)
    for worker in range(workers):
        size = (total - len(ordered)) // (workers - worker)
        first = long[worker::workers] + slow[len(slow) * worker // workers : len(slow) * (worker + 1) // workers]
        room = max(size - len(first), 0)
        ordered, quick = ordered + first + quick[:room], quick[room:]
    return ordered + quick


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    yield
    if WORKERS > 1:
        long, slow, quick = [], [], []
        for item in items:
            (long if item.get_closest_marker("long") else slow if _is_slow(item) else quick).append(item)
        items[:] = in_shares(long, slow, quick, WORKERS)
