"""The forward chain of revisions, which lets what is cached catch up when it is next used."""

from typing import NamedTuple

from vitrine_groq.values import Document


class Change(NamedTuple):
    id: str
    old: Document | None
    new: Document | None


class Revision:
    """One state of a table. Use it as a context manager while reading that state."""

    __slots__ = ("changes", "next", "number", "readers")

    def __init__(self, number: int = 0) -> None:
        self.number = number  # How many changes came before it.
        self.readers = 0
        self.changes: list[Change] = []  # Those that lead to `next`.
        self.next: Revision | None = None

    def __enter__(self) -> None:
        self.readers += 1

    def __exit__(self, *error: object) -> None:
        self.readers -= 1

    def followed_by(self, changes: list[Change], step: int = 32) -> "Revision":
        """Records the changes in steps that are small enough to replay between two ticks."""
        last = self
        for start in range(0, len(changes), step):
            last.changes = changes[start : start + step]
            last.next = last = Revision(last.number + len(last.changes))
        return last
