"""The page for a request that failed."""

import sys
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from engine.errors import lack_of_room


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the error, whether a view or a middleware raised it."""
    if cause := lack_of_room(sys.exception()):
        page = render_to_string("admin/notice.html", {"title": "No room on the disk", "text": cause})
        return HttpResponse(page, status=HTTPStatus.INSUFFICIENT_STORAGE)
    return defaults.server_error(request)
