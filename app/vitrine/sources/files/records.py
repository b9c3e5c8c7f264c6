"""The JSON values in a file, each with the place to name if it turns out to be at fault."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import orjson

from vitrine.runtime.errors import UserError
from vitrine.sources.files.assets import MARKER_KEY, Assets

MAX_DEPTH = 100
MARKER_BYTES = MARKER_KEY.encode()


@dataclass(slots=True)
class Element:
    """A place in a JSON array. Finding its line takes a second parse, so that is left until it is shown."""

    text: bytes
    index: int

    def __str__(self) -> str:
        text, position = self.text.decode(), 0
        for _ in range(self.index + 1):
            start = re.compile(r"\s*[\[,]\s*").match(text, position).end()  # type: ignore[union-attr]
            _, position = json.JSONDecoder().raw_decode(text, start)
        return str(text.count("\n", 0, start) + 1)


Place = int | Element
Record = tuple[Place, Any]


def read_records(file: IO[bytes], name: str, assets: Assets) -> Iterator[Record]:
    """One record for each line of NDJSON, or each element of an array. A JSON file of one object is one record."""
    lines = enumerate(file, 1)
    number, first = next(((n, line) for n, line in lines if line.removeprefix(codecs.BOM_UTF8).strip()), (0, b""))
    first = first.removeprefix(codecs.BOM_UTF8)
    if first.lstrip().startswith(b"[") or first.strip() == b"{" or _begins_longer_value(first, name):
        text = b"\n" * (number - 1) + first + file.read()
        value = _restored(text, name, 1, assets)
        if isinstance(value, list):
            yield from ((Element(text, index), element) for index, element in enumerate(value))
        else:
            yield number, value
    elif first:
        for number, line in chain([(number, first)], lines):  # noqa: B020
            if not line.isspace():
                yield number, _restored(line.rstrip(), name, number, assets)


def _begins_longer_value(line: bytes, name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(".json") and not line.rstrip().endswith(b"}")


def _restored(text: bytes, name: str, first_line: int, assets: Assets) -> Any:
    value = parse_json(text, name, first_line)
    if MARKER_BYTES in text and isinstance(value, dict | list):
        try:
            assets.restore(value)
        except ValueError as error:
            raise UserError(f"{name}:{first_line}: {error}") from None
    return value


def parse_json(text: bytes, name: str, first_line: int = 1) -> Any:
    try:
        value = orjson.loads(text.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise _fault(text, error, name, first_line) from None
    if len(text) > 2 * MAX_DEPTH and text.count(b"{") + text.count(b"[") > MAX_DEPTH and is_too_deep(value):
        raise UserError(f"{name}:{first_line}: is nested more than {MAX_DEPTH} deep")
    return value


def _fault(text: bytes, error: orjson.JSONDecodeError, name: str, first_line: int) -> UserError:
    try:
        text.decode()
    except UnicodeDecodeError as undecodable:
        line = first_line + text.count(b"\n", 0, undecodable.start)
        return UserError(f"{name}:{line}: is not UTF-8 text")
    if re.search(rb"}\r{", text):
        return UserError(f"{name}:{first_line}: its lines end in CR alone; save it with LF or CRLF")
    return UserError(f"{name}:{first_line + error.lineno - 1}: is not JSON: {error.msg} at column {error.colno}")


def is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return False
    return True
