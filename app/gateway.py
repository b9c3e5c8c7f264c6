"""The parts of a running gateway, and the way from a token to an endpoint."""

import asyncio
import logging
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from app.access.audit import AuditLog
from app.access.caller import Caller
from app.access.callers import Callers
from app.content.local import LocalSource
from app.content.semantic.search import SemanticSearch
from app.content.sources import create_source
from app.database.database import Database, Revisions
from app.database.revisions import ENDPOINTS
from app.endpoints.endpoint import Endpoint
from app.endpoints.endpoints import Endpoints
from app.endpoints.folder import FolderStore
from app.endpoints.store import EndpointStore
from app.errors import Forbidden, Problem, Unavailable, for_operator
from app.grant import Grant, grant
from app.jobs.jobs import Jobs
from app.settings import Settings
from app.toolbox import endpoint_tools

if TYPE_CHECKING:
    from app.access.rate_limits import RateLimits

log = logging.getLogger(__name__)

NO_SUCH_ENDPOINT = "This token does not open an endpoint of that name."


class Gateway:
    """Cheap to make: nothing is read until a call needs it."""

    def __init__(self, settings: Settings, store: EndpointStore | None = None) -> None:
        self.settings = settings
        self.database = Database(settings.database)
        self.callers = Callers(settings, self.database)
        self.audit = AuditLog(self.database, settings.audit.retention_days)
        self.sources = {
            name: create_source(source, settings.limits, self.database) for name, source in settings.sources.items()
        }
        self._semantic = SemanticSearch(settings.semantic_model, self.database)
        for source in self.sources.values():
            if isinstance(source, LocalSource):
                source.semantic = self._semantic
        self.endpoints = Endpoints(store or self._configured_store(), settings.sources, self._check)
        self.jobs = Jobs(settings, self.database, self.callers, self.endpoints, self.sources, self.grant)
        self._logged: dict[str, str] = {}

    @cached_property
    def limits(self) -> "RateLimits":
        from app.access.rate_limits import RateLimits

        return RateLimits(self.settings.limits)

    async def start(self) -> None:
        """Begins the background work of a server. Commands that answer once do without it."""
        self.audit.start()
        self.jobs.start()

    async def close(self) -> None:
        await self.jobs.close()
        for source in self.sources.values():
            await source.close()
        await asyncio.to_thread(self._semantic.close)
        await self.audit.close()
        await self.database.close()

    async def reach_stores(self) -> None:
        """Raises a Problem unless the database and the endpoints can be read."""
        await self.database.revisions().of(ENDPOINTS)
        await self.endpoints.store.names()

    async def grant(self, caller: Caller, name: str, parameters: Mapping[str, str], revisions: Revisions) -> Grant:
        """Raises Forbidden, Unavailable or InvalidParams, in words that an agent may read."""
        if not caller.has(name):
            raise Forbidden(NO_SUCH_ENDPOINT)
        try:
            endpoint = await self.endpoints.get(name, revisions)
        except Problem as problem:
            if self._logged.get(name) != str(problem):
                log.error("The endpoint %s is closed: %s", name, for_operator(problem))
            self._logged[name] = str(problem)
            # The cause may quote the filter.
            raise Unavailable("This endpoint's settings cannot be read or used. The gateway's log says why.") from None
        if endpoint is None:
            raise Forbidden(NO_SUCH_ENDPOINT)
        self._logged.pop(name, None)
        return grant(caller, endpoint, parameters)

    def _configured_store(self) -> EndpointStore:
        if self.settings.endpoints != "database":
            return FolderStore(self.settings.endpoints)
        from app.endpoints.database import DatabaseStore

        return DatabaseStore(self.database)

    def _check(self, endpoint: Endpoint) -> None:
        for name in endpoint.settings.sources:
            self.sources[name].check(endpoint.settings)
        endpoint_tools(endpoint)
