"""Uvicorn's HTTP protocol, changed to take long URL parameters and to bound a request's head."""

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
            return
        self.url, _, query = self.url.partition(b"?")
        super().on_headers_complete()  # which only schedules the application, so the scope can still be completed
        self.scope["query_string"] = query.partition(b"#")[0]
