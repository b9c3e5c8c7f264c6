"""How each source is doing. An editor sees the sources of their own endpoints, which they may read whole anyway."""

from contextlib import suppress
from typing import Annotated

from fastapi import Form, Response

from vitrine.console import endpoint_text
from vitrine.console.access import AdminPage, EditorPage
from vitrine.console.guard import console_router
from vitrine.console.page import NotFound
from vitrine.runtime.errors import Unavailable

router = console_router()


@router.get("/sources")
async def sources(page: EditorPage) -> Response:
    endpoints: dict[str, list[str]] = {}  # by the source that they serve
    for name in filter(page.caller.has, await page.store.names()):
        with suppress(Unavailable):
            definition = await page.store.read(name, page.revisions)
            for source in (definition and endpoint_text.sources_in(definition.text)) or ():
                endpoints.setdefault(source, []).append(name)
    states = [state for state in await page.gateway.source_states() if page.is_admin or state.name in endpoints]
    return page.show("sources.html", states=states, endpoints=endpoints)


@router.post("/sources/sync")
async def sync_now(page: AdminPage, name: Annotated[str, Form()]) -> Response:
    source = page.gateway.syncs.sources.get(name)
    if source is None:
        raise NotFound("There is no CMS source of that name.")
    await source.request_sync()
    return page.go_to("/sources?syncing")
