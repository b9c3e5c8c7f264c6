"""The console as a FastAPI application, which the gateway's application serves under /console."""

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from vitrine.console.pages import (
    activity,
    connect,
    consent,
    content,
    endpoints,
    history,
    playground,
    sign_in,
    sources,
    tokens,
    yaml_text,
)
from vitrine.console.rendering import STATIC
from vitrine.service.gateway import Gateway

ROUTERS = [
    module.router
    for module in (
        *(sign_in, endpoints, tokens, sources, activity),
        *(content, yaml_text, playground, connect, history, consent),
    )
]


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"  # so that no old script meets an upgraded gateway's pages
        return response


def create_console(gateway: Gateway) -> FastAPI:
    console = FastAPI(openapi_url=None, redirect_slashes=False)
    console.state.gateway = gateway
    for router in ROUTERS:
        console.include_router(router)
    console.mount("/console/static", _Assets(directory=STATIC))
    return console
