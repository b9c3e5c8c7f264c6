"""Each kind of file, turned into Markdown."""

import importlib.util
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from vitrine.richtext.comments import without_comments
from vitrine.search.knowledge.front_matter import Fields, split_front_matter

MAX_FILE_BYTES = 100 * 2**20

_TEXT = (".md", ".markdown", ".mdx", ".txt")
_HTML = (".html", ".htm")
_FRONT_MATTER_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:---|\+\+\+|\{)|\xff\xfe[-+]\0|\xfe\xff\0[-+]")


@dataclass(frozen=True)
class Page:
    """A file's text, with the title and summary that it declares, if any."""

    markdown: str
    title: str = ""
    summary: str = ""


def front_matter(data: bytes, suffix: str) -> Fields:
    """The fields at the top of a file, without converting it."""
    return _split(data, suffix)[0] if _may_have_front_matter(data, suffix) else {}


def convert(data: bytes, suffix: str) -> Page:
    """Leaves out front matter and comments. Raises, most often ValueError, for a file that cannot be read."""
    if not _may_have_front_matter(data, suffix):
        return _CONVERTERS[suffix](data)
    fields, text = _split(data, suffix)
    if suffix != ".txt":
        text = without_comments(text, indented_code=suffix in (".md", ".markdown"))
    page = from_html(text) if suffix in _HTML else Page(text)
    title, summary = (_string(fields.get(key)) for key in ("title", "description"))
    return Page(page.markdown, title or page.title, summary or page.summary)


def _may_have_front_matter(data: bytes, suffix: str) -> bool:
    """An HTML file with front matter is a generator's source. Any other declares its own encoding."""
    return suffix in _TEXT or (suffix in _HTML and bool(_FRONT_MATTER_START.match(data)))


def _split(data: bytes, suffix: str) -> tuple[Fields, str]:
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 text (byte {error.start})") from None
    if "\0" in text:
        raise ValueError("it is binary, not text")
    return split_front_matter(_with_line_feeds(text), bare_json=suffix != ".txt")


def from_html(data: bytes | str) -> Page:
    soup = BeautifulSoup(data, "html.parser")
    title = soup.title.get_text() if soup.title else ""
    description = soup.select_one('meta[name="description" i]')
    summary = _string(description.get("content")) if description else ""
    for element in soup.select("title, script, style, template, noscript, nav, svg, [hidden]"):
        element.extract()
    for image in soup.select('img[src^="data:"]'):
        image.replace_with(_string(image.get("alt")))
    converter = MarkdownConverter(heading_style="atx", escape_underscores=False)
    return Page(converter.convert(_with_line_feeds(str(soup.main or soup))).strip(), title, summary)


def from_word(data: bytes) -> Page:
    _require("mammoth")
    import mammoth

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_FILE_BYTES // 2**20} MB")
    converted = mammoth.convert_to_html(io.BytesIO(data), style_map="p[style-name='Title'] => h1:fresh")
    return from_html(converted.value)


def from_pdf(data: bytes) -> Page:
    _require("pypdf")
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(data))
    pages = [re.sub(r"(?m)^ *#", r"\\#", page.extract_text()) for page in reader.pages]
    if not any(page.strip() for page in pages):
        raise ValueError("it has no text; a scanned PDF needs OCR first")
    # A PDF has no headings, but its bookmarks name them.
    headings: defaultdict[int | None, dict[str, int]] = defaultdict(dict)
    for level, bookmark in _bookmarks(reader.outline, 1):
        headings[reader.get_destination_page_number(bookmark)][" ".join(str(bookmark.title).split())] = min(level, 6)
    markdown = "\n\n".join(_with_headings(page, headings[number]) for number, page in enumerate(pages))
    return Page(markdown, _string(reader.metadata and reader.metadata.title))


_CONVERTERS: dict[str, Callable[[bytes], Page]] = {
    **dict.fromkeys(_HTML, from_html),
    ".docx": from_word,
    ".pdf": from_pdf,
}
SUFFIXES = (*_TEXT, *_CONVERTERS)


def _bookmarks(outline: list[Any], level: int) -> Iterator[tuple[int, Any]]:
    for item in outline:
        if isinstance(item, list):
            yield from _bookmarks(item, level + 1)
        else:
            yield level, item


def _with_headings(page: str, levels: dict[str, int]) -> str:
    """Marks the line that repeats each bookmark. A bookmark that no line repeats goes at the top."""
    unplaced = dict(levels)
    lines = [
        f"\n{'#' * unplaced.pop(line.strip())} {line.strip()}\n" if line.strip() in unplaced else line
        for line in page.split("\n")
    ]
    return "\n".join([*(f"{'#' * level} {title}\n" for title, level in unplaced.items()), *lines])


def _with_line_feeds(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _require(package: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise ValueError("PDF and Word files need `pip install 'vitrine-mcp[documents]'`")


def _string(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""
