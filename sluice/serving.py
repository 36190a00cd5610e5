"""The admin and one node, together on loopback."""

import os
import signal
import socket
import sys
import time
from collections.abc import Callable

import waitress
from django.core.wsgi import get_wsgi_application

from engine.children import Child
from engine.errors import Refused
from engine.supervisor import GRACE_SECONDS, TICK_SECONDS, StopRequests, Supervisor
from formats.blocks import MAX_FILE


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Refused(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from error


def address(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}/admin/"


def serve(listener: socket.socket, announce: Callable[[], None]) -> None:
    """The web server has threads and the node forks, so each has a process of its own."""
    with StopRequests() as stops:
        web = Child(lambda: _serve_admin(listener))
        listener.close()
        try:
            with Supervisor(stops) as supervisor:
                announce()
                while not stops.count and web.is_alive():
                    supervisor.tick()
                    time.sleep(TICK_SECONDS)
                web.terminate()
            web.wait(GRACE_SECONDS)
        finally:
            web.kill()
    if not stops.count:
        raise Refused("The web server died, so the node has stopped as well.")


def _serve_admin(listener: socket.socket) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # On SystemExit, waitress lets its requests finish.
    waitress.serve(
        get_wsgi_application(), sockets=[listener], ident="Sluice", max_request_body_size=MAX_FILE + (1 << 20)
    )
