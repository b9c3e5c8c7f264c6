"""Everything that the preview panel says of a draft."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from app.console.claims import claim_fields, with_claims
from app.console.draft import Draft
from app.console.page import Page
from app.content.preview import Preview, preview
from app.content.view import Scope
from app.endpoints.endpoint import Endpoint
from app.errors import Forbidden, Unavailable
from app.grant import grant
from app.mcp.hang_up import UntilHangUp
from query import QueryError


@dataclass
class Outlook:
    claims: dict[str, str]
    preview: Preview | None = None
    knowledge_bases: dict[str, int] = field(default_factory=dict)  # each with its number of entries
    widenings: list[str] = field(default_factory=list)  # beyond what the preview counts
    narrowings: list[str] = field(default_factory=list)
    obstacle: str | None = None  # why a valid draft has no preview

    @property
    def widens(self) -> bool:
        found = self.preview
        return bool(
            self.widenings or (found and (found.exposed.counts or found.exposed_fields or found.replaced.counts))
        )

    @property
    def narrows(self) -> bool:
        found = self.preview
        return bool(self.narrowings or (found and (found.withdrawn.counts or found.withdrawn_fields)))


async def look_ahead(page: Page, draft: Draft) -> Outlook:
    before, after = draft.before, draft.after
    outlook = Outlook(claim_fields(page, after, before))
    if after is None:
        return outlook
    outlook.widenings = [f"Starts to serve {what}." for what in _offers(after) if what not in _offers(before)]
    outlook.narrowings = [f"Stops serving {what}." for what in _offers(before) if what not in _offers(after)]
    try:
        with UntilHangUp(page.request.receive):  # the page hangs up on a preview at the next keystroke
            await _read_sources(page, before, after, outlook)
    except Forbidden:
        outlook.obstacle = "Give each claim a value to see what such a token sees. A token that lacks one is refused."
    except (Unavailable, QueryError) as problem:
        outlook.obstacle = f"There is no preview: {problem}"
    if outlook.claims and before and before.settings.groq_filter != after.settings.groq_filter:
        outlook.widenings.append("May show more to tokens with other claims than those previewed.")
    return outlook


async def _read_sources(page: Page, before: Endpoint | None, after: Endpoint, outlook: Outlook) -> None:
    sources, seconds = page.gateway.sources, page.gateway.settings.limits.query_seconds
    for name in after.knowledge_bases:
        async with sources[name].open(Scope("raw"), page.revisions) as view:
            outlook.knowledge_bases[name] = cast(int, await view.query("count(*)"))
    if after.dataset:
        caller = with_claims(page.caller, outlook.claims)
        old = grant(caller, before, {}).scope if before and before.dataset == after.dataset else None
        new = grant(caller, after, {}).scope
        outlook.preview = await preview(sources[after.dataset], old, new, page.revisions, seconds)


def _offers(endpoint: Endpoint | None) -> Iterator[str]:
    if endpoint:
        settings = endpoint.settings
        yield from (f"the whole knowledge base {name}" for name in endpoint.knowledge_bases)
        if endpoint.dataset:
            yield f"the source {endpoint.dataset}"
            yield from (f"the {name} perspective" for name in (settings.perspective, *settings.allow_perspectives))
