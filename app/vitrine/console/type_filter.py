"""A groqFilter as the form shows it: ticked types, and a condition that holds the rest of it, word for word."""

import json
import re
from dataclasses import dataclass

from vitrine_groq import QueryError, parse, syntax

_STRING = r""""[^"\\\n]*"|'[^'\\\n]*'"""
_TYPES_FIRST = re.compile(
    rf"_type(?:\s*==\s*(?P<one>{_STRING})|\s+in\s*\[(?P<many>(?:\s*(?:{_STRING})\s*(?:,|(?=\])))*)\s*\])"
    r"\s*(?:&&(?P<rest>.+))?",
    re.DOTALL,
)


@dataclass(frozen=True)
class TypeFilter:
    types: frozenset[str] | None = None  # None for every type, those yet to come included
    condition: str = ""

    @classmethod
    def of(cls, text: str | None) -> "TypeFilter":
        """A blank filter serves nothing, so it is shown as no type ticked, and never as every type."""
        if not (text := (text or "").strip()):
            return cls(frozenset())
        match = _TYPES_FIRST.fullmatch(text)
        # In `_type == "a" && b || c`, the type test does not apply to `c`.
        if not match or (match["rest"] and not _is_conjunction(text)):
            return cls(None, text)
        names = re.findall(_STRING, match["one"] or match["many"])
        return cls(frozenset(name[1:-1] for name in names), (match["rest"] or "").strip())

    def text(self) -> str | None:
        """Raises QueryError unless the condition parses alone: `a) || (b` must not reach past the types."""
        if self.condition:
            parse(self.condition)
        if self.types is None:
            return self.condition or None
        types = f"_type in {json.dumps(sorted(self.types), ensure_ascii=False)}"
        if not self.condition:
            return types
        joined = f"{types} && {self.condition}"
        return joined if _is_conjunction(joined) else f"{types} && {_grouped(self.condition)}"

    def including(self, kind: str) -> "TypeFilter":
        """This filter with one more type ticked. The condition applies to that type too."""
        return self if self.types is None else TypeFilter(self.types | {kind}, self.condition)


def _is_conjunction(text: str) -> bool:
    try:
        return isinstance(parse(text), syntax.And)
    except QueryError:
        return False


def _grouped(text: str) -> str:
    return f"({text}\n)" if "//" in text.rpartition("\n")[2] else f"({text})"
