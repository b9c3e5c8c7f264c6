"""The text in a JSON value, as ranking reads it."""

from typing import Any


def passages(value: Any, names: set[str] | None = None) -> list[str]:
    """Every string at any depth, in order, but for `_id`, `_ref` and the like. A Portable Text block is one passage.

    `names` gains the attributes that the answer depends on.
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
