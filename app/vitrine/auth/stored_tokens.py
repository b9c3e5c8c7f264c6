"""Tokens kept in the database. Only a digest is stored, and each call learns of any revocation before it."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

from vitrine.auth.caller import Caller, digest
from vitrine.database.cached_value import CachedValue
from vitrine.database.database import Database
from vitrine.database.revisions import TOKENS, Revisions
from vitrine.runtime.errors import Conflict, UserError
from vitrine.settings.config import Role
from vitrine.settings.endpoint_name import NAME, NAME_RULE

if TYPE_CHECKING:  # SQLAlchemy is imported where it is used, so that a gateway with no stored tokens does without
    from sqlalchemy import Connection

PREFIX = "vitrine_"  # lets secret scanners find a leaked token; one without it needs no database lookup
ID_PREFIX = "stored:"
MAX_LIFETIME_SECONDS = 100 * 365 * 86_400


@dataclass(frozen=True)
class StoredToken:
    """Times are seconds since the epoch."""

    digest: str
    name: str
    role: Role
    endpoints: list[str]
    claims: dict[str, Any]
    created_at: float
    expires_at: float | None
    revoked_at: float | None = None

    @property
    def status(self) -> str:
        if self.revoked_at is not None:
            return "revoked"
        return "expired" if self.expires_at is not None and self.expires_at <= time.time() else "active"

    @cached_property
    def caller(self) -> Caller:
        # The id comes from the digest, so that a new token with a revoked one's name does not inherit its jobs.
        endpoints = frozenset(self.endpoints)
        return Caller(
            _caller_id(self.digest),
            self.name,
            self.role,
            endpoints,
            self.claims,
            expires_at=self.expires_at,
            created_at=self.created_at,
        )


class StoredTokens:
    def __init__(self, database: Database, configured: Collection[str] = ()) -> None:
        self.configured_names = configured  # of the tokens in vitrine.yaml, which a stored one may not take
        self._database = database
        self._by_caller = CachedValue(database, TOKENS, _unrevoked)

    async def identify(self, secret: str, revisions: Revisions) -> Caller | None:
        return await self.by_digest(digest(secret), revisions) if secret.startswith(PREFIX) else None

    async def by_digest(self, token_digest: str, revisions: Revisions) -> Caller | None:
        return await self.find(_caller_id(token_digest), revisions)

    async def find(self, caller_id: str, revisions: Revisions) -> Caller | None:
        """The caller, while its token is neither revoked nor expired."""
        token = (await self._by_caller.get(revisions)).get(caller_id) if caller_id.startswith(ID_PREFIX) else None
        return token.caller if token and token.status == "active" else None

    async def create(
        self,
        name: str,
        endpoints: Sequence[str],
        *,
        role: Role = "agent",
        claims: Mapping[str, Any] | None = None,
        lifetime: float | None = None,
    ) -> str:
        """The new token's secret, which can never be read again. `lifetime` is in seconds."""
        from vitrine.database import tables

        _check(name, endpoints, role, lifetime)
        if name in self.configured_names:
            raise Conflict(f"vitrine.yaml has a token named {name}. Choose another name.")
        secret = PREFIX + secrets.token_hex(32)
        now = time.time()
        expiry = None if lifetime is None else now + lifetime
        token = StoredToken(digest(secret), name, role, list(endpoints), dict(claims or {}), now, expiry)

        def insert(connection: Connection) -> bool:
            statement = tables.insert(connection, tables.tokens).values(asdict(token)).on_conflict_do_nothing()
            return connection.scalar(statement.returning(tables.tokens.c.name)) is not None

        if not await self._database.run(insert):
            raise Conflict(f"There is a token named {name} already. Revoke it, or choose another name.")
        return secret

    async def all(self) -> list[StoredToken]:
        """Oldest first, the revoked and expired included."""
        return await self._database.read(_tokens)

    async def revoke(self, name: str, token_digest: str | None = None) -> None:
        """With `token_digest`, a token that has taken the name meanwhile is left alone."""
        from vitrine.database.tables import tokens

        update = tokens.update().where(tokens.c.name == name, tokens.c.revoked_at.is_(None))
        if token_digest is not None:
            update = update.where(tokens.c.digest == token_digest)
        update = update.values(revoked_at=time.time())
        if not _is_name(name) or not await self._database.run(lambda connection: connection.execute(update).rowcount):
            hint = " Remove it from vitrine.yaml." if name in self.configured_names else ""
            raise UserError(f"There is no stored token named {name} to revoke.{hint}")


def _caller_id(token_digest: str) -> str:
    return ID_PREFIX + token_digest[:32]


def _is_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w .@-]{0,63}", name))


def _check(name: str, endpoints: Sequence[str], role: str, lifetime: float | None) -> None:
    if not _is_name(name):
        raise UserError("A token's name is letters, digits, spaces, _, ., @ and -, at most 64.")
    if not endpoints:
        raise UserError("A token needs at least one endpoint, or * for all.")
    if not all(endpoint == "*" or NAME.fullmatch(endpoint) for endpoint in endpoints):
        raise UserError(f"Give endpoints' names, or * for all: {NAME_RULE}.")
    if role not in get_args(Role):
        raise UserError(f"A token's role is one of {', '.join(get_args(Role))}.")
    if lifetime is not None and not 0 < lifetime <= MAX_LIFETIME_SECONDS:
        raise UserError("A token's expiry must be in the future, and within 100 years.")


def _tokens(connection: Connection) -> list[StoredToken]:
    from vitrine.database.tables import tokens

    return [StoredToken(**row) for row in connection.execute(tokens.select().order_by("created_at")).mappings()]


def _unrevoked(connection: Connection) -> dict[str, StoredToken]:
    return {token.caller.id: token for token in _tokens(connection) if token.revoked_at is None}
