"""Converts a PDF to Portable Text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack

import pypdfium2

from vitrine.richtext.builder import Node, PortableTextBuilder
from vitrine.search.knowledge.pdf.lines import BREAKS_AT_HYPHEN, Hyphenation, Line, Run, lines_of
from vitrine.search.knowledge.pdf.page import read_page
from vitrine.search.knowledge.pdf.tables import Table, lines_and_tables

_LIST_NUMBER = re.compile(r"([1-9]\d{0,2})\. ")
_PARAGRAPH_GAP = 1.6  # font sizes, from one baseline to the next


def read_pdf(data: bytes) -> tuple[list[Node], str]:
    """Its text and its title. A PDF has no headings, but its bookmarks name them."""
    with pypdfium2.PdfDocument(data) as document:
        pages = []
        for page in document:
            pages.append(list(lines_and_tables(*read_page(page))))
            page.close()
        if not any(pages):
            raise ValueError("it has no text; a scanned PDF needs OCR first")
        headings: defaultdict[int | None, dict[str, int]] = defaultdict(dict)
        for bookmark in document.get_toc():
            if target := bookmark.get_dest():
                headings[target.get_index()][" ".join(bookmark.get_title().split())] = min(bookmark.level + 1, 6)
        title = document.get_metadata_value("Title")
    writer = _Writer(Hyphenation(part for parts in pages for part in parts if isinstance(part, Line)))
    for number, parts in enumerate(pages):
        writer.page(parts, headings[number])
    return writer.builder.build(), title


class _Writer:
    def __init__(self, hyphenation: Hyphenation) -> None:
        self.builder = PortableTextBuilder()
        self._hyphenation = hyphenation

    def page(self, parts: list[Line | Table], levels: dict[str, int]) -> None:
        """The line that repeats a bookmark is a heading. A bookmark that no line repeats goes at the top."""
        texts = {part.text for part in parts if isinstance(part, Line)}
        for title in [title for title in levels if title not in texts]:
            self._heading([(title, ())], levels.pop(title))
        for group in _paragraphs(parts, set(levels)):
            if isinstance(group, Table):
                self._table(group)
            elif group[0].text in levels:
                self._heading(group[0].runs(), levels.pop(group[0].text))
            else:
                self._paragraph(self._hyphenation.joined(group))

    def _heading(self, runs: list[Run], level: int) -> None:
        with self.builder.block(f"h{level}"):
            self._text(runs)

    def _paragraph(self, runs: list[Run]) -> None:
        with ExitStack() as scopes:
            text, marks = runs[0]
            if not marks and (number := _LIST_NUMBER.match(text)):
                scopes.enter_context(self.builder.listing(numbered=True, start=int(number[1])))
                scopes.enter_context(self.builder.item())
                runs[0] = text[number.end() :], marks
            self._text(runs)
            self.builder.end_block()

    def _table(self, table: Table) -> None:
        """Nothing marks a header row, so the first row is taken for one."""
        with self.builder.table():
            for number, cells in enumerate(table.rows):
                with self.builder.row():
                    for cell in cells:
                        with self.builder.cell(header=not number, columns=cell.columns, rows=cell.rows):
                            self._text(self._hyphenation.joined(lines_of(cell.letters)))

    def _text(self, runs: list[Run]) -> None:
        for text, marks in runs:
            self.builder.text(text, *marks)


def _paragraphs(parts: list[Line | Table], headings: set[str]) -> Iterator[list[Line] | Table]:
    lines: list[Line] = []
    for part in parts:
        if lines and (isinstance(part, Table) or _starts_paragraph(part, lines[-1], headings)):
            yield lines
            lines = []
        if isinstance(part, Table):
            yield part
        else:
            lines.append(part)
    if lines:
        yield lines


def _starts_paragraph(line: Line, before: Line, headings: set[str]) -> bool:
    if line.text in headings or before.text in headings or _LIST_NUMBER.match(line.text):
        return True
    is_word_broken = BREAKS_AT_HYPHEN.search(before.text) and line.text[0].islower()  # perhaps in the next column
    return not is_word_broken and not 0 < before.baseline - line.baseline <= _PARAGRAPH_GAP * min(
        line.size, before.size
    )
