"""Connects an HTTP request to the endpoint that its URL names."""

from collections.abc import Collection
from functools import partial

from starlette.requests import Request

from vitrine.auth.authorization import EndpointRequest
from vitrine.http.parameters import url_parameters
from vitrine.mcp.service import Refusal
from vitrine.observability import metrics
from vitrine.service.endpoint_service import EndpointService
from vitrine.service.gateway import Gateway

# The second is the form of Sanity Context's URLs, so that a client that moves over changes only the host.
ENDPOINT_PATHS = ("/mcp/{name}", "/v{version}/context/organizations/{organization}/mcp/{name}")


async def connect(gateway: Gateway, request: Request, extra_parameters: Collection[str] = ()) -> EndpointService:
    """Raises only Refusal."""
    name, headers, scope = request.path_params["name"], request.headers, request.scope
    address = (scope.get("client") or ("",))[0]
    asked = EndpointRequest(
        name,
        partial(gateway.bearer.authenticate, headers.get("authorization"), name, address=address),
        partial(url_parameters, scope["query_string"], extra_parameters),
    )
    host = headers.get("host")
    base_url = host and f"{scope['scheme']}://{host}"  # far cheaper than `request.base_url`
    try:
        return await EndpointService.connect(gateway, asked, gateway.database.revisions(), base_url)
    except Refusal as refusal:
        metrics.REFUSALS.labels(refusal.status).inc()
        raise
