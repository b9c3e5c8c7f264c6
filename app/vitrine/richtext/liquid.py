"""Removes the text that Liquid never shows: a branch such as `{% if false %}`, and a variable that is never used."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from vitrine.richtext.markdown_scanner import MarkdownScanner

_TAG = re.compile(r"\{%-?\s*+(?P<name>/?\w++)(?P<arguments>[^{}]*?)-?%\}")
_TAG_OR_OUTPUT = re.compile(r"\{%[^{}]*%\}|\{\{[^{}]*\}\}")
_WORD = re.compile(r"\w[\w-]*")
_OPENINGS = ("if", "unless", "case", "for", "capture", "raw")
_BRANCHES = ("else", "elsif", "elif", "when")

_Spans = Iterator[tuple[int, int]]


@dataclass
class _Block:
    """One with no closing tag takes the rest of the page."""

    tags: list[re.Match[str]] = field(default_factory=list)  # the opening tag, and one for each further branch
    closing: tuple[int, int] = (0, 0)


def without_unshown_text(text: str, *, indented_code: bool) -> str:
    if "{%" not in text:
        return text
    text = _without(text, _dead_branches, indented_code)
    last_use = {word: tag.start() for tag in _TAG_OR_OUTPUT.finditer(text) for word in _WORD.findall(tag[0])}

    def unused_variable(block: _Block) -> _Spans:
        tag, end = block.tags[0], block.closing[1]
        variable = _WORD.search(tag["arguments"]) if tag["name"] in ("capture", "assign") else None
        if variable and last_use.get(variable[0], 0) < end:
            yield tag.start(), end

    return _without(text, unused_variable, indented_code)


def _without(text: str, unshown: Callable[[_Block], _Spans], indented_code: bool) -> str:
    """A block that opens inside code is an example, and stays."""
    blocks, scanner = _blocks(text), MarkdownScanner(text, {"tag": r"\{%"}, indented_code=indented_code)
    spans: list[tuple[int, int]] = []
    skips: dict[int, int] = {}
    while found := scanner.next():
        if block := blocks.get(found.start()):
            spans += (new := list(unshown(block)))
            skips |= new
        # Code marks in text that is removed must not hide the tags after it.
        scanner.position = skips.get(found.start(), scanner.position)
    kept, position = [], 0
    for start, end in sorted(spans):
        kept.append(text[position:start])
        position = max(position, end)
    return "".join([*kept, text[position:]])


def _blocks(text: str) -> dict[int, _Block]:
    """By where they start. Liquid pairs its tags with no regard for Markdown."""
    blocks: dict[int, _Block] = {}
    stack: list[_Block] = []
    for tag in _TAG.finditer(text):
        name, innermost = tag["name"], stack[-1].tags[0]["name"] if stack else None
        if innermost and name in (f"end{innermost}", f"/{innermost}"):  # the second is Markdoc's
            stack.pop().closing = tag.span()
        elif innermost == "raw":
            continue
        elif name in _OPENINGS:
            stack.append(blocks.setdefault(tag.start(), _Block([tag], (len(text), len(text)))))
        elif name in _BRANCHES and stack:
            stack[-1].tags.append(tag)
        elif name == "assign":
            blocks[tag.start()] = _Block([tag], tag.span())
    return blocks


def _dead_branches(block: _Block) -> _Spans:
    """The tags go too, unless a condition is left that only the site can decide."""
    if block.tags[0]["name"] not in ("if", "unless"):
        return
    outcomes: list[bool | None] = []
    is_settled = False
    for tag in block.tags:
        outcomes.append(False if is_settled else _outcome(tag))
        is_settled |= bool(outcomes[-1])
    keeps_tags = None in outcomes
    ends = [*(tag.start() for tag in block.tags[1:]), block.closing[0]]
    for tag, end, outcome in zip(block.tags, ends, outcomes, strict=True):
        yield tag.end() if keeps_tags else tag.start(), end if outcome is False else tag.end()
    if not keeps_tags:
        yield block.closing


def _outcome(tag: re.Match[str]) -> bool | None:
    """Whether the branch is taken, once it is reached. None if that depends on the site."""
    words = tag["arguments"].strip("/").split()
    if not words:  # `else`
        return True
    terms = " ".join(words).split(" and ")
    if "or" not in words and {"false", "nil", "null"} & {*terms}:
        return tag["name"] == "unless"
    return tag["name"] != "unless" if words == ["true"] else None
