"""Calls the endpoint's tools by the path that an agent's call takes."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import orjson
from fastapi import Query, Response

from vitrine.auth.authorization import EndpointRequest
from vitrine.console.access import EditorPage
from vitrine.console.claims import as_typed, claim_fields, claim_values
from vitrine.console.guard import console_router
from vitrine.console.page import NotFound, Page
from vitrine.console.pages.activity import readable_calls
from vitrine.console.tool_form import ToolForm, ToolOutput
from vitrine.jobs.tools import JOB_TOOLS
from vitrine.mcp.service import Refusal, ToolCall, ToolResult
from vitrine.observability.activity import RecordedCall, recorded_call
from vitrine.observability.audit import SCOPE_PARAMETERS
from vitrine.service.endpoint_service import EndpointService
from vitrine.service.tool_registry import endpoint_tools

FIRST_QUERY = "*[0...3]"
OWN_CLAIMS_ONLY = "A job runs with its token's own claims, so the job tools cannot be tried with typed ones."

router = console_router()


@router.get("/endpoints/{name}/playground")
@router.post("/endpoints/{name}/playground")
async def playground(
    page: EditorPage, tool: str = "groq_query", call: Annotated[int | None, Query(ge=0, lt=2**63)] = None
) -> Response:
    """`call` is the id of an agent's call in the audit log, to fill the form from and run again."""
    await page.read_endpoint()
    endpoint = page.endpoint
    if endpoint is None:
        return page.go_to(f"/endpoints/{page.name}")
    tools = {name: each.definition for name, each in endpoint_tools(endpoint).items()}
    if not tools:
        return page.show("playground.html", form=None)
    recorded = await _recorded(page, call) if call is not None and not page.is_post else None
    form = ToolForm(tools.get(recorded.tool if recorded else tool) or next(iter(tools.values())))
    claims, reply = claim_fields(page, endpoint), None
    url = {name: text for name in SCOPE_PARAMETERS if (text := str(page.form.get(name, "")).strip())}
    if page.is_post:
        form.typed = {name: str(page.form.get(f"argument:{name}", "")) for name in form.properties}
        paging = {form.offset_argument: page.field("next_page")} if "next_page" in page.form else {}
        reply = await _call(page, ToolCall(form.name, form.arguments(paging)), url, claim_values(claims))
    elif recorded:
        form.fill(recorded.arguments)
        url, claims = recorded.url, claims | {name: as_typed(value) for name, value in recorded.claims.items()}
        if recorded.tool not in JOB_TOOLS:  # following a link must not start an export
            reply = await _call(page, ToolCall(recorded.tool, recorded.arguments), url, claim_values(claims))
    elif form.takes_groq:
        form.fill({"query": FIRST_QUERY})
    if form.name == "groq_export" and not page.is_post:
        form.typed["idempotency_key"] = secrets.token_hex(8)
    return page.show(
        "playground.html",
        tools=tools,
        listing_bytes=len(orjson.dumps(list(tools.values()))),
        form=form,
        is_filled=page.is_post or recorded is not None,
        claims=claims,
        url=url,
        reply=reply,
    )


async def _recorded(page: Page, call_id: int) -> RecordedCall:
    recorded = await recorded_call(page.gateway.database, await readable_calls(page, since=0), call_id)
    if recorded is None:
        raise NotFound("The audit log has no such call to this endpoint, or did not keep its arguments.")
    return recorded


async def _call(page: Page, call: ToolCall, url: Mapping[str, str], claims: dict[str, Any]) -> ToolOutput:
    if call.name in JOB_TOOLS and any(page.caller.claims.get(name) != value for name, value in claims.items()):
        return ToolOutput(call.name, OWN_CLAIMS_ONLY, True)
    caller = replace(page.caller, claims=claims, in_console=True)
    await page.gateway.rate_limits.count_call(caller)
    started = time.perf_counter()
    try:
        request = EndpointRequest.by(caller, page.name, url)
        service = await EndpointService.connect(page.gateway, request, page.revisions, page.base_url)
        result = await service.call_tool(call)
    except Refusal as refusal:
        return ToolOutput(call.name, refusal.message, True)
    assert isinstance(result, ToolResult), "only a call that can elicit is asked for input"
    return ToolOutput(call.name, result.text, result.is_error, (time.perf_counter() - started) * 1000)
