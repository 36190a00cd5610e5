"""Sending a stored file, or an export, to the browser."""

from typing import Any

from django import forms
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from engine.access import log
from engine.files.exports import FILE_TYPES, Table, contents
from engine.files.storage import chunks_of
from engine.models import AccessEvent, StoredFile
from formats.quoting import printable


def file_type_field() -> forms.ChoiceField:
    """Asks which type of file an export is to be."""
    return forms.ChoiceField(label="Type of file", choices=[(each, each.upper()) for each in FILE_TYPES])


def saved_as(name: str, media_type: str = "application/octet-stream") -> dict[str, Any]:
    """The headers that make the browser save a response under this name. The access log knows a download by them."""
    return {"Content-Type": media_type, "Content-Disposition": content_disposition_header(True, printable(name, None))}


def attachment(stored: StoredFile, name: str) -> StreamingHttpResponse:
    # Given a FileResponse, waitress would read from the database in the one thread that serves all sockets.
    return StreamingHttpResponse(chunks_of(stored), headers=saved_as(name) | {"Content-Length": stored.size})


def send_table(request: HttpRequest, table: Table, name: str, file_type: str) -> StreamingHttpResponse:
    """Send an export, and log it. The caller has checked the user's rights, or has masked the table."""
    chunks = contents(table, file_type)
    log.record(AccessEvent.Action.DOWNLOAD, table.title, table.company, request.user.get_username(), table.about)
    return StreamingHttpResponse(chunks, headers=saved_as(f"{name}.{file_type}"))
