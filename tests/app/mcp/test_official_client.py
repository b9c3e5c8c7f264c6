import sys

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests import needs
from tests.app.mcp import tour
from tests.serving import TOKEN, VITRINE, serve

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")]),
]


@pytest.fixture(scope="module")
def url():
    with serve(needs.shared(tour.EXPORT)) as server:
        yield f"{server.url}/mcp/default"


async def answer(client, tool, arguments):
    async def on_progress(*_):
        """Asking for progress has the answer sent as an event stream."""

    try:
        result = await client.call_tool(
            tool, arguments, progress_callback=on_progress if "params" in arguments else None
        )
    except MCPError as error:
        return {"code": error.code}
    return {"text": result.content[0].text, "failed": result.is_error}


async def take_tour(server, mode):
    async with Client(server, mode=mode) as client:
        return {
            "version": client.protocol_version,
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "answers": [await answer(client, *call) for call in tour.CALLS],
        }


async def test_over_http(url, mode, version):
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120) as http:
        tour.check(await take_tour(streamable_http_client(url, http_client=http), mode), version)


async def test_over_stdio(tmp_path, mode, version):
    arguments = [*VITRINE[1:], "stdio", str(needs.shared(tour.EXPORT))]
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path)
    tour.check(await take_tour(server, mode), version)
