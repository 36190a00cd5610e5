"""/healthz for load balancers, and /metrics for Prometheus."""

import threading
from collections.abc import Callable

from django.conf import settings
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils.crypto import constant_time_compare

from engine.nodes import heartbeats

PATIENCE_SECONDS = 2
NO_DATABASE = "The database does not answer."


def middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Answer probes ahead of the other middleware, which would refuse or redirect plain HTTP to an IP address."""
    views = {"/healthz": Health().view, "/metrics": metrics}

    def answer(request: HttpRequest) -> HttpResponse:
        view = views.get(request.path_info.removesuffix("/"))
        if view is None:
            return respond(request)
        response = view(request) if request.method in ("GET", "HEAD") else HttpResponseNotAllowed(["GET", "HEAD"])
        response["Cache-Control"] = "no-store"
        response["Content-Length"] = len(response.content)
        return response

    return answer


class Check(threading.Thread):
    """Ask the database whether a node is alive. A frozen database never answers, so the check has its own thread."""

    trouble = NO_DATABASE

    def run(self) -> None:
        try:
            self.trouble = "" if heartbeats.alive().filter(temporary=False).exists() else "No node is alive."
        except Error:
            pass
        finally:
            connection.close()


class Health:
    def __init__(self) -> None:
        self.lock, self.check = threading.Lock(), Check()

    def view(self, request: HttpRequest) -> HttpResponse:
        with self.lock:  # Requests share a check that is under way, so that stuck checks do not pile up.
            if not self.check.is_alive():
                self.check = Check(daemon=True)
                self.check.start()
            check = self.check
        check.join(PATIENCE_SECONDS)
        trouble = check.trouble
        return _text(trouble, 503) if trouble else _text("ok", 200)


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return _text("Not found.", 404)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), settings.METRICS_TOKEN):
        response = _text("Give the token, as Authorization: Bearer TOKEN.", 401)
        response["WWW-Authenticate"] = "Bearer"
        return response

    from prometheus_client import generate_latest

    from engine.monitoring.metrics import Metrics

    try:
        return HttpResponse(generate_latest(Metrics()), content_type="text/plain; version=0.0.4; charset=utf-8")
    except Error:
        return _text(NO_DATABASE, 503)


def _text(line: str, status: int) -> HttpResponse:
    return HttpResponse(f"{line}\n", content_type="text/plain; charset=utf-8", status=status)
