"""The headers that let a page on an allowed origin call a route."""

from vitrine.mcp.messages import Reply
from vitrine.mcp.service import Refusal


def cors_headers(origin: str, *, is_allowed: bool) -> dict[str, str]:
    """For every response to a request that has an `Origin`. Raises Refusal if that is not allowed."""
    if not is_allowed:
        raise Refusal(403, "This Origin is not allowed. The operator can add it to allowedOrigins")
    return {
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Expose-Headers": "WWW-Authenticate, Retry-After",
        "Vary": "Origin",
    }


def preflight(methods: str, requested_headers: str) -> Reply:
    allowed = {"Access-Control-Allow-Methods": methods, "Access-Control-Allow-Headers": requested_headers}
    return Reply(b"", 200, allowed | {"Access-Control-Max-Age": "600"})
