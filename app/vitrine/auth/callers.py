"""Finds the caller that a bearer token stands for: one in the settings, one in the database, or an OAuth token."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from vitrine.auth.caller import OPERATOR, Caller, digest
from vitrine.auth.oauth.resources import ACCESS_PREFIX, Resources
from vitrine.auth.stored_tokens import StoredTokens
from vitrine.database.database import Database, Revisions
from vitrine.settings.config import OAuthSettings, Settings, TokenSettings
from vitrine.settings.history import History
from vitrine.settings.stores.base import EndpointStore

if TYPE_CHECKING:
    from vitrine.auth.oauth.provider import IdentityProvider
    from vitrine.auth.oauth.server import AuthorizationServer


class Callers:
    def __init__(self, settings: Settings, database: Database, store: EndpointStore) -> None:
        self.stored = StoredTokens(database)
        self.configure(settings.tokens)
        self.oauth: Resources | None = None
        self.authorization_server: AuthorizationServer | None = None
        self._provider: IdentityProvider | None = None
        if settings.oauth and settings.public_url:
            self._set_up_oauth(settings.oauth, settings.public_url, database, store)

    def configure(self, tokens: Collection[TokenSettings]) -> None:
        """Sign-ins, OAuth connections and jobs look their token up here at each use, so they end with it."""
        self._configured = {digest(token.secret): _configured(token) for token in tokens}
        self._fixed_by_id = {caller.id: caller for caller in (OPERATOR, *self._configured.values())}
        self.stored.configured_names = {token.name for token in tokens}

    def _set_up_oauth(self, settings: OAuthSettings, public_url: str, database: Database, store: EndpointStore) -> None:
        """Imports only the one that is used, since each brings libraries that are slow to load."""
        self.oauth = Resources(settings, public_url)
        if settings.issuer:
            from vitrine.auth.oauth.provider import IdentityProvider

            self._provider = IdentityProvider(settings.issuer, settings, public_url)
        else:
            from vitrine.auth.oauth.server import AuthorizationServer

            self.authorization_server = AuthorizationServer(self.oauth, database, store, self._by_id)

    async def identify(self, secret: str, revisions: Revisions, endpoint: str | None = None) -> Caller | None:
        """Only digests are compared, so the time taken says nothing of how near a guess came."""
        if caller := self._configured.get(digest(secret)):
            return caller
        if self._provider and self.looks_like_oauth_token(secret):
            return await self._provider.identify(secret, endpoint)
        if self.authorization_server and self.looks_like_oauth_token(secret):
            return await self.authorization_server.identify(secret, endpoint, revisions)
        return await self.stored.identify(secret, revisions)

    def looks_like_oauth_token(self, secret: str) -> bool:
        """Whether the token has the form of an OAuth access token, which its client renews when it is told 401."""
        if self.authorization_server:
            return secret.startswith(ACCESS_PREFIX)
        return self._provider is not None and secret.count(".") == 2

    async def by_digest(self, digest: str, revisions: Revisions) -> Caller | None:
        """For console sign-ins, which store only their token's digest."""
        return self._configured.get(digest) or await self.stored.by_digest(digest, revisions)

    async def current(self, caller: Caller, revisions: Revisions) -> Caller | None:
        """Looks a caller up again, for a job that outlives its call. None if its token has ended."""
        if caller.from_oauth:
            # Only the client can get a newer token from the issuer, so the old token's claims stand until it expires.
            return caller if self._provider and self._provider.accepts(caller) else None
        if caller.connection:
            server = self.authorization_server
            connection = await server.connections.by_id(caller.connection) if server else None
            return await server.caller_of(connection, revisions) if server and connection else None
        found = await self._by_id(caller.id, revisions)
        return found and replace(found, in_console=caller.in_console)

    async def _by_id(self, caller_id: str, revisions: Revisions) -> Caller | None:
        return self._fixed_by_id.get(caller_id) or await self.stored.find(caller_id, revisions)


def _configured(token: TokenSettings) -> Caller:
    # Changing the secret revokes a configured token. The id changes with it, so the new token gets no old jobs.
    caller_id = f"config:{token.name}:{digest(token.secret)[:12]}"
    return Caller(caller_id, token.name, token.role, frozenset(token.endpoints), token.claims)


async def outdated_endpoints(caller: Caller, store: EndpointStore) -> set[str]:
    """The names in a token that it no longer opens, because the endpoint that it was made for has been deleted."""
    names = caller.endpoints.intersection(await store.names_ever_deleted()) if caller.created_at else ()
    return {name for name in names if not caller.was_made_for(History(await store.history(name)).current)}
