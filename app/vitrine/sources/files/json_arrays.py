"""Cuts a JSON array into smaller ones. Parsing a large array in one step would hold the GIL, and stall every call."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

BLOCK_BYTES = 2**18

# A part is made valid JSON with a placeholder element on each side where it was cut.
_OPENING, _CLOSING = b"[0,", b"0]"


@dataclass(slots=True)
class ArrayPart:
    text: bytes
    line: int  # where it begins in the file
    column_shift: int  # what turns a column in its first line into the file's
    elements: slice  # leaves out the placeholders


def array_parts(start: bytes, file: IO[bytes], line: int) -> Iterator[ArrayPart]:
    """`start` has been read from the file already, and begins with the array, on that line."""
    text, column_shift, first = start, 0, 0
    while block := file.read(max(BLOCK_BYTES, len(text))):
        text += block
        if (end := _after_last_comma(text)) > len(_OPENING):
            head, text = text[:end], _OPENING + text[end:]
            yield ArrayPart(head + _CLOSING, line, column_shift, slice(first, -1))
            before, newline, last_line = head.rpartition(b"\n")
            line += before.count(b"\n") + len(newline)
            column_shift = (0 if newline else column_shift) + len(last_line.decode(errors="replace")) - len(_OPENING)
            first = 1
    yield ArrayPart(text, line, column_shift, slice(first, None))


def _after_last_comma(text: bytes) -> int:
    """The position after the last comma that is between two of the array's own elements, or 0."""
    # Split at the quotes that are not escaped, every other piece is outside the strings.
    pieces = text.replace(b"\\\\", b"__").replace(b'\\"', b"__").split(b'"')
    outside = b"".join(pieces[::2])
    depth = sum(map(outside.count, b"[{")) - sum(map(outside.count, b"]}"))
    position = len(text)
    for index in reversed(range(len(pieces))):
        if index % 2:
            position -= len(pieces[index])
        else:
            for byte in reversed(pieces[index]):
                if depth == 1 and byte == ord(","):
                    return position
                depth += (byte in b"]}") - (byte in b"[{")
                position -= 1
        position -= 1
    return 0
