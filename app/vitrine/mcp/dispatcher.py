"""Answers a decoded JSON-RPC message or batch. HTTP and stdio both use it."""

import logging
from collections.abc import Awaitable, Callable

import orjson

from vitrine.mcp import messages, methods, versions
from vitrine.mcp.messages import Reply
from vitrine.mcp.service import InvalidParams, Refusal, Service

MAX_BATCH = 50

Connect = Callable[[], Awaitable[Service]]

log = logging.getLogger(__name__)


async def dispatch(
    payload: object, connect: Connect, headers: versions.Headers | None, notify: methods.Notify | None
) -> Reply:
    if isinstance(payload, list):
        return await _answer_batch(payload, connect, headers, notify)
    return await _answer(payload, connect, headers, notify)


async def _answer(
    payload: object, connect: Connect, headers: versions.Headers | None, notify: methods.Notify | None
) -> Reply:
    try:
        service = await connect()
        message = messages.read(payload)
        if message.id is None:
            versions.version_in(headers)
            return Reply(b"", 202)
        is_current = versions.version_of(message, headers) == versions.CURRENT
        result = await (methods.current_result if is_current else methods.handshake_result)(message, service, notify)
        return Reply(orjson.dumps({"jsonrpc": "2.0", "id": message.id, "result": result}))
    except Exception as error:
        return _failure(error, messages.id_of(payload))


async def _answer_batch(
    batch: list[object], connect: Connect, headers: versions.Headers | None, notify: methods.Notify | None
) -> Reply:
    """Each message in a batch is authenticated and rate-limited as a request of its own."""
    try:
        unused = [await connect()]  # The first message reuses this, so that it is not counted twice.
        _check_batch(batch, headers)
    except Exception as error:
        return _failure(error, None)

    async def connect_member() -> Service:
        return unused.pop() if unused else await connect()

    bodies, reply_headers = [], dict[str, str]()
    for member in batch:
        reply = await _answer(member, connect_member, headers, notify)
        reply_headers.update(reply.headers)
        if not messages.is_notification(member):
            bodies.append(reply.body)
    return Reply(b"[%b]" % b",".join(bodies), 200, reply_headers) if bodies else Reply(b"", 202)


def _check_batch(batch: list[object], headers: versions.Headers | None) -> None:
    if versions.version_in(headers) != versions.UNSTATED:
        raise messages.invalid_request(f"Only protocol version {versions.UNSTATED} has batches")
    if not 0 < len(batch) <= MAX_BATCH:
        raise messages.invalid_request(f"A batch holds 1 to {MAX_BATCH} messages")


def _failure(error: Exception, request_id: messages.RequestId | None) -> Reply:
    if not isinstance(error, Refusal):
        log.error("A request failed", exc_info=error)
        error = Refusal(500, "Internal error. The server's log has the cause", code=messages.INTERNAL_ERROR)
    reply = messages.refused(error, request_id)
    if isinstance(error, InvalidParams) and request_id is not None:
        # The request itself was well formed, and several clients drop the JSON-RPC error of a 400.
        reply.status = 200
    return reply
