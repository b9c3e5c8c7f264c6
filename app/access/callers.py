"""Finds the caller that a bearer token stands for."""

import hashlib

from app.access.caller import Caller
from app.database.database import Database, Revisions
from app.settings import Settings


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Callers:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._configured = {
            digest(token.secret): Caller(
                f"config:{token.name}", token.name, token.role, frozenset(token.endpoints), token.claims
            )
            for token in settings.tokens
        }

    async def identify(self, secret: str, revisions: Revisions) -> Caller | None:
        """Only digests are compared, so the time taken says nothing of how near a guess came."""
        return self._configured.get(digest(secret))
