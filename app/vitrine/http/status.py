"""The front page, health checks and metrics."""

from dataclasses import asdict
from typing import get_args
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse
from pydantic.alias_generators import to_camel

from vitrine.auth.caller import Caller
from vitrine.http.dependencies import BearerCaller, CurrentGateway
from vitrine.mcp.service import Refusal
from vitrine.observability import metrics
from vitrine.runtime.errors import UserError
from vitrine.service.source_states import SourceState, Status
from vitrine.settings.reloading import SettingsStatus

# Anyone may call /readyz, and a balancer gives it about a second. So it seldom checks the sources, and barely waits.
READY_CHECK_SECONDS = 5
READY_WAIT_SECONDS = 0.25

FRONT_PAGE = """This is Vitrine, a read-only MCP gateway.

  {root}/mcp/NAME   An endpoint, for MCP clients. Send its token as "Authorization: Bearer TOKEN".
  {root}/console    The editors' pages, which list the endpoints.
  {root}/readyz     Whether this gateway can answer.
"""

router = APIRouter()


@router.api_route("/", methods=["GET", "HEAD"])
async def front_page(request: Request, gateway: CurrentGateway) -> Response:
    root = urlsplit(gateway.settings.public_url or "").path
    if "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(f"{root}/console", 303, {"Vary": "Accept"})
    return PlainTextResponse(FRONT_PAGE.format(root=root), headers={"Vary": "Accept"})


@router.post("/")
@router.post("/mcp")
async def no_endpoint_named() -> Response:
    raise Refusal(404, "This URL names no endpoint. An MCP client needs the gateway's address followed by /mcp/NAME.")


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def alive() -> Response:
    return PlainTextResponse("ok")


@router.api_route("/readyz", methods=["GET", "HEAD"])
async def ready(gateway: CurrentGateway) -> Response:
    """A bad source is bad on every replica. If it gave 503, the balancer would stop serving the good sources too."""
    try:
        await gateway.reach_stores()
        await gateway.rate_limits.reach_store()
    except UserError:
        return JSONResponse({"ready": False}, 503)
    states = await gateway.source_states(wait=READY_WAIT_SECONDS, max_age=READY_CHECK_SECONDS)
    degraded = any(state.status == "down" for state in states)
    return JSONResponse({"ready": True, "degraded": True} if degraded else {"ready": True})


@router.api_route("/status", methods=["GET", "HEAD"])
async def status(caller: BearerCaller, gateway: CurrentGateway) -> Response:
    _require_admin(caller)
    sources = [_as_json(state) for state in await gateway.source_states()]
    return JSONResponse(
        {"sources": sources, "settings": {"status": gateway.settings_status, "fault": gateway.settings_fault}}
    )


@router.api_route("/metrics", methods=["GET", "HEAD"])
async def prometheus_metrics(caller: BearerCaller, gateway: CurrentGateway) -> Response:
    _require_admin(caller)
    readings = _source_readings(await gateway.source_states())
    for each in get_args(SettingsStatus):
        readings.settings_status.add_metric([each], gateway.settings_status == each)
    return Response(metrics.exposition(readings), media_type=metrics.CONTENT_TYPE)


def _require_admin(caller: Caller) -> None:
    if caller.role != "admin":
        raise Refusal(403, "This needs an admin's token.")


def _as_json(state: SourceState) -> dict[str, object]:
    return {to_camel(key): value for key, value in asdict(state).items()}


def _source_readings(states: list[SourceState]) -> metrics.Readings:
    readings = metrics.Readings()
    for state in states:
        for each in get_args(Status):
            readings.source_status.add_metric([state.name, state.kind, each], state.status == each)
        if state.documents is not None:
            readings.source_documents.add_metric([state.name], state.documents)
        if state.is_cms or state.lag_seconds is not None:
            readings.source_lag.add_metric(
                [state.name], float("inf") if state.lag_seconds is None else state.lag_seconds
            )
    return readings
