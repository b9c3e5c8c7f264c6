"""From an HTTP request to its caller, and on to the endpoint that it names."""

from starlette.requests import Request

from app.access import metrics
from app.access.caller import Caller
from app.access.gate import Gate
from app.gateway import Gateway
from app.mcp.service import Refusal
from app.visit import Visit, visit
from app.web.parameters import url_parameters


class Entrance:
    """Raises only Refusal."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._gate = Gate(gateway.callers, gateway.limits)

    async def enter(self, request: Request, *also_allowed: str) -> Visit:
        name, revisions = request.path_params["name"], self._gateway.database.revisions()
        try:
            caller = await self._gate.admit(request.headers.get("authorization"), name, revisions)
            parameters = url_parameters(request.scope["query_string"], also_allowed)
            return await visit(self._gateway, caller, name, parameters, revisions, _base_url(request))
        except Refusal as refusal:
            metrics.REFUSALS.labels(refusal.status).inc()
            raise

    async def caller(self, request: Request) -> Caller:
        """For a route that belongs to no endpoint."""
        return await self._gate.admit(request.headers.get("authorization"), None, self._gateway.database.revisions())


def _base_url(request: Request) -> str | None:
    """Far cheaper than `request.base_url`, which every call would pay for."""
    host = request.headers.get("host")
    return host and f"{request.scope['scheme']}://{host}"
