"""Asks the person before a large export, as a multi round-trip request whose second half may reach any replica."""

import asyncio
from contextlib import aclosing

from app.errors import Problem
from app.jobs.desk import Desk
from app.jobs.job import Order, fingerprint
from app.jobs.pacing import paced_rows
from app.mcp.service import InputRequired
from app.spelling import shortened
from app.tools.text import encode
from query import LimitError

ANSWER_SECONDS = 900
SIZING_SECONDS = 2
QUOTED_CHARACTERS = 500

_PURPOSE = "confirmation"
_QUESTION = "confirm_export"
_FORM = {"type": "object", "properties": {"confirm": {"type": "boolean", "title": "Export it", "default": True}}}


async def check_state(desk: Desk, order: Order) -> None:
    """Raises a Problem for a `requestState` that was not given to this caller for this very order."""
    from app.access.keys import verify

    state = desk.call.request_state
    if state is not None and await verify(desk.jobs.database, _PURPOSE, state) != _facts(order):
        raise Problem("This requestState has expired, or is not for this call. Call groq_export again without it.")


async def question(desk: Desk, order: Order) -> InputRequired | None:
    """What the person must still be asked, once the state is checked. Raises a Problem if they said no."""
    from app.access.keys import sign

    call = desk.call
    answer = (call.input_responses or {}).get(_QUESTION) if call.request_state is not None else None
    if isinstance(answer, dict) and answer.get("action") in ("accept", "decline", "cancel"):
        content = answer.get("content") or {}
        if answer["action"] == "accept" and isinstance(content, dict) and content.get("confirm", True) is True:
            return None
        raise Problem("The person declined this export, so no job was made. Do not submit it again unless they ask.")
    size = await _excess(desk, order) if call.can_elicit else None
    if size is None:
        return None
    quoted = shortened(order.query, QUOTED_CHARACTERS)
    message = f"This export from {order.warrant.endpoint} {size}. Make the {order.format.upper()} file?\n\n{quoted}"
    request = {"method": "elicitation/create", "params": {"mode": "form", "message": message, "requestedSchema": _FORM}}
    return InputRequired({_QUESTION: request}, await sign(desk.jobs.database, _PURPOSE, _facts(order), ANSWER_SECONDS))


def _facts(order: Order) -> dict[str, str]:
    return {"order": fingerprint(order.warrant.caller.id, order.key, order.arguments_digest)}


async def _excess(desk: Desk, order: Order) -> str | None:
    """How the export passes the set size, if it does. Reads no further than that size, and only from the View."""
    jobs, limits = desk.jobs, desk.jobs.settings.limits
    rows = size = 0
    opening = jobs.sources[str(desk.grant.dataset)].open(desk.grant.scope, jobs.database.revisions())
    try:
        async with (
            opening as view,
            asyncio.timeout(SIZING_SECONDS),
            aclosing(view.rows(order.query, order.params, SIZING_SECONDS)) as batches,
        ):
            async for row in paced_rows(batches):
                rows, size = rows + 1, size + len(encode(row)) + 1
                if rows > limits.export_confirm_rows:
                    return f"has more than {limits.export_confirm_rows:,} rows"
                if size > limits.export_confirm_bytes:
                    return f"is larger than {limits.export_confirm_bytes:,} bytes"
    except (TimeoutError, LimitError):
        return "is too much work to measure beforehand"
    return None
