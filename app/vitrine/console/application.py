"""The console as a FastAPI application, which the gateway's application serves under /console."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from vitrine.console.pages import (
    activity,
    connect,
    consent,
    content,
    endpoints,
    history,
    playground,
    sign_in,
    tokens,
    yaml_text,
)
from vitrine.console.rendering import STATIC
from vitrine.service.gateway import Gateway

ROUTERS = [
    module.router
    for module in (sign_in, endpoints, tokens, activity, content, yaml_text, playground, connect, history, consent)
]


def create_console(gateway: Gateway) -> FastAPI:
    console = FastAPI(openapi_url=None, redirect_slashes=False)
    console.state.gateway = gateway
    for router in ROUTERS:
        console.include_router(router)
    console.mount("/console/static", StaticFiles(directory=STATIC))
    return console
