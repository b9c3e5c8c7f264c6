"""From a request's Authorization header to a caller who may go on, or to the refusal that HTTP prescribes."""

from app.access.caller import Caller
from app.access.callers import Callers
from app.access.rate_limits import RateLimits, TooMany
from app.database.revisions import Revisions
from app.errors import Unavailable
from app.mcp.service import Refusal


class Gate:
    def __init__(self, callers: Callers, limits: RateLimits) -> None:
        self._callers = callers
        self._limits = limits

    async def admit(self, authorization: str | None, endpoint: str | None, revisions: Revisions) -> Caller:
        """Counts the request against the caller's limit. `endpoint` is None on a route that belongs to none."""
        scheme, _, secret = (authorization or "").partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise self._challenge(401, "Send a token: Authorization: Bearer TOKEN", endpoint)
        try:
            caller = await self._callers.identify(secret, revisions, endpoint)
            if caller is None:
                raise self._challenge(401, "The token is wrong, expired or revoked.", endpoint, error="invalid_token")
            await self._limits.count_call(caller)
        except TooMany as problem:
            raise Refusal(429, str(problem), headers={"Retry-After": str(problem.retry_after)}) from None
        except Unavailable as problem:
            raise Refusal(503, str(problem)) from None
        if endpoint is not None and caller.from_oauth and not caller.has(endpoint):
            raise self._challenge(403, "The token lacks this endpoint's scope.", endpoint, error="insufficient_scope")
        return caller

    def _challenge(self, status: int, message: str, endpoint: str | None, **parameters: str) -> Refusal:
        if self._callers.oauth and endpoint is not None:
            parameters |= self._callers.oauth.challenge(endpoint)
        listed = ", ".join(f'{name}="{value}"' for name, value in {"realm": "vitrine", **parameters}.items())
        return Refusal(status, message, headers={"WWW-Authenticate": f"Bearer {listed}"})
