"""Health checks and metrics."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from vitrine.http.dependencies import BearerCaller, CurrentGateway
from vitrine.mcp.service import Refusal
from vitrine.observability import metrics
from vitrine.runtime.errors import UserError

router = APIRouter()


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def alive() -> Response:
    return PlainTextResponse("ok")


@router.api_route("/readyz", methods=["GET", "HEAD"])
async def ready(gateway: CurrentGateway) -> Response:
    try:
        await gateway.reach_stores()
        await gateway.rate_limits.reach_store()
    except UserError:
        return JSONResponse({"ready": False}, 503)
    return JSONResponse({"ready": True})


@router.api_route("/metrics", methods=["GET", "HEAD"])
async def prometheus_metrics(caller: BearerCaller, gateway: CurrentGateway) -> Response:
    if caller.role != "admin":
        raise Refusal(403, "Metrics need an admin's token.")
    for name, lag in (await gateway.syncs.lags(gateway.database.revisions())).items():
        metrics.SOURCE_LAG.labels(name).set(lag)
    return Response(metrics.exposition(), media_type=metrics.CONTENT_TYPE)
