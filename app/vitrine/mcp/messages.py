"""JSON-RPC messages, as MCP restricts them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

from vitrine.mcp.service import INVALID_PARAMS, Refusal

MAX_MESSAGE_BYTES = 1024 * 1024

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603

RequestId = str | int


@dataclass(slots=True)
class Message:
    id: RequestId | None
    """None for a notification."""
    method: str
    params: dict[str, Any]
    meta: dict[str, Any]


@dataclass(slots=True)
class Reply:
    """An encoded answer, with the status and headers that it has over HTTP. A notification's body is empty."""

    body: bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class NotJson:
    """Stands for a body that is not JSON. The error is raised later, so that a wrong token is reported first."""

    cause: str


def decode(body: bytes) -> object:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        return NotJson(str(error))


def as_id(value: object) -> RequestId | None:
    return value if type(value) is int or type(value) is str else None


def id_of(payload: object) -> RequestId | None:
    return as_id(payload.get("id")) if isinstance(payload, dict) else None


def is_notification(payload: object) -> bool:
    return isinstance(payload, dict) and "id" not in payload and isinstance(payload.get("method"), str)


def read(payload: object) -> Message:
    if isinstance(payload, NotJson):
        raise Refusal(400, f"The message is not JSON: {payload.cause}", code=PARSE_ERROR)
    if not isinstance(payload, dict) or payload.get("jsonrpc") != "2.0":
        raise invalid_request('A message is a JSON object with "jsonrpc": "2.0"')
    method = payload.get("method")
    if not isinstance(method, str):
        raise invalid_request('"method" must be a string')
    request_id = as_id(payload.get("id"))
    if request_id is None and "id" in payload:
        raise invalid_request('"id" must be a string or an integer')
    params = optional_object(payload, "params") or {}
    return Message(request_id, method, params, optional_object(params, "_meta") or {})


def optional_object(parent: dict[str, Any], name: str) -> dict[str, Any] | None:
    value = parent.get(name)
    if value is None or isinstance(value, dict):
        return value
    raise malformed(f'"{name}" must be an object')


def invalid_request(message: str, status: int = 400) -> Refusal:
    return Refusal(status, message, code=INVALID_REQUEST)


def malformed(message: str) -> Refusal:
    return Refusal(400, message, code=INVALID_PARAMS)


def too_large() -> Refusal:
    return invalid_request(f"A message may have at most {MAX_MESSAGE_BYTES:,} bytes", 413)


def refused(refusal: Refusal, request_id: RequestId | None = None) -> Reply:
    error: dict[str, Any] = {"code": refusal.code, "message": refusal.message}
    if refusal.data is not None:
        error["data"] = refusal.data
    # MCP's schema leaves out an id that could not be read, where plain JSON-RPC makes it null.
    address = {} if request_id is None else {"id": request_id}
    return Reply(orjson.dumps({"jsonrpc": "2.0", **address, "error": error}), refusal.status, refusal.headers)
