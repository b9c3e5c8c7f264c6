"""The gateway as an OAuth resource server: each endpoint is a resource, and has a scope."""

import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import jwt
from cachetools import LRUCache

from vitrine.auth.caller import Caller
from vitrine.auth.issuer import Issuer
from vitrine.settings.config import OAuthSettings

SCOPE_PREFIX = "endpoint:"
CLOCK_SKEW_SECONDS = 30
"""Allowed on `nbf` and `iat`, so that a token works as soon as it is issued. Never on `exp`."""
MAX_JWT_CHARACTERS = 32_768
REMEMBERED_TOKENS = 4096


@dataclass(frozen=True)
class _Verified:
    caller: Caller
    key: jwt.PyJWK


class ResourceServer:
    def __init__(self, settings: OAuthSettings, public_url: str) -> None:
        self._issuer = Issuer(settings.issuer, settings.jwks_url)
        self._id_prefix = f"oauth:{settings.issuer}#"
        self._audience = settings.audience
        self._public_url = public_url
        # Checking a signature costs more than the rest of a cheap call.
        self._verified: LRUCache[tuple[str, str | None], _Verified] = LRUCache(REMEMBERED_TOKENS)

    def metadata(self, endpoint: str) -> dict[str, Any]:
        """RFC 9728's document. Anyone may read it, so it is the same whether or not the endpoint exists."""
        return {
            "resource": self._public_url + _path(endpoint),
            "authorization_servers": [self._issuer.url],
            "scopes_supported": [_scope(endpoint)],
            "bearer_methods_supported": ["header"],
        }

    def challenge(self, endpoint: str) -> dict[str, str]:
        """The parameters of WWW-Authenticate that tell a client where to get a token, and for what."""
        metadata = f"{self._public_url}/.well-known/oauth-protected-resource{_path(endpoint)}"
        return {"resource_metadata": metadata, "scope": _scope(endpoint)}

    def accepts(self, caller: Caller) -> bool:
        """Whether the token that the caller showed is this issuer's, and has yet to expire."""
        return caller.id.startswith(self._id_prefix) and time.time() < (caller.expires_at or 0)

    async def identify(self, token: str, endpoint: str | None) -> Caller | None:
        verified = self._verified.get((token, endpoint))
        if verified is None or not self._issuer.vouches_for(verified.key):
            verified = await self._verify(token, endpoint)
            if verified is None:
                return None
            self._verified[token, endpoint] = verified
        return verified.caller if self.accepts(verified.caller) else None

    async def _verify(self, token: str, endpoint: str | None) -> _Verified | None:
        if len(token) > MAX_JWT_CHARACTERS:
            return None
        try:
            unverified = jwt.decode_complete(token, options={"verify_signature": False})
        except jwt.InvalidTokenError:
            return None
        if unverified["payload"].get("iss") != self._issuer.url or not unverified["signature"]:
            return None
        for key in await self._issuer.keys(unverified["header"].get("kid")):
            if claims := self._claims(token, key, endpoint):
                return _Verified(self._caller(claims), key)
        return None

    def _claims(self, token: str, key: jwt.PyJWK, endpoint: str | None) -> dict[str, Any] | None:
        try:
            claims = jwt.decode(
                token,
                key,
                algorithms=[key.algorithm_name],  # the key says how it is used, never the token
                issuer=self._issuer.url,
                audience=self._audiences(endpoint),
                leeway=CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "sub"]},
            )
        except jwt.PyJWTError:
            return None
        # A token with `cnf` is bound to a key of its holder (DPoP, mutual TLS), and is no bearer token.
        return claims if claims["sub"] and "cnf" not in claims else None

    def _audiences(self, endpoint: str | None) -> list[str]:
        resources = [self._public_url, self._public_url + _path(endpoint)] if endpoint else [self._public_url]
        named = [self._audience] if self._audience else []
        return named + [resource + slash for resource in resources for slash in ("", "/")]

    def _caller(self, claims: dict[str, Any]) -> Caller:
        granted = claims.get("scope", claims.get("scp"))
        scopes = granted.split() if isinstance(granted, str) else granted if isinstance(granted, list) else []
        endpoints = frozenset(
            scope.removeprefix(SCOPE_PREFIX)
            for scope in scopes
            if isinstance(scope, str) and scope.startswith(SCOPE_PREFIX)
        )
        return Caller(
            self._id_prefix + claims["sub"],
            claims["sub"],
            "agent",
            endpoints,
            claims,
            from_oauth=True,
            expires_at=int(claims["exp"]),
        )


def _path(endpoint: str) -> str:
    return f"/mcp/{quote(endpoint, safe='')}"


def _scope(endpoint: str) -> str:
    return SCOPE_PREFIX + quote(endpoint, safe="")
