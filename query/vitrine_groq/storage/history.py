"""The recent writes to a dataset, from which a cached structure is brought to another revision."""

from typing import NamedTuple

from vitrine_groq.values import Document

Version = tuple[str, Document | None]
"""An id with the document that it had at some revision, or None if it had none."""


class Write(NamedTuple):
    before: list[Version]
    after: list[Version]
    size: int
    """The bytes that keeping it costs: mostly the documents that it replaced."""


class History:
    """Only this holds replaced documents, up to `capacity` bytes. Cache entries hold just a revision's number."""

    def __init__(self) -> None:
        self.capacity = self.size = 0
        self.oldest = self.latest = 0
        self._writes: dict[int, Write] = {}  # by the revision that each was applied to

    def record(self, write: Write) -> None:
        self._writes[self.latest] = write
        self.latest += 1
        self.size += write.size
        while self.size > self.capacity:
            self.size -= self._writes.pop(self.oldest).size
            self.oldest += 1

    def differences(self, source: int, target: int) -> list[list[Version]] | None:
        """The documents of each write between two revisions, or None if the history does not go back that far.

        An id may come several times. The first time, it comes with its document at `source`.
        """
        if min(source, target) < self.oldest:
            return None
        if source < target:
            sides = [self._writes[revision].before for revision in range(source, target)]
        else:
            sides = [self._writes[revision].after for revision in reversed(range(target, source))]
        return sides
