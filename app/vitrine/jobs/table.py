"""Rows as a table, with a column for every field of any row."""

import struct
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import IO

from vitrine.runtime.errors import UserError
from vitrine_groq import Json

MAX_COLUMNS = 16_384  # the most that Excel and LibreOffice open

_HEAD = struct.Struct("IQ")  # a line's cells and bytes


class Table:
    """The header depends on the last row, so the lines wait in a file until all the columns are known."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._columns: dict[str, Json] = {}
        self.size = 0  # of its lines, each with a line ending

    @property
    def names(self) -> list[str]:
        return list(self._columns) or ["value"]

    async def fill(
        self, rows: AsyncIterator[Json], line_of: Callable[[Iterable[Json]], bytes], check_size: Callable[[int], None]
    ) -> None:
        """`line_of` is given a row's value for each of the columns known so far."""
        async for row in rows:
            fields = row if isinstance(row, dict) else {"value": row}
            self._columns |= fields
            if len(self._columns) > MAX_COLUMNS:
                raise UserError(f"The rows have over {MAX_COLUMNS:,} different fields. Project them, or use ndjson.")
            line = line_of(map(fields.get, self._columns))
            self.size += len(line) + 2
            check_size(self.size)
            self._spool.write(_HEAD.pack(len(self._columns) or 1, len(line)) + line)

    def lines(self) -> Iterator[tuple[bytes, int]]:
        """Each line, and how many cells it has."""
        self._spool.seek(0)
        while head := self._spool.read(_HEAD.size):
            cells, length = _HEAD.unpack(head)
            yield self._spool.read(length), cells
