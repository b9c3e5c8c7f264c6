"""Cuts a page into sections that are short enough to read whole."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from vitrine.search.knowledge.converters import Page
from vitrine_groq.text.words import words

MAX_ENTRY_CHARACTERS = 6000
MAX_TITLE_CHARACTERS = 120
MAX_SUMMARY_CHARACTERS = 160
MAX_SLUG_CHARACTERS = 60

_MARKDOWN = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Section:
    path: str
    title: str
    summary: str
    body: str
    trail: tuple[str, ...]  # the titles of the sections above it


@dataclass(frozen=True)
class _Heading:
    level: int
    title: str
    offset: int


def sections(page: Page, path: str, taken: Iterable[str] = ()) -> list[Section]:
    """The page at `path`, and below it the parts of a long one. `taken` are names below `path` that files have."""
    text = _storable(page.markdown).replace("\r", "\n").strip("\n")
    headings = list(_headings(text))
    title = page.title
    if headings and _is_title(headings, text):
        own_title = headings.pop(0).title
        title = title or own_title
    title = _line(title, MAX_TITLE_CHARACTERS) or path.rpartition("/")[2]
    first, *rest = _split(text, range(len(text)), headings, path, (title,), _Names(taken))
    summary = _line(page.summary, MAX_SUMMARY_CHARACTERS) or first.summary
    return [Section(path, title, summary, first.body, ()), *rest]


class _Names:
    """Hands out the names below one path, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._uses: Counter[str] = Counter()

    def claim(self, title: str) -> str:
        name = slug = "-".join(words(title)).replace("'", "")[:MAX_SLUG_CHARACTERS].strip("-") or "section"
        while name in self._taken:
            self._uses[slug] += 1
            name = f"{slug}-{self._uses[slug] + 1}"
        self._taken.add(name)
        return name


def _split(
    text: str, span: range, headings: list[_Heading], path: str, titles: tuple[str, ...], names: _Names
) -> Iterator[Section]:
    tops = _outermost(headings) if len(span) > MAX_ENTRY_CHARACTERS else []
    first, *more = _parts(text[span.start : headings[tops[0]].offset if tops else span.stop].rstrip())
    contents = ", ".join(headings[top].title for top in tops)
    summary = _line(_opening(first) or contents or titles[-1], MAX_SUMMARY_CHARACTERS)
    yield Section(path, titles[-1], summary, first, titles[:-1])
    for number, part in enumerate(more, 2):
        title = f"{titles[-1]} (part {number})"
        summary = _line(_opening(part) or title, MAX_SUMMARY_CHARACTERS)
        yield Section(f"{path}/{names.claim(f'part {number}')}", title, summary, part, titles[:-1])
    for top, following in pairwise([*tops, len(headings)]):
        heading = headings[top]
        inner = range(heading.offset, headings[following].offset if following < len(headings) else span.stop)
        below = f"{path}/{names.claim(heading.title)}"
        yield from _split(text, inner, headings[top + 1 : following], below, (*titles, heading.title), _Names())


def _outermost(headings: list[_Heading]) -> list[int]:
    """The places of the headings that stand under no other."""
    places: list[int] = []
    for place, heading in enumerate(headings):
        if not places or heading.level <= headings[places[-1]].level:
            places.append(place)
    return places


def _parts(text: str) -> Iterator[str]:
    """Text with no heading to cut at is cut between paragraphs, or else lines, or else words."""
    start = 0
    while len(text) - start > MAX_ENTRY_CHARACTERS:
        limit = start + MAX_ENTRY_CHARACTERS
        breaks = (text.rfind(gap, start + MAX_ENTRY_CHARACTERS // 2, limit) for gap in ("\n\n", "\n", " "))
        end = next((place for place in breaks if place >= 0), limit)
        yield text[start:end].strip("\n")
        start = end
    yield text[start:].strip("\n")


def _headings(text: str) -> Iterator[_Heading]:
    line_starts = [0, *(newline.end() for newline in re.finditer("\n", text))]
    for opening, inline in pairwise(_MARKDOWN.parse(text)):
        if opening.type == "heading_open" and opening.level == 0 and opening.map:
            title = _line(_plain(inline), MAX_TITLE_CHARACTERS) or "Untitled"
            yield _Heading(int(opening.tag[1]), title, line_starts[opening.map[0]])


def _is_title(headings: list[_Heading], text: str) -> bool:
    """Whether the first heading names the whole page: the others are all under it, and no prose precedes it."""
    first = headings[0]
    return len(_outermost(headings)) == 1 and (first.level == 1 or not text[: first.offset].strip())


def _opening(markdown: str) -> str:
    """The first paragraph that has words."""
    tokens = pairwise(_MARKDOWN.parse(markdown))
    paragraphs = (_plain(inline) for opening, inline in tokens if opening.type == "paragraph_open")
    return next(filter(words, paragraphs), "")


def _plain(inline: Token) -> str:
    return "".join(
        child.content if child.type in ("text", "code_inline") else " " if child.type.endswith("break") else ""
        for child in inline.children or ()
    )


def _line(text: str, limit: int) -> str:
    """One line of at most `limit` characters, ended at a sentence where one ends late enough."""
    line = " ".join(_storable(text).split())
    if len(line) <= limit:
        return line
    sentence_end = line.rfind(". ", limit // 4, limit)
    return line[: sentence_end + 1] if sentence_end > 0 else line[: limit - 1].rsplit(" ", 1)[0] + "…"


def _storable(text: str) -> str:
    """Databases store neither NUL nor half a surrogate pair, and PDFs hold both."""
    return text.encode(errors="replace").decode().replace("\0", "")
