"""Endpoints in the database. A change adds a version and nothing is overwritten, so the table is the history."""

import time
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from vitrine.database.cached_value import CachedValue
from vitrine.database.database import Database
from vitrine.database.revisions import ENDPOINTS, Revisions
from vitrine.database.tables import endpoint_versions as versions
from vitrine.runtime.errors import Conflict
from vitrine.settings.endpoint_name import NAME
from vitrine.settings.history import Change, History
from vitrine.settings.stores.base import Definition

_EVER_DELETED = sa.select(versions.c.name).where(versions.c.text.is_(None)).distinct()


class DatabaseStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._definitions = CachedValue(database, ENDPOINTS, _definitions)

    async def names(self) -> list[str]:
        return sorted(await self._definitions.get(self._database.revisions()))

    async def names_ever_deleted(self) -> list[str]:
        return sorted(name for (name,) in await self._database.fetch(_EVER_DELETED, {}))

    async def read(self, name: str, revisions: Revisions) -> Definition | None:
        return (await self._definitions.get(revisions)).get(name)

    async def write(
        self, name: str, text: str | None, *, seen: str | None, author: str, restores: str | None = None
    ) -> None:
        conflict = Conflict(f"The endpoint {name} has changed since you read it.")

        def add_version(connection: sa.Connection) -> None:
            latest = connection.execute(_newest_first(name).limit(1)).first()
            if seen != (str(latest.version) if latest and latest.text is not None else None):
                raise conflict
            version = latest.version + 1 if latest else 1
            row = {"name": name, "version": version, "text": text, "author": author, "created_at": time.time()}
            connection.execute(versions.insert().values(row | {"restores": restores and int(restores)}))

        try:
            await self._database.run(add_version)
        except sa.exc.IntegrityError:  # another writer took that version first
            raise conflict from None

    async def history(self, name: str) -> list[Change]:
        rows = await self._database.fetch(_newest_first(name), {}) if NAME.fullmatch(name) else []
        return list(map(_change, rows))


def _newest_first(name: str) -> sa.Select[*tuple[Any, ...]]:
    return versions.select().where(versions.c.name == name).order_by(versions.c.version.desc())


def _change(row: sa.Row[*tuple[Any, ...]]) -> Change:
    saved_at = datetime.fromtimestamp(row.created_at, UTC)
    return Change(str(row.version), row.author, saved_at, row.text, row.restores and str(row.restores))


def _definitions(connection: sa.Connection) -> dict[str, Definition]:
    changes: defaultdict[str, list[Change]] = defaultdict(list)
    with_deletions = versions.select().where(versions.c.name.in_(_EVER_DELETED))
    for row in connection.execute(with_deletions.order_by(versions.c.version.desc())):
        changes[row.name].append(_change(row))
    latest = sa.select(versions.c.name, sa.func.max(versions.c.version)).group_by(versions.c.name)
    query = versions.select().where(sa.tuple_(versions.c.name, versions.c.version).in_(latest))
    return {
        row.name: Definition(
            row.text, str(row.version), f"{row.name}@{row.version}", History(changes[row.name]).current
        )
        for row in connection.execute(query.where(versions.c.text.is_not(None)))
    }
