"""Removes authors' comments from Markdown. What looks like a comment inside code is an example, and stays."""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt

_BLOCKS = MarkdownIt("commonmark").disable("inline")

# Each kind of comment: how it opens, and how it closes.
_COMMENTS = {
    "html": (r"<!(?=--)", r"-->"),
    "mdx": (r"\{\s*/\*", r"\*/\s*\}"),
    "mdx_line": (r"\{\s*//", r"\n\s*\}"),
    "liquid": (r"\{%-?\s*comment\b", r"\{%-?\s*endcomment\s*-?%\}"),
    "liquid_line": (r"\{%-?\s*#", r"%\}"),
    "kramdown": (r"\{::comment(?:\s[^{}]*)?(?<!/)\}", r"\{:/(?:comment)?\}"),
    "hugo": (r"\{\{[<%]\s*comment\s*[>%]\}\}", r"\{\{[<%]\s*/\s*comment\s*[>%]\}\}"),
    # [//]: # (a comment), whose text is a link's title and so may span lines
    "empty_link": (r'^ {0,3}\[[^\]\n]*\]:[ \t]*(?:#|<>)(?!\S)(?:[ \t]*\n?[ \t]*(?:\([^()]*\)|"[^"]*"))?', r"$"),
}
_CODE = {
    "escape": r"\\[^\n]",
    "fence": r"^[ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?(?P<marks>`{3,}+(?=[^`\n]*$)|~{3,})",
    "span": r"`+",
    "highlight": r"(?:\{%-?|\{\{[<%])\s*highlight\b",
}
_OPENINGS = _CODE | {"obsidian": "%%"} | {kind: opening for kind, (opening, _) in _COMMENTS.items()}
_OPENING = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _OPENINGS.items()), re.MULTILINE)
_LIQUID_TAG = re.compile("(?P<opening>{})|{}".format(*_COMMENTS["liquid"]))


def without_comments(text: str, *, indented_code: bool = True) -> str:
    """MDX has no `indented_code`: there, authors indent the text inside components."""
    kept, position = [], 0
    for start, end in _comments(text, _indented_code(text) if indented_code else []):
        before = text[position:start]
        if text[end : end + 1] in ("", " ", "\n"):
            before = before.rstrip(" \t")
        start = position + len(before)
        if text[start - 1 : start] in ("", "\n") and text.startswith("\n", end):  # the comment had its lines to itself
            end += 2 if text.startswith("\n\n", end) and text[max(start - 2, 0) : start] in ("", "\n\n") else 1
        kept.append(before)
        position = end
    return "".join([*kept, text[position:]])


def _comments(text: str, indented_code: list[range]) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. One pass from the left decides, since code and comments can each hold the other."""
    absent: set[str] = set()

    def end_of(closing: str, position: int) -> int | None:
        found = None if closing in absent else re.compile(closing, re.MULTILINE).search(text, position)
        if not found:
            absent.add(closing)  # so that many unclosed openings do not each search the rest
        return found.end() if found else None

    position, obsidian_start = 0, None
    while opening := _OPENING.search(text, position):
        kind, (start, position) = str(opening.lastgroup), opening.span()
        while indented_code and indented_code[-1].stop <= start:
            indented_code.pop()
        if indented_code and start in indented_code[-1]:
            position = indented_code[-1].stop
        elif kind == "fence":
            marks = opening["marks"]
            position = end_of(rf"\n[ \t>]*{marks}{marks[0]}*[ \t]*$", position) or position
        elif kind == "span":
            position = rest.end() if (rest := _rest_of_span(len(opening[0])).match(text, position)) else position
        elif kind == "highlight":
            position = end_of(r"(?:\{%-?\s*end|\{\{[<%]\s*/\s*)highlight\b", position) or position
        elif kind == "obsidian":
            if obsidian_start is not None:
                yield obsidian_start, position
            obsidian_start = start if obsidian_start is None else None
        elif kind in _COMMENTS and obsidian_start is None:
            end = end_of(_COMMENTS[kind][1], position)
            end = _end_of_nested(text, start) if end and kind == "liquid" else end
            if end := end or _end_of_unclosed(text, start):
                yield start, end
                position = end
    if obsidian_start is not None and (end := _end_of_unclosed(text, obsidian_start)):
        yield obsidian_start, end


def _end_of_nested(text: str, start: int) -> int:
    """A Liquid comment may hold others. If their ends are too few, it takes the rest of the page."""
    depth = 0
    for tag in _LIQUID_TAG.finditer(text, start):
        depth += 1 if tag["opening"] else -1
        if not depth:
            return tag.end()
    return len(text)


def _end_of_unclosed(text: str, start: int) -> int | None:
    """A comment that starts a line and is never closed hides the rest of the page. Within a line, it is text."""
    indent = text[max(start - 4, 0) : start].rpartition("\n")[2]
    return None if indent.strip() else len(text)


@cache
def _rest_of_span(backticks: int) -> re.Pattern[str]:
    """A span goes on past a line's end only into plain text, since anything else may begin a new block."""
    ticks = f"`{{{backticks}}}(?!`)"
    return re.compile(rf"(?:[^`\n]|\n(?=[ \t]*[^\W\d])|(?!{ticks})`++)*+{ticks}")


def _indented_code(text: str) -> list[range]:
    """Last first."""
    starts = [0, *(newline.end() for newline in re.finditer("\n", text)), len(text)]
    blocks = (token.map for token in reversed(_BLOCKS.parse(text)) if token.type == "code_block" and token.map)
    return [range(starts[first], starts[last]) for first, last in blocks]
