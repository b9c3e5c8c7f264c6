"""One request's dealings with one endpoint: the Service that the protocol answers from."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any

from app.access.caller import Caller
from app.content.view import Scope
from app.database.database import Revisions
from app.errors import Forbidden, Problem, Unavailable
from app.gateway import Gateway
from app.grant import Grant
from app.jobs.tools import JobTool
from app.mcp.service import InputRequired, InvalidParams, Refusal, ToolCall, ToolResult
from app.toolbox import granted_tools
from app.tools.text import cut
from app.tools.tool import Answer, Context, Tool
from query import QueryError


async def visit(
    gateway: Gateway,
    caller: Caller,
    name: str,
    parameters: Mapping[str, str],
    revisions: Revisions,
    base_url: str | None = None,
) -> "Visit":
    """`base_url` is where the caller reached the gateway, if over HTTP. Raises only Refusal."""
    try:
        return Visit(gateway, await gateway.grant(caller, name, parameters, revisions), revisions, base_url)
    except Forbidden as problem:
        raise Refusal(403, str(problem)) from None
    except Unavailable as problem:
        raise Refusal(503, str(problem)) from None


class Visit:
    def __init__(self, gateway: Gateway, grant: Grant, revisions: Revisions, base_url: str | None) -> None:
        self._gateway = gateway
        self._grant = grant
        self._revisions = revisions
        self._base_url = base_url
        self._result_bytes = gateway.settings.limits.result_bytes
        self._tools = granted_tools(grant)
        self.title = grant.endpoint.settings.title or grant.endpoint.name
        self.instructions = grant.instructions

    def list_tools(self) -> list[dict[str, Any]]:
        return [tool.definition for tool in self._tools.values()]

    async def call_tool(self, call: ToolCall) -> ToolResult | InputRequired:
        caller, endpoint = self._grant.caller, self._grant.endpoint
        name = call.name if call.name in self._tools else "(unknown)"
        try:
            with self._gateway.audit.call(caller, endpoint.name, endpoint.version, name, call.arguments) as record:
                answer = await self._answer(call)
                if isinstance(answer, InputRequired):
                    return answer
                record.answered(answer.rows, answer.warned)
        except (Problem, QueryError) as problem:
            return ToolResult(cut(str(problem), self._result_bytes), is_error=True)
        return ToolResult(answer.text)

    async def _answer(self, call: ToolCall) -> Answer | InputRequired:
        tool = self._tools.get(call.name)
        if isinstance(tool, Tool):
            arguments = tool.read(call.arguments)
            async with AsyncExitStack() as views:
                return await tool.run(await self._context(views), arguments)
        if isinstance(tool, JobTool):
            return await tool.call(self._gateway.jobs, self._grant, call, self._base_url)
        raise InvalidParams(f"Unknown tool. This endpoint has: {', '.join(self._tools)}.")

    async def _context(self, views: AsyncExitStack) -> Context:
        """Opens the endpoint's Views, which hold their snapshots until the call ends."""
        grant, sources = self._grant, self._gateway.sources
        view, knowledge_bases = None, {}
        if grant.dataset:
            view = await views.enter_async_context(sources[grant.dataset].open(grant.scope, self._revisions))
        for name in grant.knowledge_bases:
            whole = Scope("raw", semantic_search=grant.scope.semantic_search)
            knowledge_bases[name] = await views.enter_async_context(sources[name].open(whole, self._revisions))
        return Context(self.title, self.instructions, self._tools, self._result_bytes, view, knowledge_bases)
