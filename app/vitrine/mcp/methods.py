"""The methods of a server that has only tools."""

import math
from collections.abc import Awaitable, Callable
from importlib import metadata
from typing import Any

import orjson

from vitrine.mcp import versions
from vitrine.mcp.messages import METHOD_NOT_FOUND, Message, as_id, malformed, optional_object
from vitrine.mcp.service import InputRequired, InvalidParams, Progress, Refusal, Service, ToolCall

Result = dict[str, Any]
Notify = Callable[[bytes], Awaitable[None]]

_VERSION = metadata.version("vitrine-mcp")
_CAPABILITIES: Result = {"tools": {}}
# An editor's change must show on the next call, and what is listed depends on who asks.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


async def current_result(message: Message, service: Service, notify: Notify | None) -> Result:
    """Answers a request of the current MCP revision, which has no handshake."""
    match message.method:
        case "tools/call":
            capabilities = message.meta[versions.CAPABILITIES_KEY]
            result = await _call_tool(message, service, notify, can_elicit=_shows_forms(capabilities))
        case "tools/list":
            result = _list_tools(message, service) | _UNCACHED
        case "server/discover":
            result = {"supportedVersions": versions.SUPPORTED, **_description(service), **_UNCACHED}
        case _:
            raise _unknown(message, 404)
    result.setdefault("resultType", "complete")
    result["_meta"] = {"io.modelcontextprotocol/serverInfo": _server_info(service)}
    return result


async def handshake_result(message: Message, service: Service, notify: Notify | None) -> Result:
    """Answers a request of an older revision, which starts with `initialize`. No session is kept."""
    match message.method:
        case "tools/call":
            return await _call_tool(message, service, notify, can_elicit=False)
        case "tools/list":
            return _list_tools(message, service)
        case "initialize":
            wanted = message.params.get("protocolVersion")
            agreed = wanted if wanted in versions.WITH_HANDSHAKE else versions.NEWEST_WITH_HANDSHAKE
            return {"protocolVersion": agreed, "serverInfo": _server_info(service), **_description(service)}
        case "ping":
            return {}
        case _:
            # These clients take a 404 to mean that their session has ended.
            raise _unknown(message, 200)


def _unknown(message: Message, status: int) -> Refusal:
    return Refusal(status, f"Method not found: {message.method[:100]}", code=METHOD_NOT_FOUND)


def _server_info(service: Service) -> Result:
    return {"name": "vitrine", "title": service.title, "version": _VERSION}


def _description(service: Service) -> Result:
    instructions = service.instructions
    return {"capabilities": _CAPABILITIES} | ({"instructions": instructions} if instructions else {})


def _list_tools(message: Message, service: Service) -> Result:
    if message.params.get("cursor"):
        raise InvalidParams("Unknown cursor: the list of tools has one page")
    return {"tools": service.list_tools()}


async def _call_tool(message: Message, service: Service, notify: Notify | None, *, can_elicit: bool) -> Result:
    params = message.params
    name, state = params.get("name"), params.get("requestState")
    if not isinstance(name, str):
        raise malformed('"name" must be the name of a tool')
    if state is not None and not isinstance(state, str):
        raise malformed('"requestState" must be a string')
    token = as_id(message.meta.get("progressToken"))
    outcome = await service.call_tool(
        ToolCall(
            name,
            optional_object(params, "arguments") or {},
            can_elicit,
            optional_object(params, "inputResponses"),
            state,
            _progress(token, notify) if notify and token is not None else None,
        )
    )
    if isinstance(outcome, InputRequired):
        return {"resultType": "input_required", "inputRequests": outcome.requests, "requestState": outcome.state}
    result: Result = {"content": [{"type": "text", "text": outcome.text}], "isError": outcome.is_error}
    if outcome.notice:
        result["content"].append({"type": "text", "text": outcome.notice})
    if outcome.is_structured:
        result["structuredContent"] = orjson.Fragment(outcome.text)
    return result


def _shows_forms(capabilities: dict[str, Any]) -> bool:
    modes = capabilities.get("elicitation")
    return isinstance(modes, dict) and (not modes or "form" in modes)


def _progress(token: str | int, notify: Notify) -> Progress:
    reached = -math.inf

    async def report(progress: float, total: float | None, message: str) -> None:
        nonlocal reached
        if progress <= reached:  # MCP requires each notification to advance
            return
        reached = progress
        params = {"progressToken": token, "progress": progress, "message": message}
        if total is not None:
            params["total"] = total
        await notify(orjson.dumps({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}))

    return report
