"""Portable Text as Markdown, one item of the array at a time."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import quote

from vitrine.tools.text import quoted

DECORATORS = {"strong": "**", "em": "*", "strike-through": "~~"}
MAX_LIST_LEVEL = 10

_MARKUP = re.compile(r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_LINE_START = re.compile(r"^( *\d*)((?<!\d)[#>+=-]|(?<=\d)[.)](?= |$))", re.MULTILINE)


def markdown_of(items: Sequence[Any], index: int) -> str | None:
    """None for an item that Markdown has no form for, which is better left as JSON."""
    match items[index]:
        case {"_type": "block", "children": list(children)} as block:
            return _block(block, _inline(children, block.get("markDefs")), items, index)
        case {"_type": "code", "code": str(code)} as block:
            language = re.sub(r"[^\w+#.-]", "", str(block.get("language") or ""))
            fence = _backticks(code, 3)
            return f"{fence}{language}\n{code}\n{fence}"
        case {"_type": "image", "asset": {"_ref": str(asset)}} as image:
            alt, caption = (_escaped(str(image.get(name) or "")) for name in ("alt", "caption"))
            return f"![{alt}]({_address(asset)})\n{caption}".rstrip()
    return None


def _block(block: Mapping[str, Any], text: str, items: Sequence[Any], index: int) -> str:
    style = block.get("style")
    if style in ("h1", "h2", "h3", "h4", "h5", "h6"):
        text = "#" * int(style[1]) + " " + text.replace("\n", " ")
    elif style == "blockquote":
        text = "> " + text.replace("\n", "\n> ")
    if not block.get("listItem"):
        return text
    indent = "    " * (_level(block) - 1)
    marker = f"{_number(items, index)}. " if block["listItem"] == "number" else "- "
    return indent + marker + text.replace("\n", "\n" + indent + " " * len(marker))


def _level(block: Mapping[str, Any]) -> int:
    level = block.get("level")
    return min(max(level, 1), MAX_LIST_LEVEL) if isinstance(level, int) else 1


def _number(items: Sequence[Any], index: int) -> int:
    """Counts back through the same list, passing over lists within it."""
    number, level = 0, _level(items[index])
    for earlier in map(items.__getitem__, range(index, -1, -1)):
        if not isinstance(earlier, dict) or not earlier.get("listItem") or _level(earlier) < level:
            break
        if _level(earlier) == level:
            if earlier["listItem"] != "number":
                break
            number += 1
    return number


def _inline(children: list[Any], definitions: Any) -> str:
    links = {
        each["_key"]: address
        for each in (definitions if isinstance(definitions, list) else ())
        if isinstance(each, dict) and isinstance(each.get("_key"), str) and (address := _link(each))
    }
    spans = [child for child in children if isinstance(child, dict)]
    parts = []
    for link, linked in groupby(spans, lambda span: next((mark for mark in marks_of(span) if mark in links), None)):
        text = "".join(_decorated(list(alike), marks) for marks, alike in groupby(linked, _decorators))
        parts.append(f"[{text}]({_address(links[link])})" if link else text)
    return _LINE_START.sub(r"\1\\\2", "".join(parts))


def _link(definition: Mapping[str, Any]) -> str | None:
    """An annotation's address, or the id of the document that it refers to."""
    inner = [value.get("_ref") for value in definition.values() if isinstance(value, dict)]
    candidates = [definition.get("href"), definition.get("url"), definition.get("_ref"), *inner]
    return next((each for each in candidates if each and isinstance(each, str)), None)


def marks_of(span: Mapping[str, Any]) -> list[str]:
    marks = span.get("marks")
    return [mark for mark in marks if isinstance(mark, str)] if isinstance(marks, list) else []


def _decorators(span: Mapping[str, Any]) -> list[str]:
    return [mark for mark in ("code", *DECORATORS) if mark in marks_of(span)]


def _decorated(spans: list[dict[str, Any]], marks: list[str]) -> str:
    """An inline object is shown as its JSON. Markdown wants spaces outside the marks that Portable Text has them in."""
    text = "".join(span["text"] if isinstance(span.get("text"), str) else quoted(span) for span in spans)
    if not (core := text.strip()):
        return text
    before, _, after = text.partition(core)
    if "code" in marks:
        fence = _backticks(core, 1)
        core = f"{fence} {core} {fence}" if "`" in core else f"`{core}`"
    else:
        core = _escaped(core)
    opening = "".join(DECORATORS.get(mark, "") for mark in marks)
    return before + opening + core + opening[::-1] + after


def _backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", code))])


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _address(text: str) -> str:
    return re.sub(r"[\s()<>\\]", lambda found: quote(found[0]), text)
