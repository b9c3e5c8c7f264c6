"""A source that is a dataset in the database, loaded once and then updated with only the changed documents."""

import time
from functools import partial
from typing import ClassVar

from pydantic import Field, PositiveFloat
from sqlalchemy import Connection

from vitrine.content.perspectives import Perspectives
from vitrine.content.source import SyncStatus
from vitrine.database.database import Database
from vitrine.database.revisions import CLOCK, Revisions, dataset_key, heartbeat_key
from vitrine.runtime.errors import Unavailable
from vitrine.runtime.scheduler import on_behalf_of_all
from vitrine.settings.config import Limits
from vitrine.settings.sources import DeclaredSchema, SearchLanguage, SourceSettings
from vitrine.sources.local import LocalSource
from vitrine.sources.stored_documents import BadRow, read_dataset, read_delta


class DatasetSettings(SourceSettings):
    kind = label = "dataset"

    dataset: str = Field(description="A dataset in the database.")
    max_lag_seconds: PositiveFloat = Field(60, description="How old a followed mirror's heartbeat may be.")
    declared_schema: DeclaredSchema = None
    language: SearchLanguage = "english"


class DatasetSource(LocalSource):
    settings_model: ClassVar[type[SourceSettings]] = DatasetSettings

    def __init__(self, settings: DatasetSettings, limits: Limits, database: Database) -> None:
        super().__init__(limits, settings.declared_schema)
        self._dataset = settings.dataset
        self._settings = settings
        self._database = database
        self._held: Perspectives | None = None
        self._revision = 0
        self._read_at = 0.0
        self._fault: tuple[int, BadRow] | None = None

    async def up_to_date(self, revisions: Revisions) -> Perspectives | None:
        revision = await revisions.of(dataset_key(self._dataset))
        if not revision:
            raise Unavailable(f"The database has no dataset {self._dataset}. It must be imported or indexed first.")
        await self._check_heartbeat(revisions)
        # Revisions are compared for equality, since a restore from backup lowers them. Documents that were read after
        # this call began are also new enough.
        return self._held if revision == self._revision or self._read_at > revisions.began else None

    async def catch_up(self) -> Perspectives:
        began = time.perf_counter()
        if self._held and (delta := await read_delta(self._database, self._dataset, self._revision)):
            held, self._held = self._held, None  # half of a delta must never be served
            await on_behalf_of_all(partial(held.apply, delta.upserts, delta.deletes))
            revision = delta.revision
        else:
            self._held = None  # frees the old documents before the new are read
            held, revision = await self._database.read(self._load)
        self._held, self._revision, self._read_at = held, revision, began
        return held

    async def lag(self, revisions: Revisions) -> float | None:
        """The seconds since a mirror was last known to be complete. None if it never was, or this is no mirror."""
        heartbeat = await revisions.of(heartbeat_key(self._dataset))
        return max(0, await revisions.of(CLOCK) - heartbeat) / 1000 if heartbeat else None

    async def sync_status(self, revisions: Revisions) -> SyncStatus:
        return SyncStatus(await self.lag(revisions))

    def _load(self, connection: Connection) -> tuple[Perspectives, int]:
        revision, documents = read_dataset(connection, self._dataset)
        if self._fault and self._fault[0] == revision:
            raise self._fault[1].with_traceback(None)
        try:
            return Perspectives(documents, self._settings.language), revision
        except BadRow as fault:  # kept, so that each call does not read the whole dataset to find it again
            self._fault = revision, fault
            raise

    async def _check_heartbeat(self, revisions: Revisions) -> None:
        """Refuses a mirror whose `vitrine import --follow` has stopped, since it may hold unpublished content."""
        if (lag := await self.lag(revisions)) is not None:
            if lag > self._settings.max_lag_seconds:
                raise Unavailable(
                    f"The mirror {self._dataset} was last up to date {lag:.0f} s ago, so it is not served."
                )
        elif "max_lag_seconds" in self._settings.model_fields_set:
            raise Unavailable(f"The dataset {self._dataset} has maxLagSeconds, but no follower keeps it up to date.")
