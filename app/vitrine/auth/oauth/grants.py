"""The authorization code and refresh token grants, on Authlib. A `Grants` serves one request, in one transaction.

A connection's code and all its refresh tokens have the form FAMILY.RANDOM, and the digest of FAMILY is the
connection's id. So one that was already used still leads to its connection, which is then ended as stolen.
"""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from authlib.oauth2 import rfc6749
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc9207 import IssuerParameter

from vitrine.auth.caller import digest
from vitrine.auth.oauth import connections
from vitrine.auth.oauth.clients import Client
from vitrine.auth.oauth.connections import Connection
from vitrine.auth.oauth.resources import ACCESS_PREFIX
from vitrine.database.tables import oauth_connections as table

CODE_SECONDS = 300
ACCESS_SECONDS = 900
REFRESH_SECONDS = 90 * 86_400


def connection_id(code_or_refresh_token: str) -> str:
    return digest(code_or_refresh_token.partition(".")[0])


@dataclass(frozen=True)
class OAuthResponse:
    status: int
    body: Any
    headers: dict[str, str]


@dataclass(frozen=True)
class Consent:
    """Authlib's "user": a Vitrine token, for one endpoint."""

    token_id: str
    endpoint: str


@dataclass(frozen=True)
class PublicClient(rfc6749.ClientMixin):
    """A client as Authlib asks about it. The token endpoint has no need of its metadata."""

    id: str
    scope: str
    metadata: Client | None = None

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        uris = self.metadata.redirect_uris if self.metadata else ()
        return uris[0] if len(uris) == 1 else None

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return self.metadata is not None and self.metadata.may_return_to(redirect_uri)

    def get_allowed_scope(self, scope: str | None) -> str:
        return self.scope

    def check_client_secret(self, client_secret: str) -> bool:
        return False

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return method == "none"

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return True


@dataclass(frozen=True)
class _Credential(rfc6749.AuthorizationCodeMixin, rfc6749.TokenMixin):
    """A code or a refresh token that is current."""

    text: str
    connection: Connection
    scope: str
    redirect_uri: str | None = None
    code_challenge_method = "S256"

    @property
    def code_challenge(self) -> str | None:
        return self.connection.code_challenge

    def get_redirect_uri(self) -> str | None:
        return self.redirect_uri

    def get_scope(self) -> str:
        return self.scope

    def check_client(self, client: Any) -> bool:
        return True  # `Grants.redeem` has checked it


class Grants(rfc6749.AuthorizationServer[PublicClient, Consent, OAuthResponse]):
    defer_anonymous_errors = False

    def __init__(self, issuer: str, client: PublicClient, database: sa.Connection) -> None:
        super().__init__()
        self.issuer = issuer
        self.client = client
        self.database = database
        self.register_grant(_CodeGrant, [_S256Only()])
        self.register_grant(_RefreshGrant)
        self.register_extension(_NamedIssuer(issuer))
        self.register_token_generator("default", self._issue_tokens)

    def redeem(self, text: str, *, is_code: bool) -> Connection | None:
        """Locks the connection, so that of two requests with the same code or refresh token, one is the replay."""
        this = table.c.id == connection_id(text)
        for connection in connections.select(self.database, this, lock=True):
            if connection.client_id_digest != digest(self.client.id):
                return None
            if connection.secret_digest != digest(text):
                self.database.execute(table.delete().where(this))
            elif is_code == (connection.code_challenge is not None):
                return connection
        return None

    def _issue_tokens(self, request: rfc6749.OAuth2Request[Any, Any], **_: Any) -> dict[str, Any]:
        used: _Credential = request.authorization_code or request.refresh_token
        return {
            "token_type": "Bearer",
            "access_token": ACCESS_PREFIX + secrets.token_hex(32),
            "expires_in": ACCESS_SECONDS,
            "refresh_token": f"{used.text.partition('.')[0]}.{secrets.token_hex(24)}",
            "scope": used.scope,
        }

    def save_token(self, token: dict[str, Any], request: rfc6749.OAuth2Request[Any, Any]) -> None:
        """Replaces the code or refresh token that was used, and the access token."""
        update = table.update().where(table.c.id == connection_id(token["refresh_token"]))
        self.database.execute(
            update.values(
                code_challenge=None,
                secret_digest=digest(token["refresh_token"]),
                access_digest=digest(token["access_token"]),
                renewed_at=time.time(),
                expires_at=time.time() + REFRESH_SECONDS,
            )
        )

    def query_client(self, client_id: str) -> PublicClient | None:
        return self.client if client_id == self.client.id else None

    def create_oauth2_request(self, request: Any) -> rfc6749.OAuth2Request[PublicClient, Consent]:
        return request if isinstance(request, _Request) else _Request(self.issuer, request)

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> OAuthResponse:
        return OAuthResponse(status or 400, body, dict(headers))

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Nothing listens."""


class _Request(rfc6749.OAuth2Request[PublicClient, Consent]):
    def __init__(self, uri: str, parameters: Mapping[str, str]) -> None:
        super().__init__("POST", uri)
        self.payload = BasicOAuth2Payload(parameters)

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


class _S256Only(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012


@dataclass(eq=False)
class _NamedIssuer(IssuerParameter):
    issuer: str

    def get_issuer(self) -> str:
        return self.issuer


class _CodeGrant(rfc6749.AuthorizationCodeGrant[PublicClient, Consent, _Credential]):
    TOKEN_ENDPOINT_AUTH_METHODS = ["none"]  # noqa: RUF012
    server: Grants

    def generate_authorization_code(self) -> str:
        return f"{secrets.token_hex(24)}.{secrets.token_hex(24)}"

    def save_authorization_code(self, code: str, request: rfc6749.OAuth2Request[PublicClient, Consent]) -> None:
        now, client = time.time(), self.server.client
        assert client.metadata and self.redirect_uri
        connection = Connection(
            id=connection_id(code),
            token_id=request.user.token_id,
            endpoint=request.user.endpoint,
            client_id_digest=digest(client.id),
            client_name=client.metadata.name,
            redirect_uri=self.redirect_uri,
            code_challenge=request.payload.data["code_challenge"],
            secret_digest=digest(code),
            access_digest=None,
            created_at=now,
            renewed_at=now,
            expires_at=now + CODE_SECONDS,
        )
        connections.add(self.server.database, connection)

    def query_authorization_code(self, code: str, client: PublicClient) -> _Credential | None:
        connection = self.server.redeem(code, is_code=True)
        if connection is None:
            return None
        # OAuth 2.1 lets a client leave redirect_uri out here, since PKCE does its job. One that is sent must match.
        return _Credential(
            code, connection, client.scope, self.request.payload.redirect_uri and connection.redirect_uri
        )

    def authenticate_user(self, authorization_code: _Credential) -> Consent:
        return Consent(authorization_code.connection.token_id, authorization_code.connection.endpoint)

    def delete_authorization_code(self, authorization_code: _Credential) -> None:
        """`save_token` has replaced it."""


class _RefreshGrant(rfc6749.RefreshTokenGrant[PublicClient, Consent, _Credential]):
    TOKEN_ENDPOINT_AUTH_METHODS = ["none"]  # noqa: RUF012
    server: Grants

    def authenticate_refresh_token(self, refresh_token: str) -> _Credential | None:
        connection = self.server.redeem(refresh_token, is_code=False)
        return _Credential(refresh_token, connection, self.server.client.scope) if connection else None

    def authenticate_user(self, refresh_token: _Credential) -> Consent:
        return Consent(refresh_token.connection.token_id, refresh_token.connection.endpoint)

    def revoke_old_credential(self, refresh_token: _Credential) -> None:
        """`save_token` has replaced it."""
