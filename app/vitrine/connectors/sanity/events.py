"""Reads the listener's server-sent events."""

from collections.abc import Iterator

from vitrine.runtime.errors import Unavailable
from vitrine.sources.api_client import MAX_REPLY_BYTES


class EventReader:
    """Works on bytes: httpx's own line reader also splits at U+2028, which JSON strings hold unescaped."""

    def __init__(self, last_id: str | None = None) -> None:
        self.last_id = last_id  # of the last complete event that had an id
        self._id = last_id
        self._unfinished = bytearray()
        self._name = "message"
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> Iterator[tuple[str, bytes]]:
        """The name and data of each event that the chunk completes."""
        self._unfinished += chunk
        self._size += len(chunk)
        if self._size > MAX_REPLY_BYTES:
            raise Unavailable("Sanity's listener sent an event with no end.")
        if b"\n" not in chunk:
            return
        *lines, self._unfinished = self._unfinished.split(b"\n")
        for line in lines:
            field, colon, value = bytes(line).removesuffix(b"\r").partition(b":")
            if field == b"event":
                self._name = value.strip().decode(errors="replace")
            elif field == b"data":
                self._data.append(value.removeprefix(b" "))
            elif field == b"id":
                self._id = value.strip().decode("ascii", errors="ignore") or None
            elif not field and not colon:
                self.last_id = self._id
                if self._data:
                    yield self._name, b"\n".join(self._data)
                self._name, self._data = "message", []
        if not self._data:
            self._size = len(self._unfinished)
