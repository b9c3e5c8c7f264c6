"""Finds the caller that a bearer token stands for: one in the settings, one in the database, or an issuer's JWT."""

from typing import TYPE_CHECKING

from vitrine.auth.caller import OPERATOR, Caller, digest
from vitrine.auth.stored_tokens import StoredTokens
from vitrine.database.database import Database, Revisions
from vitrine.settings.config import Settings, TokenSettings
from vitrine.settings.stores.base import EndpointStore
from vitrine.settings.stores.history import History

if TYPE_CHECKING:
    from vitrine.auth.oauth import ResourceServer


class Callers:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._configured = {digest(token.secret): _configured(token) for token in settings.tokens}
        self.stored = StoredTokens(database, [token.name for token in settings.tokens])
        self.oauth: ResourceServer | None = None
        if settings.oauth and settings.public_url:
            from vitrine.auth import oauth

            self.oauth = oauth.ResourceServer(settings.oauth, settings.public_url)

    async def identify(self, secret: str, revisions: Revisions, endpoint: str | None = None) -> Caller | None:
        """Only digests are compared, so the time taken says nothing of how near a guess came."""
        if caller := self._configured.get(digest(secret)):
            return caller
        if self.oauth and self.is_issued(secret):
            return await self.oauth.identify(secret, endpoint)
        return await self.stored.identify(secret, revisions)

    def is_issued(self, secret: str) -> bool:
        """Whether the token has the form of an OAuth access token, which its client renews when it is told 401."""
        return self.oauth is not None and secret.count(".") == 2

    async def by_digest(self, digest: str, revisions: Revisions) -> Caller | None:
        """For a sign-in, which keeps the digest of its token and not the token."""
        return self._configured.get(digest) or await self.stored.by_digest(digest, revisions)

    async def current(self, caller: Caller, revisions: Revisions) -> Caller | None:
        """An earlier caller with the rights that it has now, for work that outlives a call. None once it has none."""
        if caller.from_oauth:
            # Only a new token could say more, and the issuer gives those to the client.
            return caller if self.oauth and self.oauth.accepts(caller) else None
        known = {known.id: known for known in (OPERATOR, *self._configured.values())}
        return known.get(caller.id) or await self.stored.find(caller.id, revisions)


def _configured(token: TokenSettings) -> Caller:
    # A new secret is how such a token is revoked, so it must not inherit the old one's jobs.
    caller_id = f"config:{token.name}:{digest(token.secret)[:12]}"
    return Caller(caller_id, token.name, token.role, frozenset(token.endpoints), token.claims)


async def outdated_endpoints(caller: Caller, store: EndpointStore) -> set[str]:
    """The names in a token that it no longer opens, because the endpoint that it was made for has been deleted."""
    names = caller.endpoints.intersection(await store.names_ever_deleted()) if caller.created_at else ()
    return {name for name in names if not caller.was_made_for(History(await store.history(name)).current)}
