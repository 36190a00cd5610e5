"""Sending a stored file to the browser."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from engine.files.storage import chunks_of
from engine.models import StoredFile


def attachment(stored: StoredFile, name: str) -> StreamingHttpResponse:
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Length": stored.size,
        "Content-Disposition": content_disposition_header(True, name),
    }
    # Given a FileResponse, waitress would read from the database in the one thread that serves all sockets.
    return StreamingHttpResponse(chunks_of(stored), headers=headers)
