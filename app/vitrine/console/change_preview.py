"""What the preview panel shows: what an unsaved change to an endpoint would expose and hide."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from vitrine.auth.authorization import authorize
from vitrine.console.claims import claim_fields, with_claims
from vitrine.console.draft import Draft
from vitrine.console.page import Page
from vitrine.content.preview import Preview, preview
from vitrine.content.view import Scope
from vitrine.content.withheld import withheld_notes
from vitrine.mcp.disconnect import CancelOnDisconnect
from vitrine.runtime.errors import Forbidden, Unavailable
from vitrine.service.tool_registry import endpoint_tools
from vitrine.settings.endpoint import Endpoint, EndpointSettings
from vitrine_groq import HiddenFields, QueryError

MAX_OTHER_PERSPECTIVES = 3  # counting one costs as much as the preview itself


@dataclass
class ChangePreview:
    claims: dict[str, str]
    preview: Preview | None = None
    knowledge_bases: dict[str, int] = field(default_factory=dict)  # each with its number of entries
    widenings: list[str] = field(default_factory=list)  # beyond what the preview counts
    narrowings: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)  # what the default rules keep out, and how to show it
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


async def preview_change(page: Page, draft: Draft) -> ChangePreview:
    before, after = draft.before, draft.after
    effect = ChangePreview(claim_fields(page, after, before))
    if after is None:
        return effect
    had, has = dict.fromkeys(_offers(before)), dict.fromkeys(_offers(after))
    effect.widenings = [f"Starts to serve {what}." for what in has if what not in had]
    effect.narrowings = [f"Stops serving {what}." for what in had if what not in has]
    try:
        with CancelOnDisconnect(page.request.receive):  # the page hangs up on a preview at the next keystroke
            await _read_sources(page, before, after, effect)
    except Forbidden:
        effect.obstacle = "Give each claim a value to see what such a token sees. A token that lacks one is refused."
    except (Unavailable, QueryError) as problem:
        effect.obstacle = f"There is no preview: {problem}"
    if before:
        effect.widenings += _tools_beyond(before, after, "Starts to offer")
        effect.narrowings += _tools_beyond(after, before, "Stops offering")
        if before.dataset == after.dataset:
            effect.widenings += _uncounted(before, after, effect)
    return effect


async def _read_sources(page: Page, before: Endpoint | None, after: Endpoint, effect: ChangePreview) -> None:
    sources, seconds = page.gateway.sources, page.gateway.settings.limits.query_seconds
    for name in after.knowledge_bases:
        async with sources[name].open(Scope("raw"), page.revisions) as view:
            effect.knowledge_bases[name] = cast(int, await view.query("count(*)"))
    if after.dataset is None:
        return
    source, caller = sources[after.dataset], with_claims(page.caller, effect.claims)
    before = before if before and before.dataset == after.dataset else None

    async def compare(url: dict[str, str]) -> Preview:
        old = authorize(caller, before, url).scope if before else None
        return await preview(source, old, authorize(caller, after, url).scope, page.revisions, seconds)

    effect.preview = await compare({})
    effect.withheld = await withheld_notes(source, authorize(caller, after, {}).scope, page.revisions)
    for name in _also_refiltered(before, after)[:MAX_OTHER_PERSPECTIVES]:
        if counts := (await compare({"perspective": name})).exposed.counts:
            listed = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
            effect.widenings.append(f"In the {name} perspective: {listed}.")


def _offers(endpoint: Endpoint | None) -> Iterator[str]:
    if endpoint:
        yield from (f"the whole knowledge base {name}" for name in endpoint.knowledge_bases)
        if endpoint.dataset:
            yield f"the source {endpoint.dataset}"
            yield from (f"the {name} perspective" for name in _perspectives(endpoint))


def _perspectives(endpoint: Endpoint) -> dict[str, None]:
    """The endpoint's default perspective, then those that callers may ask for."""
    return dict.fromkeys((endpoint.settings.perspective, *endpoint.settings.allow_perspectives))


def _also_refiltered(before: Endpoint | None, after: Endpoint) -> list[str]:
    """The other perspectives that callers may ask for both before and after, if they may now show other documents."""
    if before is None or _selects_alike(before.settings, after.settings):
        return []
    _, *others = _perspectives(after)
    return list(filter(_perspectives(before).__contains__, others))


def _selects_alike(old: EndpointSettings, new: EndpointSettings) -> bool:
    """Whether both keep the same documents. A field that is no longer hidden may bring the assets that it uses."""
    same_fields = new.assets == "all" or old.hidden_fields == new.hidden_fields
    return same_fields and _document_rules(old) == _document_rules(new)


def _document_rules(settings: EndpointSettings) -> tuple[object, ...]:
    return settings.groq_filter, settings.private_ids, settings.assets


def _lifted_defaults(old: EndpointSettings, new: EndpointSettings) -> Iterator[str]:
    """Said even if no document is affected today, since tomorrow's would be."""
    for pattern in new.private_ids:
        if not any(pattern == had or (had.endswith("*") and pattern.startswith(had[:-1])) for had in old.private_ids):
            yield f"Starts to show private documents whose id matches {pattern}."
    if (old.assets, new.assets) == ("referenced", "all"):
        yield "Starts to show assets that no visible content uses, such as those of drafts."
    for name in new.absent_names:
        if name not in old.absent_names:
            yield f"Stops checking whether {name} is a misspelling of a name that should be hidden."


def _tools_beyond(one: Endpoint, other: Endpoint, verb: str) -> Iterator[str]:
    if names := [name for name in endpoint_tools(other) if name not in endpoint_tools(one)]:
        yield f"{verb} {', '.join(names)}."


def _uncounted(before: Endpoint, after: Endpoint, effect: ChangePreview) -> Iterator[str]:
    """Ways in which the change may expose more that the counts miss, such as future documents or other claims."""
    old, new, found = before.settings, after.settings, effect.preview
    counted = {(change.type, change.path) for change in (found.exposed_fields if found else ())}
    hidden = HiddenFields(new.hidden_fields)
    for kind, paths in old.hidden_fields.items():
        for path in paths:
            if (kind, path) not in counted and not hidden.hidden_prefix(kind, path.split(".")):
                yield f"Stops hiding {path} in {'every type' if kind == '*' else kind}."
    if "groq_query" not in endpoint_tools(after):  # then the saved queries bound what agents read
        for name, saved in new.saved_queries.items():
            if saved.query != old.saved_queries.get(name, saved).query:
                yield f"May show more through the saved query {name}."
    yield from _lifted_defaults(old, new)
    if _document_rules(old) == _document_rules(new):
        return
    if new.groq_filter is None and old.groq_filter is not None:
        yield "Has no filter any more, so all that is added to the source will show too."
    if effect.claims:
        yield "May show more to tokens with other claims than those previewed."
    if found and found.contents.partial:
        yield "May show more of the documents that were not counted."
    if others := _also_refiltered(before, after)[MAX_OTHER_PERSPECTIVES:]:
        yield f"May show more in the perspectives that were not counted: {', '.join(others)}."
