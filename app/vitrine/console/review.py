"""Shared by the pages that edit an endpoint: saves the draft if Save was pressed, or else shows its preview."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.responses import Response

from vitrine.console.change_preview import preview_change
from vitrine.console.draft import Draft, difference
from vitrine.console.page import Page
from vitrine.service.change_preview import ChangePreview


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
    saving = "save" in page.form
    if saving and await draft.save():
        return page.go_to(f"/endpoints/{page.name}{tab}?saved")
    change_preview = await preview_change(page, draft)
    values |= await more(change_preview) if more else {}
    lines = difference(draft.stored.text, draft.text)
    status = draft.refusal_status if saving else 200
    return page.show(template, status, draft=draft, difference=lines, change_preview=change_preview, **values)
