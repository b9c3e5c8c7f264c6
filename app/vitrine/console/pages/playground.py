"""Calls the endpoint's tools by the path that an agent's call takes."""

import time
from dataclasses import dataclass, replace
from typing import Any

import orjson
from fastapi import Response

from vitrine.auth.authorization import EndpointRequest
from vitrine.auth.caller import Caller
from vitrine.console.access import EditorPage
from vitrine.console.claims import claim_fields, json_or_text, with_claims
from vitrine.console.guard import console_router
from vitrine.console.page import Page
from vitrine.console.rendering import pretty
from vitrine.jobs.tools import JOB_TOOLS
from vitrine.mcp.service import Refusal, ToolCall, ToolResult
from vitrine.service.endpoint_service import EndpointService
from vitrine.service.tool_registry import endpoint_tools

FIRST_QUERY = "*[0...3]"
OWN_CLAIMS_ONLY = "A job runs with its token's own claims, so the job tools cannot be tried with typed ones."

router = console_router()


@dataclass(frozen=True)
class ToolOutput:
    text: str
    is_error: bool
    bytes: int = 0  # of the text as the agent gets it, before it is indented here
    milliseconds: float = 0


@router.get("/endpoints/{name}/playground")
@router.post("/endpoints/{name}/playground")
async def playground(page: EditorPage) -> Response:
    await page.read_endpoint()
    endpoint = page.endpoint
    if endpoint is None:
        return page.go_to(f"/endpoints/{page.name}")
    tools = {name: tool.definition for name, tool in endpoint_tools(endpoint).items()}
    asked = page.request.query_params
    tool = tools.get(asked.get("tool", "groq_query")) or next(iter(tools.values()), None)
    properties: dict[str, Any] = tool["inputSchema"].get("properties", {}) if tool else {}
    typed = {name: str(page.form.get(f"argument:{name}", "")) for name in properties}
    claims = claim_fields(page, endpoint)
    reply = None
    if tool and page.is_post:
        arguments = {name: _value(text, properties[name]) for name, text in typed.items() if text.strip()}
        reply = await _call(
            page, replace(with_claims(page.caller, claims), in_console=True), ToolCall(tool["name"], arguments)
        )
    elif tool and "query" in typed:
        typed["query"] = asked.get("query", FIRST_QUERY if tool["name"].startswith("groq_") else "")
    return page.show(
        "playground.html",
        tools=tools,
        listing_bytes=len(orjson.dumps(list(tools.values()))),
        tool=tool,
        typed=typed,
        claims=claims,
        perspectives=list(dict.fromkeys((endpoint.settings.perspective, *endpoint.settings.allow_perspectives))),
        reply=reply,
    )


def _value(text: str, schema: dict[str, Any]) -> Any:
    return text.replace("\r\n", "\n") if schema.get("type") == "string" else json_or_text(text)


async def _call(page: Page, caller: Caller, call: ToolCall) -> ToolOutput:
    if call.name in JOB_TOOLS and any(page.caller.claims.get(name) != value for name, value in caller.claims.items()):
        return ToolOutput(OWN_CLAIMS_ONLY, True)
    await page.gateway.rate_limits.count_call(caller)
    parameters = {"perspective": page.field("perspective")} if "perspective" in page.form else {}
    started = time.perf_counter()
    try:
        request = EndpointRequest.by(caller, page.name, parameters)
        service = await EndpointService.connect(page.gateway, request, page.revisions, page.base_url)
        result = await service.call_tool(call)
    except Refusal as refusal:
        return ToolOutput(refusal.message, True)
    milliseconds = (time.perf_counter() - started) * 1000
    assert isinstance(result, ToolResult), "only a call that can elicit is asked for input"
    value = json_or_text(result.text)
    text = pretty(value) if isinstance(value, dict) else result.text
    return ToolOutput(text, result.is_error, len(result.text.encode(errors="replace")), milliseconds)
