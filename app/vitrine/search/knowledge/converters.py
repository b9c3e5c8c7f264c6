"""Turns each kind of file into Markdown, by way of the Portable Text that a CMS's content becomes too."""

import importlib.util
import re
from collections.abc import Callable
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from vitrine.richtext.comments import without_comments
from vitrine.richtext.html import from_html, remove
from vitrine.richtext.markdown_writer import to_markdown
from vitrine.richtext.site_markdown import from_site_markdown
from vitrine.richtext.templates import without_templates
from vitrine.search.knowledge.front_matter import Fields, decoded, page_address, split_front_matter

MAX_FILE_BYTES = 100 * 2**20

_TEXT = (".md", ".markdown", ".mdx", ".txt")
_HTML = (".html", ".htm")
_FRONT_MATTER_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:---|\+\+\+|\{)|\xff\xfe[-+]\0|\xfe\xff\0[-+]")


@dataclass(frozen=True)
class Page:
    """A file's text, with the title, summary and address that it declares, if any."""

    markdown: str
    title: str = ""
    summary: str = ""
    url: str | None = None


def front_matter(data: bytes, suffix: str) -> Fields:
    """The fields at the top of a file, without converting it."""
    return _split(data, suffix)[0] if _may_have_front_matter(data, suffix) else {}


def convert(data: bytes, suffix: str) -> Page:
    """Leaves out front matter and comments. Raises, most often ValueError, for a file that cannot be read."""
    if not _may_have_front_matter(data, suffix):
        return _CONVERTERS[suffix](data)
    fields, text = _split(data, suffix)
    if suffix in _HTML:
        page = _from_html(without_templates(without_comments(text, indented_code=False), indented_code=False))
    else:
        page = Page(text if suffix == ".txt" else to_markdown(from_site_markdown(text, is_mdx=suffix == ".mdx")))
    title, summary = (_string(fields.get(key)) for key in ("title", "description"))
    return Page(page.markdown, title or page.title, summary or page.summary, page_address(fields))


def _may_have_front_matter(data: bytes, suffix: str) -> bool:
    """An HTML file with front matter is a generator's source. Any other declares its own encoding."""
    return suffix in _TEXT or (suffix in _HTML and bool(_FRONT_MATTER_START.match(data)))


def _split(data: bytes, suffix: str) -> tuple[Fields, str]:
    try:
        text = decoded(data)
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 text (byte {error.start})") from None
    if "\0" in text:
        raise ValueError("it is binary, not text")
    return split_front_matter(text, bare_json=suffix != ".txt")


def _from_html(data: bytes | str) -> Page:
    tree = LexborHTMLParser(data, encoding=True)
    title, description = tree.css_first("title:not(svg *)"), tree.css_first('meta[name="description" i]')
    remove(tree, "nav, svg")
    html = (tree.css_first("main:not([hidden])") or tree).html or ""
    if isinstance(data, bytes) and "\ufffd" in html and "\ufffd".encode() not in data:
        raise ValueError("it is not UTF-8 text, and no <meta charset> at its start names its encoding")
    summary = description.attrs.get("content") if description else ""
    return Page(to_markdown(from_html(html)), title.text() if title else "", summary or "")


def _from_word(data: bytes) -> Page:
    _require("mammoth")
    from vitrine.search.knowledge.word.reader import read_word

    return Page(to_markdown(read_word(data, MAX_FILE_BYTES)))


def _from_pdf(data: bytes) -> Page:
    _require("pypdfium2")
    from vitrine.search.knowledge.pdf.reader import read_pdf

    blocks, title = read_pdf(data)
    return Page(to_markdown(blocks), title)


_CONVERTERS: dict[str, Callable[[bytes], Page]] = {
    **dict.fromkeys(_HTML, _from_html),
    ".docx": _from_word,
    ".pdf": _from_pdf,
}
SUFFIXES = (*_TEXT, *_CONVERTERS)


def _require(package: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise ValueError("PDF and Word files need `pip install 'vitrine-mcp[documents]'`")


def _string(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""
