"""What a derived dataset has made of the documents that it has been asked for so far."""

from collections.abc import Callable, Sequence
from sys import getsizeof
from typing import Any

from vitrine_groq.storage.revision import Change
from vitrine_groq.values import Document

_BYTES_PER_ID = 48


class Memo:
    def __init__(self) -> None:
        self._documents: dict[Any, Document | None] = {None: None}
        self.size = 0

    def read(
        self,
        ids: Sequence[str | None],
        originals: dict[str, Document],
        derive: Callable[[list[str]], list[Document | None]],
        room: int,
    ) -> list[Document | None]:
        """Derives those that it does not know, and keeps them while it is smaller than `room`."""
        known = self._documents
        try:
            return list(map(known.__getitem__, ids))
        except KeyError:
            missing = [name for name in dict.fromkeys(ids) if name not in known and name in originals]
        if not missing:
            return list(map(known.get, ids))
        derived: dict[Any, Document | None] = dict(zip(missing, derive(missing), strict=True))
        if self.size < room:
            copied = [name for name, each in derived.items() if each is not None and each is not originals[name]]
            self.size += _BYTES_PER_ID * len(derived)
            if copied:
                self.size += len(copied) * _copied_bytes(derived[copied[0]], originals[copied[0]])
            known.update(derived)
        return list(map(derived.get, ids, map(known.get, ids)))

    @staticmethod
    def replay(changes: list[Change]) -> list[tuple[tuple[str], None]]:
        return [((change.id,), None) for change in changes]

    def remove(self, document_id: str) -> None:
        if document_id in self._documents:
            self.size -= self.size // len(self._documents)
            del self._documents[document_id]

    def copy(self) -> "Memo":
        twin = Memo()
        twin._documents, twin.size = self._documents.copy(), self.size
        return twin


def _copied_bytes(value: Any, original: Any) -> int:
    if value is original:
        return 0
    if type(value) is dict and type(original) is dict:
        return getsizeof(value) + sum(_copied_bytes(item, original.get(name)) for name, item in value.items())
    if type(value) is list and type(original) is list:
        return getsizeof(value) + sum(map(_copied_bytes, value, original))
    return getsizeof(value)
