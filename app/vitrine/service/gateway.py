"""The parts of a running gateway, and the one function that every call goes through."""

import asyncio
import logging
from contextlib import AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from vitrine.auth.authorization import EndpointRequest, Grant, authorize
from vitrine.auth.caller import Caller
from vitrine.auth.callers import Callers
from vitrine.connectors.manager import SyncManager
from vitrine.content.source import Source
from vitrine.database.database import Database, Revisions
from vitrine.database.revisions import ENDPOINTS
from vitrine.jobs.manager import JobManager
from vitrine.mcp.service import InputRequired
from vitrine.observability import metrics
from vitrine.observability.audit import AuditLog
from vitrine.runtime.errors import EndpointClosed, Forbidden, Unavailable, UserError, for_operator
from vitrine.runtime.scheduler import Scheduler, cooperatively, pause
from vitrine.search.semantic.search import SemanticSearch
from vitrine.service.name_check import check_names
from vitrine.service.source_states import WAIT_SECONDS, SourceMonitor, SourceState
from vitrine.service.tool_registry import endpoint_tools
from vitrine.settings.config import Settings
from vitrine.settings.endpoint import Endpoint
from vitrine.settings.endpoints import Endpoints
from vitrine.settings.sources import source_class
from vitrine.settings.stores.base import EndpointStore
from vitrine.settings.stores.folder import FolderStore
from vitrine.sources.local import LocalSource
from vitrine.tools.operation import OpenEndpoint, Operation
from vitrine.tools.tool import Answer
from vitrine_groq import Budget

if TYPE_CHECKING:
    from vitrine.auth.authentication import BearerAuthentication
    from vitrine.auth.rate_limits import RateLimits

log = logging.getLogger(__name__)

NO_SUCH_ENDPOINT = "This token does not open an endpoint of that name."


class Gateway:
    """Holds a process's sources, endpoints, tokens and background work. Nothing is read until a call needs it."""

    def __init__(self, settings: Settings, store: EndpointStore | None = None) -> None:
        self.settings = settings
        self.database = Database(settings.database)
        store = store or self._configured_store()
        self.callers = Callers(settings, self.database, store)
        self.audit = AuditLog(self.database, settings.audit)
        self.scheduler = Scheduler(
            settings.limits.query_seconds, settings.limits.query_memory_bytes, metrics.count_busy
        )
        self.sources: dict[str, Source] = {
            name: source_class(source.kind)(source, settings.limits, self.database)
            for name, source in settings.sources.items()
        }
        self._semantic = SemanticSearch(settings.semantic_model, self.database)
        for source in self.sources.values():
            if isinstance(source, LocalSource):
                source.semantic = self._semantic
        self.endpoints = Endpoints(store, settings.sources, self._check_settings)
        self.jobs = JobManager(settings, self.database, self.callers, self.endpoints, self.sources, self.open_endpoint)
        self.syncs = SyncManager(settings, self.sources)
        self._monitor = SourceMonitor(self.database)
        self._logged_faults: dict[str, str] = {}  # by endpoint, so that a fault is logged only once
        self._gauges: asyncio.Task[None] | None = None

    async def open_endpoint(
        self, request: EndpointRequest, revisions: Revisions, *, audit_refusal: bool = False
    ) -> OpenEndpoint:
        """The path of every call: caller, endpoint, View, tool, audit.

        Finds the caller and the endpoint now. The `run` that it returns does the rest, once for each tool call.
        Raises Forbidden, Unavailable or a Refusal, in words that an agent may read.
        """
        caller = await request.authenticate(revisions)
        try:
            grant = await self._grant(caller, request, revisions)
        except (Forbidden, Unavailable) as refusal:
            if audit_refusal:
                self.audit.refused(caller, request.endpoint, refusal)
            raise

        async def run(operation: Operation) -> Answer | InputRequired:
            with (
                self.audit.call(grant, operation.name, operation.arguments) as audit,
                self.scheduler.call(caller.id, operation.arguments),
            ):
                async with AsyncExitStack() as snapshots:
                    views = {}
                    for name in operation.sources:
                        view = self.sources[name].open(grant.scope_of(name), revisions)
                        views[name] = await snapshots.enter_async_context(view)
                    answer = await operation.run(views)
                if isinstance(answer, Answer):
                    audit.answered(answer.rows, answer.warned, answer.found_nothing)
                return answer

        return OpenEndpoint(grant, run)

    @cached_property
    def rate_limits(self) -> "RateLimits":
        from vitrine.auth.rate_limits import RateLimits

        return RateLimits(self.settings.limits)

    @cached_property
    def bearer(self) -> "BearerAuthentication":
        from vitrine.auth.authentication import BearerAuthentication

        return BearerAuthentication(self.callers, self.rate_limits)

    async def start(self) -> None:
        """Begins the background work of a server. Commands that answer once do without it."""
        self.audit.start()
        self.jobs.start()
        self.syncs.start()
        self._gauges = asyncio.create_task(metrics.keep_gauges_fresh(self._set_gauges))

    async def close(self) -> None:
        if self._gauges:
            self._gauges.cancel()
        await self.syncs.close()
        await self.jobs.close()
        for source in self.sources.values():
            self._monitor.forget(source)
            await source.close()
        await asyncio.to_thread(self._semantic.close)
        await self.audit.close()
        await self.database.close()

    async def reach_stores(self) -> None:
        """Raises a UserError unless the database and the endpoints can be read."""
        await self.database.revisions().of(ENDPOINTS)
        await self.endpoints.store.names()

    async def source_states(self, *, wait: float = WAIT_SECONDS, max_age: float = 0) -> list[SourceState]:
        """Reads every source. One that takes over `wait` seconds is reported as loading."""
        return await self._monitor.states(self.sources, self.settings.sources, wait, max_age)

    async def _grant(self, caller: Caller, request: EndpointRequest, revisions: Revisions) -> Grant:
        parameters = request.read_parameters()
        endpoint = await self._endpoint(caller, request.endpoint, revisions)
        if "groqFilter" in parameters:  # Parsing a long one is costly work, which must take turns.
            with self.scheduler.call(caller.id, {}):
                grant = await cooperatively(lambda: authorize(caller, endpoint, parameters, Budget(pause=pause).tick))
        else:
            grant = authorize(caller, endpoint, parameters)
        await self._check_spelling(grant, revisions)
        return grant

    async def _endpoint(self, caller: Caller, name: str, revisions: Revisions) -> Endpoint:
        if not caller.has(name):
            raise Forbidden(NO_SUCH_ENDPOINT)
        try:
            endpoint = await self.endpoints.get(name, revisions)
        except UserError as error:
            raise self._closed(name, error) from None
        if endpoint is None or not caller.was_made_for(endpoint.generation):
            raise Forbidden(NO_SUCH_ENDPOINT)
        return endpoint

    async def _check_spelling(self, grant: Grant, revisions: Revisions) -> None:
        """Closes the endpoint if `groqFilter` or `hiddenFields` misspells a type or field of the content."""
        try:
            await check_names(grant.endpoint, self.sources, revisions, grant.scope)
        except UserError as error:
            raise self._closed(grant.endpoint.name, error) from None
        self._logged_faults.pop(grant.endpoint.name, None)

    def _closed(self, name: str, cause: UserError) -> EndpointClosed:
        if self._logged_faults.get(name) != str(cause):
            log.error("The endpoint %s is closed: %s", name, for_operator(cause))
        self._logged_faults[name] = str(cause)
        return EndpointClosed(cause)

    def _set_gauges(self) -> None:
        caches = {name: each.cache_bytes() for name, each in self.sources.items() if isinstance(each, LocalSource)}
        metrics.set_gauges(self.scheduler, caches)

    def _configured_store(self) -> EndpointStore:
        if self.settings.endpoints != "database":
            return FolderStore(self.settings.endpoints)
        from vitrine.settings.stores.database import DatabaseStore

        return DatabaseStore(self.database)

    def _check_settings(self, endpoint: Endpoint) -> None:
        """Raises BadSetting if a source cannot honour the endpoint's settings, or its tools are wrongly named."""
        for name in endpoint.settings.sources:
            self.sources[name].check(endpoint.settings)
        endpoint_tools(endpoint)
