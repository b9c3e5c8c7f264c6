"""Sources whose documents are held in memory for a revision, and the View of them."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, ClassVar, TypeVar

from app.content.boundary import restricted
from app.content.perspectives import Perspectives
from app.content.schema import Declared, Inference, Schema, read_declared
from app.content.semantic.search import SemanticSearch, require_extra
from app.content.view import Params, Scope
from app.cooperation import cooperatively, pause
from app.watched import Watched
from query import Budget, Dataset, Json
from query.text.similarity import Similarity
from query.upkeep import Summary

if TYPE_CHECKING:
    from app.database.database import Revisions
    from app.endpoints.endpoint import EndpointSettings
    from app.settings import Limits, SourceSettings

S = TypeVar("S", bound=Summary)

SUMMARY_SECONDS = 300  # a View's summaries are made once, from every document, and then kept up by delta
BATCH_ROWS = 200


@dataclass
class LocalView:
    is_remote: ClassVar[bool] = False

    _dataset: Dataset
    perspective: str
    _now: datetime
    _seconds: float
    _declared: Watched[Declared] | None = None
    _similarity: Similarity | None = None

    @property
    def semantic_search(self) -> bool:
        return self._similarity is not None

    async def query(self, text: str, params: Params | None = None) -> Json:
        budget = Budget(self._seconds, pause)
        return await cooperatively(
            lambda: self._dataset.query(text, params, budget=budget, now=self._now, similarity=self._similarity)
        )

    async def rows(self, text: str, params: Params | None, seconds: float) -> AsyncGenerator[list[Json], None]:
        budget = Budget(seconds, pause)
        rows = await cooperatively(
            lambda: self._dataset.rows(text, params, budget=budget, now=self._now, similarity=self._similarity)
        )
        while batch := await cooperatively(lambda: list(islice(rows, BATCH_ROWS))):
            yield batch

    async def ids(self) -> list[str]:
        """Every document's id, with nothing remembered of the View."""
        budget = Budget(self._seconds, pause)
        return await cooperatively(lambda: [document["_id"] for document in self._dataset.documents(budget)])

    async def summary(self, key: Hashable, create: Callable[[], S]) -> S:
        budget = Budget(SUMMARY_SECONDS, pause)
        return await cooperatively(lambda: self._dataset.summary(key, create, budget))

    async def schema(self) -> Schema:
        inference = await self.summary("schema", Inference)
        return Schema(inference, self._declared.get() if self._declared else None)

    def explain(self, text: str, params: Params | None = None) -> str:
        return self._dataset.explain(text, params)


class LocalSource(ABC):
    def __init__(self, settings: "SourceSettings", limits: "Limits") -> None:
        self._seconds = limits.query_seconds
        self._declared = Watched(settings.declared_schema, read_declared) if settings.declared_schema else None
        self._updating = asyncio.Lock()
        self.semantic: SemanticSearch | None = None  # the gateway's, which all its sources share

    @abstractmethod
    async def held(self, revisions: "Revisions") -> Perspectives | None:
        """The documents in memory, if the backend says that they have every write from before this call."""

    @abstractmethod
    async def catch_up(self) -> Perspectives:
        """Reads the backend, whole or by delta. One runs at a time."""

    def check(self, endpoint: "EndpointSettings") -> None:
        if endpoint.semantic_search:
            require_extra()

    async def close(self) -> None:  # noqa: B027
        """Nothing is held open."""

    @asynccontextmanager
    async def open(self, scope: Scope, revisions: "Revisions") -> AsyncIterator[LocalView]:
        held = await self.held(revisions)
        if held is None or scope.perspective not in held:
            del held  # so that a reload does not keep the old documents beside the new
            # Shielded, so that a client who gives up does not throw away a long load, or leave it running unlocked.
            held = await asyncio.shield(self._update(scope.perspective, revisions))
        dataset = held.dataset(scope.perspective)
        now = datetime.now(UTC)
        with dataset.reading():
            shown = restricted(dataset, scope, now)
            similarity = await self._similarity(dataset, scope, now) if scope.semantic_search else None
            yield LocalView(shown, scope.perspective, now, self._seconds, self._declared, similarity)

    async def _similarity(self, dataset: Dataset, scope: Scope, now: datetime) -> Similarity | None:
        # A caller's own filter only drops documents, so all callers share the embeddings of what it is given.
        semantic, whole = self.semantic, restricted(dataset, replace(scope, narrowing=None), now)
        return await cooperatively(lambda: semantic.over(whole, Budget(SUMMARY_SECONDS, pause))) if semantic else None

    async def _update(self, perspective: str, revisions: "Revisions") -> Perspectives:
        async with self._updating:
            held = await self.held(revisions) or await self.catch_up()
            if perspective not in held:
                await asyncio.to_thread(held.dataset, perspective)
            return held
