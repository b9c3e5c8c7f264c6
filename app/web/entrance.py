"""From an HTTP request to its caller, and on to the endpoint that it names."""

from starlette.requests import Request

from app.access.caller import Caller
from app.database.database import Revisions
from app.errors import Unavailable
from app.gateway import Gateway
from app.mcp.service import Refusal
from app.visit import Visit, visit
from app.web.parameters import url_parameters


class Entrance:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def enter(self, request: Request, *also_allowed: str) -> Visit:
        """Caller, then endpoint. Raises only Refusal."""
        revisions = self._gateway.database.revisions()
        caller = await self.caller(request, revisions)
        parameters = url_parameters(request.scope["query_string"], also_allowed)
        return await visit(self._gateway, caller, request.path_params["name"], parameters, revisions)

    async def caller(self, request: Request, revisions: Revisions) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        try:
            caller = (
                await self._gateway.callers.identify(secret.strip(), revisions) if scheme.lower() == "bearer" else None
            )
        except Unavailable as problem:
            raise Refusal(503, str(problem)) from None
        if caller is None:
            message = "Send a valid token, as `Authorization: Bearer TOKEN`."
            raise Refusal(401, message, headers={"WWW-Authenticate": 'Bearer realm="vitrine"'})
        return caller
