"""The text of `initial_context` over plain HTTP, for a program that puts it in a system prompt."""

from fastapi import APIRouter, Request, Response

from vitrine.http.connection import ENDPOINT_PATHS, connect
from vitrine.http.dependencies import CurrentGateway
from vitrine.mcp.service import InvalidParams, Refusal, ToolCall, ToolResult
from vitrine.tools.markdown_headings import shift_headings

router = APIRouter()


async def initial_context(gateway: CurrentGateway, request: Request, heading_offset: str = "0") -> Response:
    service = await connect(gateway, request, ["heading_offset"])
    if heading_offset not in tuple("0123456"):
        raise InvalidParams("heading_offset must be from 0 to 6.")
    result = await service.call_tool(ToolCall("initial_context", {}))
    assert isinstance(result, ToolResult)
    if result.is_error:
        raise Refusal(503, result.text)
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(shift_headings(result.text, int(heading_offset)), media_type="text/markdown", headers=headers)


for path in ENDPOINT_PATHS:
    for ending in ("", "/"):
        router.add_api_route(f"{path}/initial-context{ending}", initial_context, methods=["GET", "HEAD"])
