"""What a derived dataset has made of the documents that it has been asked for so far."""

from sys import getsizeof
from typing import Any

from query.values import Document

_BYTES_PER_ID = 48


class Memo:
    def __init__(self) -> None:
        self.documents: dict[str | None, Document | None] = {None: None}
        self.size = 0

    def learn(self, derived: dict[str, Document | None], originals: dict[str, Document]) -> None:
        copied = [
            name for name, document in derived.items() if document is not None and document is not originals[name]
        ]
        self.size += _BYTES_PER_ID * len(derived)
        if copied:
            self.size += len(copied) * _copied_bytes(derived[copied[0]], originals[copied[0]])
        self.documents.update(derived)  # type: ignore[arg-type]

    def remove(self, document_id: str) -> None:
        if document_id in self.documents:
            self.size -= self.size // len(self.documents)
            del self.documents[document_id]

    def copy(self) -> "Memo":
        twin = Memo()
        twin.documents, twin.size = self.documents.copy(), self.size
        return twin


def _copied_bytes(value: Any, original: Any) -> int:
    if value is original:
        return 0
    if type(value) is dict and type(original) is dict:
        return getsizeof(value) + sum(_copied_bytes(item, original.get(name)) for name, item in value.items())
    if type(value) is list and type(original) is list:
        return getsizeof(value) + sum(map(_copied_bytes, value, original))
    return getsizeof(value)
