"""When a sign-in ends. The pages' side of this is sluice/static/sluice/idle.js and drafts.js."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.contrib import auth
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme

from engine.access.per_request import once_per_request
from engine.system_settings import IDLE_MINUTES
from sluice.sign_in import factor

ACTIVE_AT = "active_at"
UNATTENDED = "Sluice-Unattended"  # The header of a request that no person caused.
STEP_SECONDS = 30  # Activity is stored no more often than this, since SQLite has one writer.


def begin(request: HttpRequest, **signal: Any) -> None:
    request.session[ACTIVE_AT] = time.time()
    factor.forget(request)


def middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def answer(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith("/admin/") and request.user.is_authenticated:
            _end_or_renew(request)
        return respond(request)

    return answer


def _end_or_renew(request: HttpRequest) -> None:
    if _seconds_left(request) <= 0 or factor.is_withdrawn(request):
        auth.logout(request)
        vars(request)["sign_in_ended"] = True
    elif UNATTENDED not in request.headers and time.time() - request.session[ACTIVE_AT] >= STEP_SECONDS:
        request.session[ACTIVE_AT] = time.time()


def _seconds_left(request: HttpRequest) -> float:
    """A session with no time of its last activity has none left."""
    return float(request.session.get(ACTIVE_AT, 0) + _idle_seconds(request) - time.time())


@once_per_request
def _idle_seconds(request: HttpRequest) -> int:
    return IDLE_MINUTES.get() * 60


def time_left(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"user": str(request.user.pk), "left": _seconds_left(request)})


def for_scripts(request: HttpRequest) -> dict[str, object]:
    """What a signed-in page tells its scripts. Only this user's pages have the key to the text that the user typed."""
    return {
        "left": int(_seconds_left(request)),
        "step": STEP_SECONDS,
        "key": salted_hmac("sluice.drafts", str(request.user.pk), algorithm="sha256").hexdigest(),
        "way_back": way_back(request),
    }


def way_back(request: HttpRequest) -> str:
    """The page to return to after signing in. For a posted form, that is the page which had the form."""
    referrer = request.headers.get("Referer", "")
    if request.method != "POST" or not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return request.get_full_path()
    return urlsplit(referrer)._replace(scheme="", netloc="").geturl()


def next_page(request: HttpRequest) -> str:
    """Where a page of the sign-in leads once it is passed. It is never another site."""
    wanted = request.GET.get("next", "")
    return wanted if url_has_allowed_host_and_scheme(wanted, None) else reverse("admin:index")


def lead_on(request: HttpRequest, wanted: str) -> HttpResponse:
    """Lead to the step of the sign-in that the session lacks, and from there to the page `wanted`."""
    if request.user.is_active and request.user.is_staff:
        step = "admin:second_factor_code" if factor.app_of(request) else "admin:second_factor_enroll"
    else:
        step = "admin:login"
    query = {"next": wanted} | ({"ended": "1"} if "sign_in_ended" in vars(request) else {})
    return HttpResponseRedirect(f"{reverse(step)}?{urlencode(query, safe='/')}")
