"""The text of `initial_context` over plain HTTP, for a program that puts it in a system prompt."""

from fastapi import APIRouter, Request, Response

from vitrine.http.connection import ENDPOINT_PATHS, connect
from vitrine.http.dependencies import CurrentGateway
from vitrine.http.origins import is_allowed_origin
from vitrine.mcp.cors import cors_headers, preflight
from vitrine.mcp.service import InvalidParams, Refusal, ToolCall, ToolResult
from vitrine.service.gateway import Gateway
from vitrine.tools.markdown_headings import shift_headings

router = APIRouter()


async def initial_context(gateway: CurrentGateway, request: Request, heading_offset: str = "0") -> Response:
    origin = request.headers.get("origin")
    cors = {} if origin is None else cors_headers(origin, is_allowed=is_allowed_origin(gateway.settings, request))
    if request.method == "OPTIONS":
        reply = preflight("GET, HEAD", request.headers.get("access-control-request-headers", ""))
        return Response(headers={**reply.headers, **cors})
    try:
        text = await _text(gateway, request, heading_offset)
    except Refusal as refusal:
        refusal.headers = {**refusal.headers, **cors}
        raise
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(text, media_type="text/markdown", headers=headers | cors)


async def _text(gateway: Gateway, request: Request, heading_offset: str) -> str:
    service = await connect(gateway, request, ["heading_offset"])
    if heading_offset not in tuple("0123456"):
        raise InvalidParams("heading_offset must be from 0 to 6.")
    result = await service.call_tool(ToolCall("initial_context", {}))
    assert isinstance(result, ToolResult)
    if result.is_error:
        raise Refusal(503, result.text)
    return shift_headings(result.text, int(heading_offset))


for path in ENDPOINT_PATHS:
    for ending in ("", "/"):
        router.add_api_route(f"{path}/initial-context{ending}", initial_context, methods=["GET", "HEAD", "OPTIONS"])
