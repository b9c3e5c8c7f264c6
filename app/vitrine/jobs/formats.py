"""Rows as the bytes of a file, in each format."""

import asyncio
import re
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from importlib import import_module
from tempfile import TemporaryFile

from vitrine.jobs.job import Format
from vitrine.jobs.table import Table
from vitrine.tools.text import encode
from vitrine_groq import Json

MEDIA_TYPES: dict[Format, str] = {
    "ndjson": "application/x-ndjson",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

Writer = Callable[[AsyncIterator[Json], Callable[[int], None]], AsyncGenerator[bytes, None]]
"""Takes the rows, and a function that raises if the file may not grow to a size."""

# Spreadsheets may trim white space before they look for a formula, and some read the full-width signs as these.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00\ufeff]*[=+\-@＝＋－＠]")


async def writer_of(form: Format) -> Writer:
    if form != "xlsx":
        return csv_lines if form == "csv" else ndjson_lines
    writer: Writer = (await asyncio.to_thread(import_module, "vitrine.jobs.xlsx")).xlsx_chunks  # slow to import
    return writer


async def ndjson_lines(rows: AsyncIterator[Json], _: Callable[[int], None]) -> AsyncGenerator[bytes, None]:
    async for row in rows:
        yield encode(row) + b"\n"


async def csv_lines(rows: AsyncIterator[Json], check_size: Callable[[int], None]) -> AsyncGenerator[bytes, None]:
    """RFC 4180."""
    with TemporaryFile() as spool:
        table = Table(spool)
        await table.fill(rows, _line, check_size)
        if not table.size:
            return
        names = table.names
        yield BOM_UTF8 + _line(names) + b"\r\n"  # without the mark, Excel assumes a legacy code page
        for line, cells in table.lines():
            yield line + b"," * (len(names) - cells) + b"\r\n"


def _line(values: Iterable[Json]) -> bytes:
    return b",".join(map(_cell, values)) or b'""'  # readers skip a blank line


def _cell(value: Json) -> bytes:
    if value is None:
        return b""
    if isinstance(value, str):
        text = (f"'{value}" if _FORMULA.match(value) else value).encode(errors="replace")
    elif isinstance(value, dict | list):
        text = encode(value)
    else:
        return encode(value)
    return b'"' + text.replace(b'"', b'""') + b'"'
