"""One request's dealings with one endpoint: the Service that the protocol answers from."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any, cast

from app.access.caller import Caller
from app.content.view import Scope
from app.database.database import Revisions
from app.errors import Forbidden, Problem, Unavailable
from app.gateway import Gateway
from app.grant import Grant
from app.mcp.service import InputRequired, InvalidParams, Refusal, ToolCall, ToolResult
from app.toolbox import granted_tools
from app.tools.tool import Answer, Context, Tool
from query import QueryError


async def visit(
    gateway: Gateway, caller: Caller, name: str, parameters: Mapping[str, str], revisions: Revisions
) -> "Visit":
    """Raises only Refusal."""
    try:
        return Visit(gateway, await gateway.grant(caller, name, parameters, revisions), revisions)
    except Forbidden as problem:
        raise Refusal(403, str(problem)) from None
    except Unavailable as problem:
        raise Refusal(503, str(problem)) from None


class Visit:
    def __init__(self, gateway: Gateway, grant: Grant, revisions: Revisions) -> None:
        self._gateway = gateway
        self._grant = grant
        self._revisions = revisions
        self._tools = granted_tools(grant)
        self.title = grant.endpoint.settings.title or grant.endpoint.name
        self.instructions = grant.instructions

    def list_tools(self) -> list[dict[str, Any]]:
        return [tool.definition for tool in self._tools.values()]

    async def call_tool(self, call: ToolCall) -> ToolResult | InputRequired:
        tool, endpoint = self._tools.get(call.name), self._grant.endpoint
        name = tool.name if tool else "(unknown)"
        try:
            with self._gateway.audit.call(
                self._grant.caller, endpoint.name, endpoint.version, name, call.arguments
            ) as record:
                if tool is None:
                    raise InvalidParams(f"Unknown tool. This endpoint has: {', '.join(self._tools)}.")
                answer = await self._run(cast(Tool[Any], tool), call.arguments)
                record.answered(answer.rows, answer.warned)
        except (Problem, QueryError) as problem:
            return ToolResult(str(problem), is_error=True)
        return ToolResult(answer.text)

    async def _run(self, tool: Tool[Any], given: Mapping[str, Any]) -> Answer:
        grant, sources = self._grant, self._gateway.sources
        arguments = tool.read(given)
        async with AsyncExitStack() as views:
            context = Context(
                self.title, self.instructions, self._tools, self._gateway.settings.limits.result_bytes, None, {}
            )
            if grant.dataset:
                context.view = await views.enter_async_context(
                    sources[grant.dataset].open(grant.scope, self._revisions)
                )
            if grant.knowledge_bases:
                whole = Scope("raw", semantic_search=grant.scope.semantic_search)
                context.knowledge_bases = {
                    name: await views.enter_async_context(sources[name].open(whole, self._revisions))
                    for name in grant.knowledge_bases
                }
            return await tool.run(context, arguments)
