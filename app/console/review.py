"""The answer of every page that proposes a draft: save it if asked, or else show what it would do."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.responses import Response

from app.console.draft import Draft, difference
from app.console.outlook import Outlook, look_ahead
from app.console.page import Page


async def review(
    page: Page,
    draft: Draft,
    template: str,
    tab: str,
    more: Callable[[Outlook], Awaitable[dict[str, Any]]] | None = None,
    **values: Any,
) -> Response:
    """A save leads to the endpoint's `tab`. `more` gives the template's values that depend on the preview."""
    saving = "save" in page.form
    if saving and await draft.save():
        return page.go_to(f"/endpoints/{page.name}{tab}?saved")
    outlook = await look_ahead(page, draft)
    values |= await more(outlook) if more else {}
    lines = difference(draft.stored.text, draft.text)
    status = draft.refusal_status if saving else 200
    return page.show(template, status, draft=draft, difference=lines, outlook=outlook, **values)
