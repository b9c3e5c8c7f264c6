"""Writes Portable Text as Markdown, one item of the array at a time.

Joined by empty lines, the items read back in a CommonMark parser with the same text, marks and nesting.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vitrine.richtext.markdown_spans import backticks, image_markdown, spans_markdown
from vitrine.richtext.tables import split_cells

MAX_LIST_LEVEL = 10
MAX_LIST_NUMBER = 999_999_999  # CommonMark allows nine digits


@dataclass(frozen=True)
class _ListItem:
    level: int
    number: int | None
    marker: str


def to_markdown(items: Sequence[Any]) -> str:
    """A whole array. Items that Markdown has no form for are left out."""
    parts: list[str] = []
    previous: list[_ListItem] = []
    for item, open_items in _with_open_list_items(items):
        if text := _indented(item, open_items):
            parts += ["\n" if _is_next_item(previous, open_items) else "\n\n", text]
        previous = open_items
    return "".join(parts[1:])


def markdown_items(items: Iterable[Any]) -> Iterator[str | None]:
    """`markdown_of` each item, in one pass."""
    return (_indented(item, open_items) for item, open_items in _with_open_list_items(items))


def markdown_of(items: Sequence[Any], index: int) -> str | None:
    """None for an item that Markdown has no form for, which is better left as JSON."""
    start = index
    while start and _is_in_list(items[start]) and _is_in_list(items[start - 1]):
        start -= 1
    *_, (item, open_items) = _with_open_list_items(items[start : index + 1])
    return _indented(item, open_items)


def _indented(item: Any, open_items: list[_ListItem]) -> str | None:
    text = _unindented(item)
    if text is None or not _is_in_list(item):
        return text
    open_items = open_items.copy()
    marker = open_items.pop().marker if item.get("listItem") else ""
    if marker.startswith("- ") and (label := _label(item)):
        gap = " " if item.get("style", "normal") == "normal" else "\n\n"
        text = spans_markdown([{"text": f"{label}."}], None) + gap + text
    indent = " " * sum(max(4, len(outer.marker)) for outer in open_items)
    text = text or "&#32;"  # Nothing can be nested in an empty item.
    return indent + marker + text.replace("\n", "\n" + indent + " " * len(marker))


def _unindented(item: Any) -> str | None:
    match item:
        case {"_type": "block", "children": list(children)}:
            return _block(item, [child for child in children if isinstance(child, dict)])
        case {"_type": "code", "code": str(code)}:
            return _fenced(code, item.get("language"))
        case {"_type": "image"} if image := image_markdown(item):
            return f"{image}\n{spans_markdown([{'text': str(item.get('caption') or '')}], None)}".rstrip()
        case {"_type": "image", "alt": str(alt)} if item.keys() <= {"_type", "_key", "alt", "inListLevel"}:
            return f"![{spans_markdown([{'text': alt}], None)}]()"
        case {"_type": "break"} if item.keys() <= {"_type", "_key", "inListLevel"}:
            return "---"
    return None


def _block(block: Mapping[str, Any], spans: list[dict[str, Any]]) -> str:
    style = block.get("style")
    if style == "code":
        return _fenced("".join(str(span.get("text", "")) for span in spans), block.get("language"))
    if style == "table":
        return _table(block, spans)
    text = spans_markdown(spans, block.get("markDefs"))
    if style in ("h1", "h2", "h3", "h4", "h5", "h6"):
        return "#" * int(style[1]) + " " + re.sub(r"(?<=\s)(?=#+$)", r"\\", text.rstrip("\n").replace("\n", " "))
    return "> " + text.replace("\n", "\n> ") if style == "blockquote" else text


def _fenced(code: str, language: Any) -> str:
    fence, name = backticks(code, 3), re.sub(r"[^\w+#.-]", "", str(language or ""))
    return f"{fence}{name}\n{code}\n{fence}"


def _table(block: Mapping[str, Any], spans: list[dict[str, Any]]) -> str:
    """Markdown has exactly one header row. It is left empty for a table that has none."""
    definitions = block.get("markDefs")
    rows = [[spans_markdown(cell, definitions, in_cell=True) for cell in row] for row in split_cells(spans)]
    width = max(map(len, rows))
    header = rows.pop(0) if block.get("headerRows") else []
    lines = [header + [""] * (width - len(header)), ["---"] * width, *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def _is_in_list(item: Any) -> bool:
    return isinstance(item, dict) and bool(item.get("listItem") or item.get("inListLevel"))


def _with_open_list_items(items: Iterable[Any]) -> Iterator[tuple[Any, list[_ListItem]]]:
    open_items: list[_ListItem] = []
    for item in items:
        open_items = _open_list_items(open_items, item)
        yield item, open_items


def _open_list_items(before: list[_ListItem], item: Any) -> list[_ListItem]:
    """The list items that this one is inside, outermost first, and itself if it is one, given those of the last.

    Portable Text may skip levels and Markdown may not, so an item nests once under the last of a lower level.
    """
    if not _is_in_list(item):
        return []
    kind = item.get("listItem")
    level = _level(item.get("level")) if kind else _level(item["inListLevel"]) + 1
    open_items = [outer for outer in before if outer.level < level]
    previous = before[len(open_items)] if len(open_items) < len(before) else None
    if kind == "number" and not _label(item):
        number = item.get("listNumber")
        if type(number) is not int:
            number = previous.number + 1 if previous and previous.number is not None else 1
        open_items.append(_ListItem(level, number, f"{number}. "))
    elif kind:
        open_items.append(_ListItem(level, None, "- "))
    return open_items


def _is_next_item(before: list[_ListItem], after: list[_ListItem]) -> bool:
    """Whether an item directly follows another of its own list, so that it needs no empty line before it."""
    if not after or len(before) != len(after) or before[-1] is after[-1]:
        return False
    return (before[-1].number is None) == (after[-1].number is None)


def _level(level: Any) -> int:
    return min(max(level, 1), MAX_LIST_LEVEL) if isinstance(level, int) else 1


def _label(item: Mapping[str, Any]) -> str | None:
    """A letter, or a number that Markdown's lists cannot show. It is written after a bullet."""
    number = item.get("listNumber")
    if isinstance(item.get("listLabel"), str):
        return str(item["listLabel"])
    return str(number) if type(number) is int and not 0 <= number <= MAX_LIST_NUMBER else None
