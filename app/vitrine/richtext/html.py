"""Converts HTML to Portable Text: what a reader sees in a browser, and nothing else."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from vitrine.richtext.builder import Node, PortableTextBuilder, Scope, safe_address
from vitrine.richtext.mathml import formula_text

AssetId = Callable[[str], str | None]

_INVISIBLE = (
    "script, style, template, noscript, noembed, noframes, title, desc, metadata, defs, select, datalist, textarea, "
    'rp, dialog:not([open]), [hidden]:not([hidden="until-found" i]), .katex-html'
)
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_BLOCK_STYLE = re.compile(r"(?:^|;)\s*display\s*:\s*(?:block|flex|grid|list-item)", re.IGNORECASE)
_STYLE_MARKS = {
    "strike-through": re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through", re.IGNORECASE),
    "sup": re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE),
    "sub": re.compile(r"vertical-align\s*:\s*sub", re.IGNORECASE),
}
_MARKS = {
    **dict.fromkeys(("b", "strong"), "strong"),
    **dict.fromkeys(("i", "em"), "em"),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), "code"),
    **dict.fromkeys(("s", "strike", "del"), "strike-through"),
    **dict.fromkeys(("u", "ins"), "underline"),
    "mark": "highlight",
    "sub": "sub",
}
_STYLES = {
    **dict.fromkeys(("p", "div", "section", "article", "main", "aside", "header", "footer", "nav", "figure"), "normal"),
    **dict.fromkeys(("address", "center", "details", "summary", "dialog", "dl", "dt", "dd", "hgroup"), "normal"),
    **dict.fromkeys(("form", "fieldset", "legend", "search", "text"), "normal"),  # `text` is a label in an SVG
    **{heading: heading for heading in ("h1", "h2", "h3", "h4", "h5", "h6")},
    **dict.fromkeys(("caption", "figcaption"), "caption"),
    "blockquote": "blockquote",
}
_WHITE_SPACE = re.compile(r"[ \t\n\r\f]+")
_INTEGER = re.compile(r"\s*([-+]?[0-9]{1,9})")
_LANGUAGE = re.compile(r"\blang(?:uage)?-(\S+)")
_MAX_COLSPAN, _MAX_ROWSPAN = 1000, 65534  # as in the HTML standard


def from_html(
    html: str,
    *,
    base_url: str = "",
    asset_id: AssetId | None = None,
    prepare: Callable[[LexborHTMLParser], None] | None = None,
) -> list[Node]:
    """`base_url` makes addresses absolute. `asset_id` gives the id of the asset at an image's address, if there is one.

    `prepare` may change the tree first, where a site's markup means something only with its own style sheets.
    """
    tree = LexborHTMLParser(html)
    if prepare:
        prepare(tree)
    remove(tree, _INVISIBLE)
    for element in tree.css("[style]"):
        if _HIDING_STYLE.search(_attribute(element, "style")):
            element.remove(recursive=False)
    return _Converter(base_url, asset_id).convert(tree.body) if tree.body else []


def plain_text(html: str) -> str:
    """The text of a short piece of HTML, such as a title, on one line."""
    if "<" not in html and "&" not in html:
        return _collapsed(html).strip()
    lines = ("".join(span.get("text", "") for span in block.get("children", ())) for block in from_html(html))
    return _collapsed(" ".join(lines)).strip()


def remove(tree: LexborHTMLParser, selector: str) -> None:
    for element in tree.css(selector):
        element.remove(recursive=False)


class _Converter:
    """An element's method returns the scope to hold open around its children, or None if it has dealt with them."""

    def __init__(self, base_url: str, asset_id: AssetId | None) -> None:
        self._builder = PortableTextBuilder()
        self._base_url = base_url
        self._asset_id = asset_id
        self._keeps_white_space = False

    def convert(self, root: LexborNode) -> list[Node]:
        """Keeps a stack of its own, as HTML may nest deeper than Python recurses."""
        open_elements: list[tuple[LexborNode, list[AbstractContextManager[object]]]] = []
        node = root.first_child
        while node is not None or open_elements:
            if node is None:
                element, scopes = open_elements.pop()
                for scope in reversed(scopes):
                    scope.__exit__(None, None, None)
                node = element.next
            elif node.is_element_node:
                scopes = []
                open_elements.append((node, scopes))
                node = node.first_child if self._enter(node, scopes) else None
            else:
                if node.is_text_node:
                    self._text(node.text_content or "")
                node = node.next
        return self._builder.build()

    def _enter(self, element: LexborNode, scopes: list[AbstractContextManager[object]]) -> bool:
        """Opens the element's scopes, and says whether its children are still to be read."""
        tag = element.tag or ""
        marks = [_MARKS[tag]] if tag in _MARKS else []
        if style := element.attrs.get("style"):
            marks += [mark for mark, pattern in _STYLE_MARKS.items() if mark != tag and pattern.search(style)]
        if marks:
            scopes.append(self._builder.mark(*marks))
            scopes[-1].__enter__()
        if tag in _STYLES:
            scope: Scope | None = self._builder.block(_STYLES[tag])
        elif tag in _ELEMENTS:
            scope = _ELEMENTS[tag](self, element)
        elif style and _BLOCK_STYLE.search(style):
            scope = self._builder.block()
        else:
            return True
        if scope is not None:
            scope.__enter__()
            scopes.append(scope)
        return scope is not None

    def _text(self, text: str) -> None:
        if not self._keeps_white_space:
            text = _collapsed(text)
            if text.startswith(" ") and self._builder.ends_in_space():
                text = text[1:]
        self._builder.text(text)

    def _address(self, text: str) -> str | None:
        return safe_address(text, self._base_url)

    def line_break(self, _: LexborNode) -> None:
        self._builder.line_break()

    def rule(self, _: LexborNode) -> None:
        self._builder.rule()

    def link(self, element: LexborNode) -> Scope | None:
        href = _attribute(element, "href")
        if "#" in href and element.text(strip=True).rstrip("\ufe0e\ufe0f") == "↩":  # leads back from a footnote
            return None
        return self._builder.link(self._address(href))

    def superscript(self, element: LexborNode) -> Scope:
        """A raised link to a place in the page is a note mark, and is written [1]."""
        parent = element.parent
        in_link = parent and parent.tag == "a" and "#" in _attribute(parent, "href") and _is_only_child(element)
        if not (in_link or element.css_first('a[href*="#"]')):
            return self._builder.mark("sup")
        return self._between("", "") if element.text(strip=True).startswith("[") else self._between("[", "]")

    def quotation(self, _: LexborNode) -> Scope:
        return self._between("“", "”")

    def ruby_text(self, _: LexborNode) -> Scope:
        return self._between("(", ")")

    @contextmanager
    def _between(self, opening: str, closing: str) -> Iterator[None]:
        self._builder.text(opening)
        yield
        self._builder.text(closing)

    def formula(self, element: LexborNode) -> None:
        self._text(formula_text(element))

    def checkbox(self, element: LexborNode) -> None:
        if _attribute(element, "type").lower() == "checkbox":
            self._builder.text("☑ " if "checked" in element.attrs else "☐ ")

    def image(self, element: LexborNode) -> None:
        alt = _collapsed(_attribute(element, "alt")).strip()
        url = self._address(_attribute(element, "data-src") or _attribute(element, "src"))  # data-src: loaded lazily
        if "emoji" in _attribute(element, "class").split():
            self._builder.text(alt)
        elif url or alt:
            self._builder.image(asset=self._asset_id(url) if url and self._asset_id else None, url=url, alt=alt)

    def player(self, element: LexborNode) -> None:
        """A video, a sound or a frame becomes a link to it. Its children are for browsers that cannot play it."""
        source = element.css_first("source[src]")
        address = _attribute(element, "src") or _attribute(element, "data") or (source and _attribute(source, "src"))
        if url := self._address(address or ""):
            with self._builder.block(), self._builder.link(url):
                self._text(_attribute(element, "title") or url)

    def preformatted(self, element: LexborNode) -> Scope | None:
        code = element.css_first("code")
        if code is None and element.css_first("a, sup, sub, s, del, img"):  # such as verse; code has no marks
            return self._with_white_space()
        for line_break in element.css("br"):
            line_break.replace_with("\n")
        for line in element.css("div + div"):  # as some highlighters write lines
            if line.prev and not line.prev.text().endswith("\n"):
                line.insert_before("\n")
        language = _LANGUAGE.search(f"{_attribute(code or element, 'class')} {_attribute(element, 'class')}")
        self._builder.code(element.text(), language[1] if language else None)
        return None

    @contextmanager
    def _with_white_space(self) -> Iterator[None]:
        outer, self._keeps_white_space = self._keeps_white_space, True
        with self._builder.block():
            yield
        self._keeps_white_space = outer

    def bullets(self, _: LexborNode) -> Scope:
        return self._builder.listing(numbered=False)

    def numbers(self, element: LexborNode) -> Scope:
        step = -1 if "reversed" in element.attrs else 1
        first = sum(child.tag == "li" for child in element.iter()) if step < 0 else 1
        start = _integer(element, "start")
        return self._builder.listing(
            numbered=True, start=first if start is None else start, step=step, numerals=_numerals(element)
        )

    def item(self, element: LexborNode) -> Scope:
        return self._builder.item(_integer(element, "value"))

    def table(self, _: LexborNode) -> Scope:
        return self._builder.table()

    def row(self, _: LexborNode) -> Scope:
        return self._builder.row()

    def cell(self, element: LexborNode) -> Scope:
        row, rows = element.parent, _integer(element, "rowspan")
        assert row is not None and row.parent is not None
        if rows is not None:  # It ends with its group of rows, and 0 means that it goes that far.
            rows = 1 + sum(1 for _ in islice(_rows_after(row), min(max(rows or _MAX_ROWSPAN, 1), _MAX_ROWSPAN) - 1))
        return self._builder.cell(
            header=element.tag == "th" or row.parent.tag == "thead",
            columns=min(_integer(element, "colspan") or 1, _MAX_COLSPAN),
            rows=rows or 1,
        )


_ELEMENTS: dict[str, Callable[[_Converter, LexborNode], Scope | None]] = {
    "a": _Converter.link,
    "br": _Converter.line_break,
    "hr": _Converter.rule,
    "img": _Converter.image,
    "input": _Converter.checkbox,
    "li": _Converter.item,
    "math": _Converter.formula,
    "ol": _Converter.numbers,
    "pre": _Converter.preformatted,
    "q": _Converter.quotation,
    "rt": _Converter.ruby_text,
    "sup": _Converter.superscript,
    "table": _Converter.table,
    "tr": _Converter.row,
    **dict.fromkeys(("td", "th"), _Converter.cell),
    **dict.fromkeys(("ul", "menu"), _Converter.bullets),
    **dict.fromkeys(("audio", "video", "iframe", "embed", "object"), _Converter.player),
}

_LIST_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_LIST_STYLES |= {"lower-roman": "i", "upper-roman": "I"}


def _numerals(element: LexborNode) -> str:
    style = _attribute(element, "style")
    return next((kind for name, kind in _LIST_STYLES.items() if name in style), _attribute(element, "type"))


def _attribute(element: LexborNode, name: str) -> str:
    return element.attrs.get(name) or ""


def _integer(element: LexborNode, name: str) -> int | None:
    found = _INTEGER.match(_attribute(element, name))
    return int(found[1]) if found else None


def _is_only_child(element: LexborNode) -> bool:
    return all(other is None or other.is_empty_text_node for other in (element.prev, element.next))


def _rows_after(row: LexborNode) -> Iterator[LexborNode]:
    node = row.next
    while node is not None:
        if node.tag == "tr":
            yield node
        node = node.next


def _collapsed(text: str) -> str:
    """Most text needs no change, and looking for that is ten times faster than the substitution."""
    return _WHITE_SPACE.sub(" ", text) if "\n" in text or "  " in text or "\t" in text or "\r" in text else text
