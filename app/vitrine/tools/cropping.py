"""Makes one value fit by cropping its largest arrays and strings, leaving room to say what was done to each."""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice
from typing import Any, NamedTuple

from vitrine.tools.text import encode, encode_within, leading_items, leading_text
from vitrine_groq import Budget

Path = tuple[str | int, ...]

MAX_DEPTH = 8
MAX_NAMED = 100
LEAST_SHARE = 600  # bytes; with fewer, a cropped field's warning would take nearly all of them


@dataclass(frozen=True)
class Cut:
    path: Path
    value: str | list[Any] | dict[str, Any]  # before cropping
    kept: int  # leading characters or items; for an object, fields
    missing: tuple[str, ...] = ()  # for an object, the first few fields that were dropped


class Cropped(NamedTuple):
    value: Any
    warnings: list[str]


class Cropper:
    """`room` is in bytes, for the value and its warnings together."""

    def __init__(self, warning_for: Callable[[Cut], str], budget: Budget) -> None:
        self._warning_for = warning_for
        self._budget = budget

    def crop(self, value: Any, room: int, path: Path) -> Cropped | None:
        """None where there is not even room for the warning."""
        if isinstance(value, str):
            return self._string(value, room, path)
        if isinstance(value, list):
            return self._array(value, room, path)
        if isinstance(value, dict):
            return self._crop_large_fields(value, room, path) or self._some_fields(value, room, path)
        return None

    def _left(self, room: int, cut: Cut) -> int:
        return room - len(encode(self._warning_for(cut))) - len(",")

    def _string(self, text: str, room: int, path: Path) -> Cropped | None:
        left = self._left(room, Cut(path, text, len(text)))
        if left < len('""'):
            return None
        start = leading_text(text, left)
        return Cropped(start, [self._warning_for(Cut(path, text, len(start)))])

    def _array(self, items: list[Any], room: int, path: Path) -> Cropped | None:
        left = self._left(room, Cut(path, items, len(items)))
        if left < len("[]"):
            return None
        count, _ = leading_items(items, 0, left)
        if items and not count and len(path) < MAX_DEPTH and (first := self.crop(items[0], left - 2, (*path, 0))):
            rest = [self._warning_for(Cut(path, items, 1))] if len(items) > 1 else []
            return Cropped([first.value], first.warnings + rest)
        return Cropped(items[:count], [self._warning_for(Cut(path, items, count))])

    def _crop_large_fields(self, fields: dict[str, Any], room: int, path: Path) -> Cropped | None:
        """Small fields stay whole, and the large ones share what is left."""
        room -= len(encode(dict.fromkeys(fields, 0))) - len(fields) if len(fields) < room else room
        if len(path) >= MAX_DEPTH or room <= 0:
            return None
        sizes = {name: self._size(value, room) for name, value in fields.items()}
        large = sorted(fields, key=sizes.__getitem__, reverse=True)
        while large and sizes[large[-1]] <= room // len(large):
            room -= sizes[large.pop()]
        if len(large) > 1 and room // len(large) < LEAST_SHARE:
            return None
        cropped, warnings = dict(fields), []
        for name in filter(set(large).__contains__, fields):
            if (part := self.crop(fields[name], room // len(large), (*path, name))) is None:
                return None
            cropped[name] = part.value
            warnings += part.warnings
        return Cropped(cropped, warnings)

    def _some_fields(self, fields: dict[str, Any], room: int, path: Path) -> Cropped | None:
        """The last resort, for an object of very many fields: those that fit whole, in order."""
        longest = tuple(nlargest(MAX_NAMED, self._budget.paced(fields), key=lambda name: len(encode(name))))
        left = self._left(room, Cut(path, fields, len(fields), longest)) - len("{}")
        kept = {}
        for name, value in fields.items():
            self._budget.tick()
            if data := encode_within({name: value}, left + 1):
                kept[name] = value
                left -= len(data) - 1
        missing = tuple(islice((name for name in fields if name not in kept), MAX_NAMED))
        warning = self._warning_for(Cut(path, fields, len(kept), missing))
        return Cropped(kept, [warning]) if len(encode(kept)) + len(encode(warning)) < room else None

    def _size(self, value: Any, room: int) -> int:
        self._budget.tick()
        data = encode_within(value, room)
        return room + 1 if data is None else len(data)
