"""Uvicorn's HTTP protocol, changed to take long URL parameters, bound a request's head, and answer in one write."""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Room for `groqFilter` and `instructions` at their limits, where a character takes up to 12 bytes once encoded.
MAX_HEAD_BYTES = 2**19
_MAX_PARSED_URL = 2**16 - 1  # httptools refuses a longer one


class HttpProtocol(HttpToolsProtocol):
    _is_in_head = False
    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._is_in_head:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(f"The request's URL and headers are longer than {MAX_HEAD_BYTES:,} bytes.")

    def on_url(self, url: bytes) -> None:
        self._is_in_head = True
        self.url += url

    def on_headers_complete(self) -> None:
        self._is_in_head, self._head_bytes = False, 0
        if len(self.url) <= _MAX_PARSED_URL:
            super().on_headers_complete()
        else:
            self.url, _, query = self.url.partition(b"?")
            super().on_headers_complete()  # which only schedules the application, so the scope can still be completed
            self.scope["query_string"] = query.partition(b"#")[0]
        if self.scope["method"] == "POST" and self.cycle and self.cycle.scope is self.scope:
            self.cycle.transport = cast(asyncio.Transport, _HeadWithBody(self.transport))


class _HeadWithBody:
    """A transport that holds back a response's head until its body follows.

    A balancer retries a call whose gateway died, but not once it has passed the head on. One write is also cheaper.
    """

    __slots__ = ("_head", "_is_first", "_transport")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""
        self._is_first = True

    def write(self, data: bytes) -> None:
        if self._is_first and b"\r\ncontent-length: " in data:  # so not an event stream, or "100 Continue"
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""
        self._is_first = False

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)
