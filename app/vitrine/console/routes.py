"""Every route of the console, and who may use it. A route with a {name} also needs a token that has the endpoint."""

from functools import partial

from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from vitrine.console.guard import Audience, guarded
from vitrine.console.rendering import STATIC
from vitrine.service.gateway import Gateway

# A page in console/pages/ is imported when it is first asked for, so that no gateway waits for numpy to start.
ROUTES: list[tuple[str, str, Audience, str]] = [
    ("GET", "/sign-in", "anyone", "sign_in:form"),
    ("POST", "/sign-in", "anyone", "sign_in:sign_in"),
    ("POST", "/sign-out", "editor", "sign_in:sign_out"),
    ("GET", "", "editor", "endpoints:overview"),
    ("GET", "/", "editor", "endpoints:overview"),
    ("GET POST", "/new", "admin", "endpoints:create"),
    ("GET", "/activity", "editor", "activity:activity"),
    ("GET POST", "/tokens", "admin", "tokens:tokens"),
    ("POST", "/tokens/revoke", "admin", "tokens:revoke"),
    ("GET POST", "/endpoints/{name}", "editor", "content:edit"),
    ("GET POST", "/endpoints/{name}/yaml", "editor", "yaml_text:edit"),
    ("GET POST", "/endpoints/{name}/playground", "editor", "playground:playground"),
    ("GET", "/endpoints/{name}/connect", "editor", "connect:connect"),
    ("GET", "/endpoints/{name}/activity", "editor", "activity:activity"),
    ("GET", "/endpoints/{name}/history", "editor", "history:history"),
    ("GET POST", "/endpoints/{name}/history/{version}", "editor", "history:version"),
    ("POST", "/endpoints/{name}/delete", "admin", "endpoints:delete"),
]


def console_routes(gateway: Gateway) -> list[BaseRoute]:
    pages = [
        Route(f"/console{path}", partial(guarded, gateway, audience, handler), methods=methods.split())
        for methods, path, audience, handler in ROUTES
    ]
    return [*pages, Mount("/console/static", StaticFiles(directory=STATIC))]
