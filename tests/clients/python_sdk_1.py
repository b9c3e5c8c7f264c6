"""Makes a plan's calls with the Python SDK 1.x, which needs an environment of its own, and prints what it saw."""

import asyncio
import json
import sys

import httpx
from mcp import ClientSession, McpError
from mcp.client.streamable_http import streamable_http_client


async def answer(session, tool, arguments):
    try:
        result = await session.call_tool(tool, arguments)
    except McpError as error:
        return {"code": error.error.code}
    return {"text": result.content[0].text, "failed": result.isError}


async def follow(url, token, calls):
    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120) as http,
        streamable_http_client(url, http_client=http) as (reader, writer, _),
        ClientSession(reader, writer) as session,
    ):
        return {
            "version": (await session.initialize()).protocolVersion,
            "tools": [tool.name for tool in (await session.list_tools()).tools],
            "answers": [await answer(session, *call) for call in calls],
        }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(follow(**json.loads(sys.argv[1])))))
