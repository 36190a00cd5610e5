"""STOMP frames cut from a stream of bytes.

stomp.py's own cutting ends a frame at a NUL in a header, and takes quadratic time over a body with many NULs.
"""

import re
import tempfile
from collections.abc import Iterator
from typing import BinaryIO, cast

_HEAD_END = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(rb"\ncontent-length:(\d+)\r?\n")


class Frames:
    def __init__(self) -> None:
        self._unread = b""
        self._head = b""
        self._body: BinaryIO | None = None
        self._remaining = 0

    def feed(self, data: bytes) -> Iterator[tuple[bytes, BinaryIO]]:
        """The head and the body of each frame that is now whole. A large body is on disk."""
        self._unread += data
        while body := self._body or self._begin():
            end = self._unread.find(b"\0", self._remaining)
            if end < 0:
                body.write(self._unread)
                self._remaining, self._unread = max(0, self._remaining - len(self._unread)), b""
                return
            body.write(self._unread[:end])
            body.seek(0)
            self._unread, self._body = self._unread[end + 1 :], None
            yield self._head, body

    def _begin(self) -> BinaryIO | None:
        self._unread = self._unread.lstrip(b"\r\n")  # Heart-beats.
        if end := _HEAD_END.search(self._unread):
            self._head, self._unread = self._unread[: end.start() + 1], self._unread[end.end() :]
            self._remaining = int(length[1]) if (length := _LENGTH.search(self._head)) else 0
            self._body = cast(BinaryIO, tempfile.SpooledTemporaryFile(1 << 20))  # noqa: SIM115 - The caller closes it.
        return self._body
