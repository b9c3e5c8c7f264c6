"""The text in a JSON value, as ranking reads it."""

from collections.abc import Callable
from typing import Any


def passages(value: Any, names: set[str] | None = None, tick: Callable[[], None] = lambda: None) -> list[str]:
    """Every string at any depth, in order, except `_id`, `_ref` and the like. A Portable Text block is one passage.

    `names` gains the name of each field that was read.
    """
    names = set() if names is None else names
    found: list[str] = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, list):
            pending.extend(reversed(item))
        elif isinstance(item, dict):
            tick()
            spans = item.get("children")
            if item.get("_type") == "block" and isinstance(spans, list):
                found.append("".join(map(_span_text, spans)))
                names.update(("_type", "children", "text"))
            else:
                read = [name for name in reversed(item) if not name.startswith("_")]
                pending.extend(map(item.__getitem__, read))
                names.update(read)
    return found


def _span_text(span: Any) -> str:
    text = span.get("text") if isinstance(span, dict) else None
    return text if isinstance(text, str) else " "
