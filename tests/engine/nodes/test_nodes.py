import os
import re
import signal
import sys
from contextlib import contextmanager
from datetime import timedelta

import psutil
import pytest
from django.db import OperationalError, connection, connections
from django.db.models.functions import Now

from engine.models import Node
from engine.nodes import heartbeats, supervisor
from engine.nodes.children import Child, has_ended
from engine.nodes.clusters import PatientBroker
from engine.nodes.shared_memory import Flag
from tests.processes import eventually


@contextmanager
def locked_for_one_write():
    errors = [OperationalError("database is locked")]

    def execute(proceed, sql, *rest):
        if errors and sql.startswith(("UPDATE", "DELETE")):
            raise errors.pop()
        return proceed(sql, *rest)

    with connection.execute_wrapper(execute):
        yield
    assert not errors


def test_the_task_queue_outwaits_a_long_write_and_so_gives_no_cause_to_kill_the_writer(transactional_db):
    (wanted := Flag()).set()
    broker = PatientBroker(wanted)
    task_id = broker.enqueue("task")
    with locked_for_one_write():
        assert broker.dequeue() is None
    assert broker.dequeue() == [(task_id, "task")]
    with locked_for_one_write():
        broker.acknowledge(task_id)
    assert broker.queue_size() == broker.lock_size() == 0


def test_workers_that_start_while_the_database_restarts_wait_for_it(transactional_db, monkeypatch):
    errors, connect = [OperationalError("server closed the connection unexpectedly")], connection.get_new_connection

    def restarting(parameters):
        if errors:
            raise errors.pop()
        return connect(parameters)

    connection.close()
    monkeypatch.setattr(connections["default"], "get_new_connection", restarting)
    assert PatientBroker(Flag()).queue_size() == 0 and not errors


def test_a_node_that_a_long_write_held_up_gives_the_others_time_to_report(db):
    other, ours = heartbeats.join("other", 1, temporary=False), supervisor.Supervisor(supervisor.StopRequests(), "ours")
    Node.objects.update(heartbeat_at=Now() - timedelta(minutes=2))
    ours.reported -= 120
    for status in ("alive", "dead"):
        ours._report()
        other.refresh_from_db()
        assert other.status == status


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux kills a process when its parent dies.")
def test_a_worker_that_is_too_busy_to_watch_dies_with_its_node():
    busy = Flag()

    def cluster():
        if os.fork() == 0:
            busy.set()
            re.fullmatch("(a+)+b", "a" * 60)  # It holds the interpreter's lock, so no other thread runs.
        signal.pause()

    node = Child(lambda: (Child(cluster), signal.pause()))
    assert busy.wait(30)
    sentinel, worker = node.descendants()
    try:
        eventually(lambda: worker.cpu_times().user > 0.05)
        psutil.Process(sentinel.ppid()).kill()
        eventually(lambda: has_ended(worker))
    finally:
        if not has_ended(worker):
            worker.kill()
        node.kill()
