"""Notices changes to synced patterns, which alter the posts that show them and leave no trace in those posts.

WordPress gives visitors no patterns, but it does give their number, and the number that changed between two times.
"""

from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from vitrine.connectors.wordpress.api import WordPressApi
from vitrine.sources.api_client import MissingRight

SHOWS_A_PATTERN = {"search": "wp:block"}
"""Selects the posts that show one: a search reads a post's source, which has `<!-- wp:block {"ref":7} /-->`."""

_ROUTE = "/wp/v2/blocks"
_COUNT = {"per_page": 1, "_fields": "id"}
_SECOND = timedelta(seconds=1)


async def patterns_version(api: WordPressApi, state: dict[str, Any]) -> Any:
    """JSON that changes when any pattern does. None if the site has none. `state` lasts from round to round."""
    try:
        reply = await api.route(_ROUTE, _COUNT)
    except MissingRight:  # A plugin has closed the route.
        return None
    if not (total := int(reply.headers.get("X-WP-Total", 0))):
        return None
    now = parsedate_to_datetime(reply.headers["Date"]) if "Date" in reply.headers else datetime.now(UTC)
    latest = (now - _SECOND).isoformat(timespec="seconds")  # Times are whole seconds, and both bounds are exclusive.
    period = {
        "modified_after": state.setdefault("changed_by", latest),
        "modified_before": (now + _SECOND).isoformat(timespec="seconds"),
    }
    if (await api.page(_ROUTE, _COUNT | period))[1]:
        state["changed_by"] = latest
    return [total, state["changed_by"]]
