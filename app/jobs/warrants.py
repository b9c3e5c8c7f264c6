"""A job, and all that it has found out, stands only while its caller would be shown the same View today."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress

from app.access.caller import Caller
from app.access.callers import Callers
from app.database.database import Database, Revisions
from app.errors import Forbidden, Unavailable
from app.grant import Grant
from app.jobs.job import Job, Warrant, fingerprint
from app.mcp.service import InvalidParams
from app.settings import SourceSettings

Granting = Callable[[Caller, str, Mapping[str, str], Revisions], Awaitable[Grant]]

VIEW_PARAMETERS = ("groqFilter", "perspective")


class Warrants:
    def __init__(
        self, sources: Mapping[str, SourceSettings], database: Database, callers: Callers, grant: Granting
    ) -> None:
        self._sources = sources
        self._database = database
        self._callers = callers
        self._grant = grant

    def issue(self, grant: Grant) -> Warrant:
        parameters = {name: grant.parameters[name] for name in VIEW_PARAMETERS if name in grant.parameters}
        return Warrant(grant.caller, grant.endpoint.name, parameters, self._scope(grant))

    async def honour(self, warrant: Warrant) -> Grant | None:
        """What the warrant was issued for, or None if that no longer holds. Raises Unavailable when in doubt."""
        revisions = self._database.revisions()
        caller = await self._callers.current(warrant.caller, revisions)
        return await self._same_grant(caller, warrant, revisions) if caller else None

    async def void(self, jobs: Iterable[Job]) -> list[Job]:
        """Those whose scope has changed. An expired token is not that, since its owner may refresh it."""
        revisions = self._database.revisions()
        alike: dict[tuple[str, ...], list[Job]] = {}
        for job in jobs:
            alike.setdefault((job.warrant.caller.id, job.warrant.endpoint, job.warrant.scope), []).append(job)
        void = []
        for group in alike.values():
            warrant = group[0].warrant
            with suppress(Unavailable):
                caller = await self._callers.current(warrant.caller, revisions) or warrant.caller
                if await self._same_grant(caller, warrant, revisions) is None:
                    void += group
        return void

    async def _same_grant(self, caller: Caller, warrant: Warrant, revisions: Revisions) -> Grant | None:
        try:
            grant = await self._grant(caller, warrant.endpoint, warrant.parameters, revisions)
        except (Forbidden, InvalidParams):
            return None
        return grant if grant.endpoint.settings.exports and self._scope(grant) == warrant.scope else None

    def _scope(self, grant: Grant) -> str:
        source = self._sources[str(grant.dataset)]
        # Not the file's folder, which may differ between replicas.
        content = (source.file and source.file.name, source.map, source.dataset, source.sanity)
        return fingerprint(grant.dataset, content, vars(grant.scope))


def reaches(grant: Grant, warrant: Warrant) -> bool:
    """Whether a call may know of a job. A URL that narrows the View reaches only the jobs made under the same."""
    return (grant.caller.id, grant.endpoint.name) == (warrant.caller.id, warrant.endpoint) and all(
        grant.parameters[name] == warrant.parameters.get(name) for name in VIEW_PARAMETERS if name in grant.parameters
    )
