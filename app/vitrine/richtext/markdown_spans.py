"""Writes the spans of one Portable Text block as Markdown."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from urllib.parse import quote

import orjson

from vitrine.richtext.scripts import with_script_signs

Span = dict[str, Any]

_DELIMITERS = {"strong": "**", "em": "*", "strike-through": "~~"}
_TAGS = {"strong": "strong", "em": "em", "strike-through": "del", "underline": "u", "highlight": "mark"}
_ENTITY = r"&(?=#?\w+;)"
_MARKUP = re.compile(rf"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|{_ENTITY}")
_LINE_START = re.compile(r"^(\d*)((?<!\d)[#>+=|-]|(?<!\d):(?=-)|(?<=\d)[.)](?=\s|$))", re.MULTILINE)
_LINE = re.compile(r"\S(?:[^\n]*\S)?")


@dataclass
class _Emphasis:
    """One stretch of text with a mark. It is written as an HTML tag where a parser would misread delimiters."""

    mark: str
    as_tag: bool


@dataclass
class _Edge:
    emphasis: _Emphasis
    opens: bool

    def __str__(self) -> str:
        mark = self.emphasis.mark
        return f"<{'' if self.opens else '/'}{_TAGS[mark]}>" if self.emphasis.as_tag else _DELIMITERS[mark]


def spans_markdown(spans: list[Span], definitions: Any, *, in_cell: bool = False) -> str:
    """White space at the end of a line is dropped. Marks do not cover the white space at their edges."""
    links = {
        each["_key"]: address
        for each in (definitions if isinstance(definitions, list) else ())
        if isinstance(each, dict) and isinstance(each.get("_key"), str) and (address := _link(each))
    }
    tokens: list[str | _Edge] = []
    spans = with_script_signs([span for span in spans if span.get("text") != ""])
    for link, linked in groupby(spans, lambda span: next((mark for mark in marks_of(span) if mark in links), None)):
        inner = list(_tokens(list(linked)))
        if link and any(str(token).strip() for token in inner):
            if tokens and isinstance(tokens[-1], str) and tokens[-1].endswith("!"):  # It would make the link an image.
                tokens[-1] = tokens[-1][:-1] + "\\!"
            inner = ["[", *inner, f"]({_address(links[link])})"]
        tokens += inner
    tokens = _with_visible_white_space(tokens, "<br>" if in_cell else "\n")
    _replace_ambiguous_delimiters(tokens)
    text = "".join(map(str, tokens))
    return text.replace("|", "\\|") if in_cell else _LINE_START.sub(r"\1\\\2", text)


def image_markdown(image: Mapping[str, Any]) -> str | None:
    """Its address is its URL, or else the id of its asset."""
    asset = image.get("asset")
    address = image.get("url") or (asset.get("_ref") if isinstance(asset, dict) else None)
    if not isinstance(address, str):
        return None
    text = f"![{_escaped(' '.join(str(image.get('alt') or '').split()))}]({_address(address)})"
    return f"[{text}]({_address(image['href'])})" if isinstance(image.get("href"), str) else text


def marks_of(span: Mapping[str, Any]) -> list[str]:
    marks = span.get("marks")
    return [mark for mark in marks if isinstance(mark, str)] if isinstance(marks, list) else []


def backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", code))])


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _link(definition: Mapping[str, Any]) -> str | None:
    """An annotation's address, or the id of the document that it refers to."""
    inner = [value.get("_ref") for value in definition.values() if isinstance(value, dict)]
    candidates = [definition.get("href"), definition.get("url"), definition.get("_ref"), *inner]
    return next((each for each in candidates if each and isinstance(each, str)), None)


def _address(text: str) -> str:
    return re.sub(_ENTITY, r"\\&", re.sub(r"[\s()<>\\`]", lambda found: quote(found[0]), text))


def _tokens(spans: list[Span]) -> Iterator[str | _Edge]:
    """Text, white space, and properly nested edges of marks."""
    open_marks: list[_Emphasis] = []
    space = ""
    for text, marks in _pieces(spans):
        if text.isspace():
            space += text
            continue
        while any(emphasis.mark not in marks for emphasis in open_marks):
            yield _Edge(open_marks.pop(), opens=False)
        if space:
            yield space
            space = ""
        for mark in marks:
            if all(emphasis.mark != mark for emphasis in open_marks):
                open_marks.append(_Emphasis(mark, as_tag=mark not in _DELIMITERS))
                yield _Edge(open_marks[-1], opens=True)
        yield text
    yield from (_Edge(emphasis, opens=False) for emphasis in reversed(open_marks))
    if space:
        yield space


def _pieces(spans: list[Span]) -> Iterator[tuple[str, list[str]]]:
    """Each piece is white space, or Markdown for part of one line. An inline object is shown as its JSON."""

    def form(span: Span) -> tuple[str | None, bool, list[str]]:
        marks = marks_of(span)
        image = image_markdown(span) if span.get("_type") == "image" else None
        return image, "code" in marks, [mark for mark in _TAGS if mark in marks]

    for (image, is_code, marks), alike in groupby(spans, form):
        if image:
            yield from ((image, marks) for _ in alike)
            continue
        text = "".join(
            span["text"] if isinstance(span.get("text"), str) else orjson.dumps(span).decode() for span in alike
        )
        text, end = re.sub(r"\r\n?", "\n", text), 0
        for line in _LINE.finditer(text):
            if line.start() > end:
                yield text[end : line.start()], marks
            yield _code(line[0]) if is_code else _escaped(line[0]), marks
            end = line.end()
        if end < len(text):
            yield text[end:], marks


def _code(code: str) -> str:
    if "]:" in code:  # In a link that starts a line, it would make the line a link definition.
        return f"<code>{_escaped(code)}</code>"
    fence = backticks(code, 1)
    return f"{fence} {code} {fence}" if "`" in code else f"`{code}`"


def _with_visible_white_space(tokens: list[str | _Edge], line_break: str) -> list[str | _Edge]:
    """An empty line would end the block, and a line's leading spaces would be lost or would make it code."""
    result: list[str | _Edge] = []
    for is_space, run in groupby(tokens, lambda token: isinstance(token, str) and token.isspace()):
        if not is_space:
            result += run
            continue
        *lines, last = "".join(map(str, run)).split("\n")
        breaks = "<br>" * (len(lines) - 1) + line_break if lines and result else ""
        if last and (lines or not result):
            last = f"&#{ord(last[0])};{last[1:]}"
        if breaks or last:
            result.append(breaks + last)
    if tokens and result and str(tokens[-1]).isspace():
        result[-1:] = ["\n"] if "\n" in str(result[-1]) else []
    return result


def _replace_ambiguous_delimiters(tokens: list[str | _Edge]) -> None:
    """A tag changes how the delimiters next to it are read, so this repeats. After three rounds, all become tags."""
    for _ in range(3):
        ambiguous = list(_ambiguous(tokens))
        if not ambiguous:
            return
        for emphasis in ambiguous:
            emphasis.as_tag = True
    for token in tokens:
        if isinstance(token, _Edge):
            token.emphasis.as_tag = True


def _ambiguous(tokens: list[str | _Edge]) -> Iterator[_Emphasis]:
    """Applies CommonMark's rules on which runs of delimiters can open and close emphasis."""
    runs = [
        (sign, list(run))
        for sign, run in groupby(tokens, lambda t: str(t)[0] if isinstance(t, _Edge) and not t.emphasis.as_tag else "")
    ]
    open_count = {"*": 0, "~": 0}
    for index, (sign, run) in enumerate(runs):
        if not sign:
            continue
        edges = [edge for edge in run if isinstance(edge, _Edge)]
        before = str(runs[index - 1][1][-1])[-1] if index else " "
        after = str(runs[index + 1][1][0])[0] if index + 1 < len(runs) else " "
        can_open, can_close = _is_flanking(after, before), _is_flanking(before, after)
        opens_safely = can_open and not (can_close and open_count[sign]) and all(edge.opens for edge in edges)
        for edge in edges:
            open_count[sign] += 1 if edge.opens else -1
            if not (opens_safely if edge.opens else can_close):
                yield edge.emphasis


def _is_flanking(inside: str, outside: str) -> bool:
    return not _is_space(inside) and (not _is_punctuation(inside) or _is_space(outside) or _is_punctuation(outside))


def _is_space(character: str) -> bool:
    return character in "\t\n\f\r" or unicodedata.category(character) == "Zs"


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"
