"""The page for a request that failed."""

import sys
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from engine.errors import full_disk_message


def server_error(request: HttpRequest) -> HttpResponse:
    """Name a full disk as the cause. Django calls this view inside its `except`, so the error is still at hand."""
    if cause := full_disk_message(sys.exception()):
        page = render_to_string("admin/notice.html", {"title": "No room on the disk", "text": cause})
        return HttpResponse(page, status=HTTPStatus.INSUFFICIENT_STORAGE)
    return defaults.server_error(request)
