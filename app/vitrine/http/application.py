"""Every route of the gateway."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from vitrine.console.routes import console_routes
from vitrine.http.connection import connect
from vitrine.http.download import download
from vitrine.http.origins import is_allowed_origin
from vitrine.jobs.links import DOWNLOAD_PATH
from vitrine.mcp import messages
from vitrine.mcp.http import HttpTransport
from vitrine.mcp.service import InvalidParams, Refusal, ToolCall, ToolResult
from vitrine.observability import metrics
from vitrine.runtime.errors import UserError
from vitrine.service.gateway import Gateway
from vitrine.settings.config import Settings

ENDPOINT_PATHS = ("/mcp/{name}", "/v{version}/context/organizations/{organization}/mcp/{name}")
WELL_KNOWN = "/.well-known/oauth-protected-resource/mcp/{name}"


class Application(FastAPI):
    """Hands an endpoint's plain URL straight to its route, past middleware that costs a quarter of a cheap call.

    The transport needs none of it: it bounds its own body, and answers its own failures.
    """

    shortcut: Route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (match := self.shortcut.path_regex.fullmatch(scope["path"])):
            scope["path_params"] = match.groupdict()
            await self.shortcut.app(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def create_application(settings: Settings) -> FastAPI:
    gateway = Gateway(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await gateway.start()
        yield
        await gateway.close()

    application = Application(lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    application.state.gateway = gateway
    application.add_exception_handler(Refusal, _refused)
    transport = HttpTransport(partial(connect, gateway), partial(is_allowed_origin, settings))
    application.shortcut = Route(ENDPOINT_PATHS[0], transport)
    for path in ENDPOINT_PATHS:
        for ending in ("", "/"):
            application.router.add_route(path + ending, transport)  # type: ignore[arg-type]
            application.router.add_route(f"{path}/initial-context{ending}", partial(_initial_context, gateway))
    application.router.add_route(DOWNLOAD_PATH, partial(download, gateway.jobs))
    application.router.add_route("/healthz", _alive)
    application.router.add_route("/readyz", partial(_ready, gateway))
    application.router.add_route("/metrics", partial(_metrics, gateway))
    if gateway.callers.oauth:
        metadata = partial(_resource_metadata, gateway.callers.oauth.metadata)
        for ending in ("", "/"):
            application.router.add_route(f"{WELL_KNOWN}{ending}", metadata, methods=["GET", "OPTIONS"])
    application.router.routes.extend(console_routes(gateway))
    return application


async def _initial_context(gateway: Gateway, request: Request) -> Response:
    from vitrine.tools.initial_context import shift_headings

    service = await connect(gateway, request, ["heading_offset"])
    offset = request.query_params.get("heading_offset", "0")
    if offset not in tuple("0123456"):
        raise InvalidParams("heading_offset must be from 0 to 6.")
    result = await service.call_tool(ToolCall("initial_context", {}))
    assert isinstance(result, ToolResult)
    if result.is_error:
        raise Refusal(503, result.text)
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(shift_headings(result.text, int(offset)), media_type="text/markdown", headers=headers)


async def _alive(_: Request) -> Response:
    return PlainTextResponse("ok")


async def _ready(gateway: Gateway, _: Request) -> Response:
    try:
        await gateway.reach_stores()
        await gateway.limits.reach_store()
    except UserError:
        return JSONResponse({"ready": False}, 503)
    return JSONResponse({"ready": True})


async def _metrics(gateway: Gateway, request: Request) -> Response:
    if (
        await gateway.bearer.authenticate(request.headers.get("authorization"), None, gateway.database.revisions())
    ).role != "admin":
        raise Refusal(403, "Metrics need an admin's token.")
    return Response(metrics.exposition(), media_type=metrics.CONTENT_TYPE)


async def _resource_metadata(describe: Callable[[str], object], request: Request) -> Response:
    """Public, and read by clients in browsers before they have a token."""
    headers = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}
    return JSONResponse(describe(request.path_params["name"]), headers=headers)


async def _refused(_: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, Refusal)
    reply = messages.refused(refusal)
    return Response(reply.body, reply.status, reply.headers, "application/json")
