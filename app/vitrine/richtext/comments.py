"""Removes authors' comments from Markdown. What looks like a comment inside code is an example, and stays."""

import re
from collections.abc import Iterator

from vitrine.richtext.markdown_scanner import MarkdownScanner
from vitrine.richtext.templates import HIGHLIGHT_END, HIGHLIGHT_START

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
_OPENINGS = {"highlight": HIGHLIGHT_START, "obsidian": "%%"} | {kind: start for kind, (start, _) in _COMMENTS.items()}
_LIQUID_TAG = re.compile("(?P<opening>{})|{}".format(*_COMMENTS["liquid"]))


def without_comments(text: str, *, indented_code: bool = True) -> str:
    kept, position = [], 0
    for start, end in _comments(MarkdownScanner(text, _OPENINGS, indented_code=indented_code)):
        before = text[position:start]
        if text[end : end + 1] in ("", " ", "\n"):
            before = before.rstrip(" \t")
        start = position + len(before)
        if text[start - 1 : start] in ("", "\n") and text.startswith("\n", end):  # the comment had its lines to itself
            end += 2 if text.startswith("\n\n", end) and text[max(start - 2, 0) : start] in ("", "\n\n") else 1
        kept.append(before)
        position = end
    return "".join([*kept, text[position:]])


def _comments(scanner: MarkdownScanner) -> Iterator[tuple[int, int]]:
    """Where each starts and ends."""
    text, obsidian_start = scanner.text, None
    while opening := scanner.next():
        kind, start = str(opening.lastgroup), opening.start()
        if kind == "highlight":
            scanner.skip_past(HIGHLIGHT_END)
        elif kind == "obsidian":
            if obsidian_start is not None:
                yield obsidian_start, opening.end()
            obsidian_start = start if obsidian_start is None else None
        elif obsidian_start is None:
            if closing := scanner.ahead(_COMMENTS[kind][1]):
                end: int | None = _end_of_nested(text, start) if kind == "liquid" else closing.end()
            else:
                end = _end_of_unclosed(text, start)
            if end:
                yield start, end
                scanner.position = end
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
