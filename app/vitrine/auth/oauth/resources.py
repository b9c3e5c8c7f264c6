"""Each endpoint as an OAuth protected resource: its URL, its scope, and where clients get a token for it."""

import re
from typing import Any
from urllib.parse import quote, urlsplit

from vitrine.settings.config import OAuthSettings
from vitrine.settings.endpoint_name import NAME

ENDPOINT_SCOPE = "endpoint:"  # followed by the endpoint's name
ACCESS_PREFIX = "vitrine-oauth_"  # of the built-in server's access tokens


class Resources:
    def __init__(self, settings: OAuthSettings, public_url: str) -> None:
        self.authorization_server = settings.authorization_server or settings.issuer or public_url
        self._public_url = public_url
        self._scope_prefix = settings.scope_prefix or ""

    def url(self, endpoint: str) -> str:
        return self._public_url + _path(endpoint)

    def scope(self, endpoint: str) -> str:
        return self._scope_prefix + ENDPOINT_SCOPE + quote(endpoint, safe="")

    def endpoint_at(self, resource: str) -> str | None:
        """The endpoint that a client's `resource` parameter names. Its query, which only narrows, is ignored."""
        public = urlsplit(self._public_url)
        origin = re.escape(f"{public.scheme}://{public.netloc}")
        match = re.fullmatch(rf"(?i:{origin}){re.escape(public.path)}/mcp/({NAME.pattern})/?(\?.*)?", resource)
        return match[1] if match else None

    def metadata(self, endpoint: str) -> dict[str, Any]:
        """RFC 9728's document. Anyone may read it, so it is the same whether or not the endpoint exists."""
        return {
            "resource": self.url(endpoint),
            "authorization_servers": [self.authorization_server],
            "scopes_supported": [self.scope(endpoint)],
            "bearer_methods_supported": ["header"],
        }

    def challenge(self, endpoint: str) -> dict[str, str]:
        """The parameters of WWW-Authenticate that tell a client where to get a token, and for what."""
        metadata = f"{self._public_url}/.well-known/oauth-protected-resource{_path(endpoint)}"
        return {"resource_metadata": metadata, "scope": self.scope(endpoint)}


def _path(endpoint: str) -> str:
    return f"/mcp/{quote(endpoint, safe='')}"
