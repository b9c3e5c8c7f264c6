"""The Streamable HTTP transport, as a plain ASGI application."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from vitrine.mcp import messages
from vitrine.mcp.cors import cors_headers, preflight
from vitrine.mcp.disconnect import CancelOnDisconnect
from vitrine.mcp.dispatcher import dispatch
from vitrine.mcp.messages import MAX_MESSAGE_BYTES, Reply
from vitrine.mcp.service import Refusal, Service

LARGE_BODY_BYTES = 2**16
LARGE_BODY_GAP_SECONDS = 0.01

_JSON = (b"content-type", b"application/json")
_EVENTS = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]
_EVENT = b"event: message\ndata: %b\n\n"


class HttpTransport:
    """`connect` authenticates each JSON-RPC message, or raises Refusal. `origins` says whether an Origin is allowed."""

    def __init__(
        self,
        connect: Callable[[Request], Awaitable[Service]],
        origins: Callable[[Request], bool],
        parsing_large_body: AbstractContextManager[None] | None = None,
    ) -> None:
        self._parsing_large_body = parsing_large_body or nullcontext()
        self._connect = connect
        self._origins = origins
        self._large_bodies = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, headers, response = Request(scope), _headers(scope), _Response(send)
        try:
            if b"origin" in headers:
                origin = headers[b"origin"].decode("latin-1")
                response.add_headers(cors_headers(origin, is_allowed=self._origins(request)))
                if scope["method"] == "OPTIONS":
                    requested = headers.get(b"access-control-request-headers", b"").decode("latin-1")
                    return await response.finish(preflight("POST", requested))
            if scope["method"] != "POST":
                raise Refusal(405, "Send MCP messages with POST. There are no sessions", headers={"Allow": "POST"})
            body = await _body(headers, receive)
            if len(body) > LARGE_BODY_BYTES:
                async with self._large_bodies:  # so that a burst of them is not parsed in one turn of the event loop
                    await asyncio.sleep(LARGE_BODY_GAP_SECONDS)
                with self._parsing_large_body:
                    payload = messages.decode(body)
            else:
                payload = messages.decode(body)
        except Refusal as refusal:
            return await response.finish(messages.refused(refusal))
        except ClientDisconnect:
            return None

        takes_json, takes_events = _accepted(headers.get(b"accept", b"*/*"))
        streams = takes_events and (not takes_json or _asks_for_progress(payload))
        reply = None
        with CancelOnDisconnect(receive):
            reply = await dispatch(
                payload, partial(self._connect, request), headers, response.event if streams else None
            )
        return await response.finish(reply, as_event=streams) if reply else None


class _Response:
    """Becomes an event stream only with its first event, so that until then a refusal can have its own status."""

    __slots__ = ("_headers", "_send", "_streaming")

    def __init__(self, send: Send) -> None:
        self._send = send
        self._headers: list[tuple[bytes, bytes]] = []
        self._streaming = False

    def add_headers(self, headers: Mapping[str, str]) -> None:
        self._headers += [(name.lower().encode(), value.encode("latin-1")) for name, value in headers.items()]

    async def event(self, message: bytes, *, more: bool = True) -> None:
        if not self._streaming:
            self._streaming = True
            await self._send({"type": "http.response.start", "status": 200, "headers": self._headers + _EVENTS})
        await self._send({"type": "http.response.body", "body": _EVENT % message, "more_body": more})

    async def finish(self, reply: Reply, *, as_event: bool = False) -> None:
        if reply.headers:
            self.add_headers(reply.headers)
        headers = self._headers
        if self._streaming or (as_event and reply.status == 200):
            return await self.event(reply.body, more=False)
        if reply.body:
            headers.append(_JSON)
        headers.append((b"content-length", b"%d" % len(reply.body)))
        await self._send({"type": "http.response.start", "status": reply.status, "headers": headers})
        return await self._send({"type": "http.response.body", "body": reply.body})


def _headers(scope: Scope) -> dict[bytes, bytes]:
    headers = dict(scope["headers"])
    if len(headers) == len(scope["headers"]):
        return headers
    # Repeats are joined as HTTP defines, so that a proxy and this server cannot each believe a different one.
    repeats: dict[bytes, list[bytes]] = {name: [] for name in headers}
    for name, value in scope["headers"]:
        repeats[name].append(value)
    return {name: b", ".join(values) for name, values in repeats.items()}


async def _body(headers: dict[bytes, bytes], receive: Receive) -> bytes:
    length = headers.get(b"content-length", b"")
    if length.isdigit() and float(length) > MAX_MESSAGE_BYTES:
        raise messages.too_large()
    chunks, size = [], 0
    while True:
        part = await receive()
        if part["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(part.get("body", b""))
        size += len(chunks[-1])
        if size > MAX_MESSAGE_BYTES:
            raise messages.too_large()
        if not part.get("more_body"):
            return b"".join(chunks)


@lru_cache(maxsize=64)
def _accepted(accept: bytes) -> tuple[bool, bool]:
    """Whether the client takes JSON, and whether it takes an event stream."""
    offers = (offer.partition(b";") for offer in accept.lower().replace(b" ", b"").split(b","))
    taken = {kind: not re.search(rb"\bq=0(\.0*)?(;|$)", parameters) for kind, _, parameters in offers}
    anything = taken.get(b"*/*", False)
    return (
        taken.get(b"application/json", taken.get(b"application/*", anything)),
        taken.get(b"text/event-stream", taken.get(b"text/*", anything)),
    )


def _asks_for_progress(payload: object) -> bool:
    for name in ("params", "_meta", "progressToken"):
        payload = payload.get(name) if isinstance(payload, dict) else None
    return payload is not None
