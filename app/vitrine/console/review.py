"""Shared by the pages that edit an endpoint: saves the draft if Save was pressed, or else shows its preview.

A page that shows a preview carries the draft's fingerprint in its `reviewed` field. A change that may expose more is
saved only if it comes with that fingerprint. Otherwise the answer is its preview, and the editor presses Save again.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from vitrine.console.claims import claim_fields, claim_values
from vitrine.console.draft import Draft, difference
from vitrine.console.page import Page
from vitrine.console.rendering import fingerprint
from vitrine.mcp.disconnect import CancelOnDisconnect
from vitrine.runtime.errors import UserError
from vitrine.service.change_preview import ChangePreview, compare_endpoints
from vitrine.settings.endpoint import Endpoint

PREVIEW_FIRST = 428  # Precondition Required


async def review(
    page: Page,
    draft: Draft,
    template: str,
    tab: str,
    more: Callable[[ChangePreview], Awaitable[dict[str, Any]]] | None = None,
    **values: Any,
) -> Response:
    """A save leads to the endpoint's `tab`. `more` gives the template's values that depend on the preview."""
    await draft.check_names()
    saving, claims = "save" in page.form, claim_fields(page, draft.after, draft.before)
    is_reviewed = page.form.get("reviewed") == draft.fingerprint or not draft.is_changed
    effect = None if saving and is_reviewed else await preview_change(page, draft.before, draft.after, claims)
    needs_review = saving and effect is not None and _may_expose(draft, effect)
    if saving and not needs_review and await draft.save():
        return page.go_to(f"/endpoints/{page.name}{tab}?saved={fingerprint(draft.text)}")
    effect = effect or await preview_change(page, draft.before, draft.after, claims)
    values |= await more(effect) if more else {}
    return page.show(
        template,
        (draft.refusal_status or PREVIEW_FIRST) if saving else 200,
        draft=draft,
        stored_text=draft.stored.text,
        difference=difference(draft.stored.text, draft.text),
        change_preview=effect,
        claims=claims,
        saving=saving,
        **values,
    )


async def preview_change(
    page: Page, before: Endpoint | None, after: Endpoint | None, claims: dict[str, str]
) -> ChangePreview:
    if after is None:
        return ChangePreview()
    with CancelOnDisconnect(page.request.receive):  # the page hangs up on a preview at the next keystroke
        caller = replace(page.caller, claims=claim_values(claims))
        return await compare_endpoints(page.gateway, page.revisions, caller, before, after)
    raise UserError("The browser left before the preview was ready.")


def _may_expose(draft: Draft, effect: ChangePreview) -> bool:
    """Without a preview, any change may, unless it is only to what the agent is told."""
    if effect.obstacle is None or draft.before is None or draft.after is None:
        return effect.widens
    old, new = (each.settings.model_dump(exclude={"title", "instructions"}) for each in (draft.before, draft.after))
    return old != new
