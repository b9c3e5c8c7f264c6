"""What a change to an endpoint would expose and hide. The console's preview and `vitrine endpoint apply` show it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from vitrine.auth.authorization import authorize
from vitrine.auth.caller import Caller
from vitrine.content.field_rules import FieldRules
from vitrine.content.implication import implies, patterns_beyond
from vitrine.content.preview import Preview, preview
from vitrine.content.type_tests import listed_types
from vitrine.content.view import Scope
from vitrine.content.withheld import withheld_notes
from vitrine.database.revisions import Revisions
from vitrine.runtime.errors import Forbidden, Unavailable
from vitrine.service.gateway import Gateway
from vitrine.service.tool_registry import endpoint_tools
from vitrine.settings.endpoint import Endpoint, EndpointSettings
from vitrine.settings.expressions import claims_read_by
from vitrine_groq import QueryError, parse

MAX_OTHER_PERSPECTIVES = 3  # counting one costs as much as the preview itself


@dataclass
class ChangePreview:
    claims: dict[str, str] = field(default_factory=dict)  # the console's inputs for them, as they were typed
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


async def compare_endpoints(
    gateway: Gateway, revisions: Revisions, caller: Caller, before: Endpoint | None, after: Endpoint
) -> ChangePreview:
    """`before` is None for an endpoint that is new or closed. The filters are given the caller's claims."""
    effect = ChangePreview()
    had, has = dict.fromkeys(_offers(before)), dict.fromkeys(_offers(after))
    effect.widenings = [f"Starts to serve {what}." for what in has if what not in had]
    effect.narrowings = [f"Stops serving {what}." for what in had if what not in has]
    try:
        await _read_sources(gateway, revisions, caller, before, after, effect)
    except Forbidden:
        effect.obstacle = "Give each claim a value to see what such a token sees. A token that lacks one is refused."
    except (Unavailable, QueryError) as problem:
        effect.obstacle = f"There is no preview: {problem}"
    if before:
        effect.widenings += _tools_beyond(before, after, "Starts to offer")
        effect.narrowings += _tools_beyond(after, before, "Stops offering")
        if before.dataset == after.dataset:
            effect.widenings += _uncounted(before, after, effect)
            effect.narrowings += _newly_limited(before.settings, after.settings)
    return effect


async def _read_sources(
    gateway: Gateway,
    revisions: Revisions,
    caller: Caller,
    before: Endpoint | None,
    after: Endpoint,
    effect: ChangePreview,
) -> None:
    sources, seconds = gateway.sources, gateway.settings.limits.query_seconds
    for name in after.knowledge_bases:
        async with sources[name].open(Scope("raw"), revisions) as view:
            effect.knowledge_bases[name] = cast(int, await view.query("count(*)"))
    if after.dataset is None:
        return
    source = sources[after.dataset]
    before = before if before and before.dataset == after.dataset else None

    async def compare(url: dict[str, str]) -> Preview:
        old = authorize(caller, before, url).scope if before else None
        return await preview(source, old, authorize(caller, after, url).scope, revisions, seconds)

    effect.preview = await compare({})
    effect.withheld = await withheld_notes(source, authorize(caller, after, {}).scope, revisions)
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
    same_fields = new.assets == "all" or (old.hidden_fields, old.visible_fields) == (
        new.hidden_fields,
        new.visible_fields,
    )
    return same_fields and _document_rules(old) == _document_rules(new)


def _document_rules(settings: EndpointSettings) -> tuple[object, ...]:
    return settings.groq_filter, settings.private_ids, settings.assets


def _is_narrower(old: EndpointSettings, new: EndpointSettings) -> bool:
    """Whether the new settings are sure to keep no other documents. Listing a type shows its private documents."""
    had, has = (listed_types(parse(each.groq_filter or "true")) for each in (old, new))
    same_defaults = (old.private_ids, old.assets) == (new.private_ids, new.assets)
    return same_defaults and has <= had and implies(new.groq_filter, old.groq_filter)


def _lifted_defaults(old: EndpointSettings, new: EndpointSettings) -> Iterator[str]:
    """Said even if no document is affected today, since tomorrow's would be."""
    for pattern in patterns_beyond(old.private_ids, new.private_ids):
        yield f"Starts to show private documents whose id matches {pattern}."
    if (old.assets, new.assets) == ("referenced", "all"):
        yield "Starts to show assets that no visible content uses, such as those of drafts."
    for name in new.absent_names:
        if name not in old.absent_names:
            yield f"Stops checking whether {name} is a misspelling of a name that should be hidden."


def _lifted_field_rules(old: EndpointSettings, new: EndpointSettings, counted: set[tuple[str, str]]) -> Iterator[str]:
    had, has = (FieldRules(each.hidden_fields, each.visible_fields) for each in (old, new))
    for kind, path in had.no_longer_hidden(has):
        if (kind, path) not in counted:
            yield f"Stops hiding {path} in {'every type' if kind == '*' else kind}."
    for kind, listed in had.newly_listed(has):
        if listed is None:
            yield f"Stops limiting {kind} to a list of fields, so each field that is added to it will show too."
        elif (kind, listed) not in counted:
            yield f"Starts to show {listed} in {kind}."


def _newly_limited(old: EndpointSettings, new: EndpointSettings) -> Iterator[str]:
    for kind in new.visible_fields:
        if kind not in old.visible_fields:
            yield f"Limits {kind} to a list of fields, so each field that is added to it starts hidden."


def _tools_beyond(one: Endpoint, other: Endpoint, verb: str) -> Iterator[str]:
    if names := [name for name in endpoint_tools(other) if name not in endpoint_tools(one)]:
        yield f"{verb} {', '.join(names)}."


def _uncounted(before: Endpoint, after: Endpoint, effect: ChangePreview) -> Iterator[str]:
    """Ways in which the change may expose more that the counts miss, such as future documents or other claims."""
    old, new, found = before.settings, after.settings, effect.preview
    counted = {(change.type, change.path) for change in (found.exposed_fields if found else ())}
    yield from _lifted_field_rules(old, new, counted)
    if "groq_query" not in endpoint_tools(after):  # then the saved queries bound what agents read
        for name, saved in new.saved_queries.items():
            if saved.query != old.saved_queries.get(name, saved).query:
                yield f"May show more through the saved query {name}."
    yield from _lifted_defaults(old, new)
    if _document_rules(old) == _document_rules(new):
        return
    if new.groq_filter is None and old.groq_filter is not None:
        yield "Has no filter any more, so all that is added to the source will show too."
    if not _is_narrower(old, new) and any(claims_read_by(each.groq_filter or "true") for each in (old, new)):
        yield "May show more to tokens with other claims than those previewed."
    if found and found.contents.partial:
        yield "May show more of the documents that were not counted."
    if others := _also_refiltered(before, after)[MAX_OTHER_PERSPECTIVES:]:
        yield f"May show more in the perspectives that were not counted: {', '.join(others)}."
