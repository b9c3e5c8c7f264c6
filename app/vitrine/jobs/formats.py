"""Rows as the lines of a file."""

import re
import struct
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from tempfile import TemporaryFile

from vitrine.jobs.job import Format
from vitrine.runtime.errors import UserError
from vitrine.tools.text import encode
from vitrine_groq import Json

MEDIA_TYPES: dict[Format, str] = {"ndjson": "application/x-ndjson", "csv": "text/csv"}
MAX_COLUMNS = 16_384  # the most that Excel and LibreOffice open

# Spreadsheets may trim white space before they look for a formula, and some read the full-width signs as these.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00\ufeff]*[=+\-@＝＋－＠]")
_SPOOLED = struct.Struct("IQ")  # a line's cells and bytes


async def ndjson_lines(rows: AsyncIterator[Json]) -> AsyncGenerator[bytes, None]:
    async for row in rows:
        yield encode(row) + b"\n"


async def csv_lines(rows: AsyncIterator[Json], check_size: Callable[[int], None]) -> AsyncGenerator[bytes, None]:
    """RFC 4180, with a column for every field of any row. The lines wait on disk until all are known."""
    columns: dict[str, Json] = {}
    size = 0
    with TemporaryFile() as spool:
        async for row in rows:
            fields = row if isinstance(row, dict) else {"value": row}
            columns |= fields
            if len(columns) > MAX_COLUMNS:
                raise UserError(f"The rows have over {MAX_COLUMNS:,} different fields. Project them, or use ndjson.")
            line = _line(map(fields.get, columns))
            size += len(line) + 2
            check_size(size)
            spool.write(_SPOOLED.pack(len(columns) or 1, len(line)) + line)
        if not size:
            return
        names = list(columns) or ["value"]
        yield BOM_UTF8 + _line(names) + b"\r\n"  # without the mark, Excel assumes a legacy code page
        spool.seek(0)
        while head := spool.read(_SPOOLED.size):
            cells, length = _SPOOLED.unpack(head)
            yield spool.read(length) + b"," * (len(names) - cells) + b"\r\n"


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
