"""What a view has made of the documents that it has been asked for so far."""

from collections.abc import Sequence
from sys import getsizeof
from typing import Any

from vitrine_groq.budget import Budget
from vitrine_groq.executor.frame import Fetch
from vitrine_groq.storage.sizes import copied_size
from vitrine_groq.values import Document

_BYTES_PER_NUMBER = 32


class Memo:
    def __init__(self) -> None:
        self._documents: dict[Any, Document | None] = {None: None}
        self._copy_sizes: dict[str, int] = {}
        self._copied_bytes = 0

    @property
    def size(self) -> int:
        return getsizeof(self._documents) + getsizeof(self._copy_sizes) + self._copied_bytes

    def known(self, ids: Sequence[str | None]) -> list[Document | None]:
        """Raises KeyError unless it has them all."""
        return list(map(self._documents.__getitem__, ids))

    def read(
        self, ids: Sequence[str | None], stored: Fetch, derive: Fetch, max_bytes: int, budget: Budget
    ) -> list[Document | None]:
        """Derives those that it does not have, and keeps them if it is smaller than `max_bytes`."""
        known = self._documents
        missing = [name for name in dict.fromkeys(ids) if name not in known]
        originals = {name: each for name, each in zip(missing, stored(missing), strict=True) if each is not None}
        derived: dict[Any, Any] = dict(zip(originals, derive(list(originals)), strict=True)) if originals else {}
        if self.size < max_bytes:
            self._keep(derived, originals, budget)
        return list(map(derived.get, ids, map(known.get, ids)))

    def forget(self, document_id: str) -> None:
        self._documents.pop(document_id, None)
        self._copied_bytes -= self._copy_sizes.pop(document_id, 0)

    def copy(self) -> "Memo":
        duplicate = Memo()
        duplicate._documents, duplicate._copy_sizes = self._documents.copy(), self._copy_sizes.copy()
        duplicate._copied_bytes = self._copied_bytes
        return duplicate

    def _keep(self, derived: dict[Any, Any], originals: dict[Any, Document], budget: Budget) -> None:
        for (name, document), original in zip(derived.items(), originals.values(), strict=True):
            if document is not None and document is not original:
                size = _BYTES_PER_NUMBER + copied_size(document, original, budget)
                self._copied_bytes += size - self._copy_sizes.get(name, 0)
                self._copy_sizes[name] = size
        self._documents.update(derived)
