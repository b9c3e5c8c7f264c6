"""Reads the authors, terms and items of a WXR file one at a time. Comments are skipped, and a DOCTYPE is refused."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO
from xml.parsers import expat

from vitrine.runtime.errors import UserError

BLOCK_BYTES = 2**16

# XML forbids these, but WordPress exports whatever was pasted into a post.
_CONTROL_CHARACTERS = bytes(set(range(32)) - set(b"\t\n\r"))
_PREFIXES = {"/excerpt/": "excerpt:", "wordpress.org/export/": "wp:", "/content/": "content:", "/dc/": "dc:"}
_CHANNEL_CHILD = 3  # the depth of an item, within rss and channel


@dataclass(slots=True)
class Element:
    """A child of the channel. `values` has the text of its own children by name, or its own text under its name."""

    name: str
    line: int
    values: dict[str, str] = field(default_factory=dict)
    meta: dict[str, list[str]] = field(default_factory=dict)
    terms: list[tuple[str, str, str]] = field(default_factory=list)  # each one's taxonomy, slug and name

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "").strip()

    def first_meta(self, key: str) -> str:
        return self.meta.get(key, [""])[0]


def read_elements(file: IO[bytes], name: str) -> Iterator[Element]:
    # A plugin may print blank lines before the XML declaration, where XML allows none.
    head = file.read(BLOCK_BYTES)
    block = head[head.index(b"<") :]
    reader = _Reader(name, skipped_lines=head.count(b"\n", 0, len(head) - len(block)))
    while True:
        reader.feed(block.translate(None, _CONTROL_CHARACTERS), is_last=not block)
        yield from reader.finished
        reader.finished.clear()
        if not block:
            return
        block = file.read(BLOCK_BYTES)


class _Reader:
    def __init__(self, name: str, skipped_lines: int) -> None:
        self.finished: list[Element] = []
        self._name, self._skipped_lines = name, skipped_lines
        self._depth = 0
        self._element = Element("", 0)
        self._child = ""  # the child of the element that is open
        self._attributes: dict[str, str] = {}
        self._pair: dict[str, str] = {}  # the key and value of a custom field
        self._text: list[str] = []
        self._parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, block: bytes, *, is_last: bool) -> None:
        try:
            self._parser.Parse(block, is_last)
        except expat.ExpatError as error:
            cause = "is cut short" if is_last else f"is not well-formed XML: {expat.ErrorString(error.code)}"
            raise self._fault(f"{cause} at column {error.offset + 1}") from None
        except (LookupError, ValueError):
            raise self._fault("declares an encoding that cannot be read; save it as UTF-8") from None

    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._skipped_lines

    def _fault(self, cause: str) -> UserError:
        return UserError(f"{self._name}:{self._line()}: {cause}")

    def _refuse_doctype(self, *_: object) -> None:
        """Entities are declared there, so none can be expanded or fetched."""
        raise self._fault("has a DOCTYPE, so it is not a WordPress export")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._text.clear()
        if self._depth == _CHANNEL_CHILD + 1:
            self._child, self._attributes, self._pair = _prefixed(tag), attributes, {}
        elif self._depth == _CHANNEL_CHILD:
            self._element = Element(_prefixed(tag), self._line())
        elif self._depth == 1 and tag != "rss":
            raise self._fault("is XML, but not a WordPress export")

    def _end(self, tag: str) -> None:
        depth, element = self._depth, self._element
        self._depth -= 1
        if depth == _CHANNEL_CHILD:
            element.values.setdefault(element.name, "".join(self._text))
            self.finished.append(element)
        elif depth < _CHANNEL_CHILD or self._child == "wp:comment":
            pass
        elif depth > _CHANNEL_CHILD + 1:
            self._pair[_prefixed(tag)] = "".join(self._text)
        elif self._child == "wp:postmeta":
            key = self._pair.get("wp:meta_key", "").strip()
            element.meta.setdefault(key, []).append(self._pair.get("wp:meta_value", ""))
        elif self._child == "category":
            if slug := self._attributes.get("nicename"):
                element.terms.append((self._attributes.get("domain", "category"), slug, "".join(self._text)))
        else:
            element.values[self._child] = "".join(self._text)
        self._text.clear()


@lru_cache(256)
def _prefixed(tag: str) -> str:
    """With the prefix that WordPress writes. Its namespace differs with the version of WXR."""
    namespace, _, name = tag.rpartition(" ")
    return next((prefix for part, prefix in _PREFIXES.items() if part in namespace), namespace) + name
