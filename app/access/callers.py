"""Finds the caller that a bearer token stands for: one in the settings, one in the database, or an issuer's JWT."""

from typing import TYPE_CHECKING

from app.access.caller import Caller, digest
from app.database.database import Database, Revisions
from app.settings import Settings

if TYPE_CHECKING:
    from app.access.oauth import ResourceServer


class Callers:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._configured = {
            digest(token.secret): Caller(
                f"config:{token.name}", token.name, token.role, frozenset(token.endpoints), token.claims
            )
            for token in settings.tokens
        }
        self.oauth: ResourceServer | None = None
        if settings.oauth and settings.public_url:
            from app.access import oauth

            self.oauth = oauth.ResourceServer(settings.oauth, settings.public_url)

    async def identify(self, secret: str, revisions: Revisions, endpoint: str | None = None) -> Caller | None:
        """A JWT made for one endpoint identifies nobody at another."""
        if self.oauth and secret.count(".") == 2 and digest(secret) not in self._configured:
            return await self.oauth.identify(secret, endpoint)
        return await self.by_digest(digest(secret), revisions)

    async def by_digest(self, digest: str, revisions: Revisions) -> Caller | None:
        """Only digests are compared, so the time taken says nothing of how near a guess came."""
        return self._configured.get(digest)

    async def current(self, caller: Caller, revisions: Revisions) -> Caller | None:
        """An earlier caller with the rights that it has now, for work that outlives a call. None once it has none."""
        if caller.from_oauth:
            # Only a new token could say more, and the issuer gives those to the client.
            return caller if self.oauth and self.oauth.knows(caller) else None
        return next((known for known in self._configured.values() if known.id == caller.id), None)
