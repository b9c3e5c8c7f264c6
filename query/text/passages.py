"""The text in a JSON value, as ranking reads it."""

from typing import Any


def passages(value: Any) -> list[str]:
    """Every string at any depth, in order. A Portable Text block is one passage; `_id`, `_ref` and the like are none."""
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
            else:
                pending.extend(field for name, field in reversed(item.items()) if not name.startswith("_"))
    return found


def _span_text(span: Any) -> str:
    text = span.get("text") if isinstance(span, dict) else None
    return text if isinstance(text, str) else " "
