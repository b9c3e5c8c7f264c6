"""Each endpoint's OAuth protected resource metadata (RFC 9728)."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from vitrine.http.dependencies import CurrentGateway

ANY_ORIGIN = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}

router = APIRouter(prefix="/.well-known/oauth-protected-resource")


@router.api_route("/mcp/{name}", methods=["GET", "HEAD", "OPTIONS"])
@router.api_route("/mcp/{name}/", methods=["GET", "HEAD", "OPTIONS"])
async def resource_metadata(gateway: CurrentGateway, name: str) -> Response:
    """Public, and read by clients in browsers before they have a token."""
    assert gateway.callers.oauth, "the router is included only where OAuth is configured"
    return JSONResponse(gateway.callers.oauth.metadata(name), headers=ANY_ORIGIN)
