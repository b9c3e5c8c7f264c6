"""Puts the listener's mutations in order, and notices when some are missing.

Events may come out of order, and those sent during an export may be in it already. Each names the revision that it
follows, so each document's events form a chain that leads either on from the revision held, or up to it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from vitrine.runtime.errors import Unavailable, UserError
from vitrine.sources.files.records import parse_json
from vitrine_groq import Document

GAP_SECONDS = 5
"""How long an event may wait for one that should have come before it."""


@dataclass(eq=False)
class Mutation:
    document_id: str
    creates: bool
    previous: str | None
    document: Document | None  # None if it was deleted
    transaction: str | None
    transaction_size: int
    arrived: float

    @classmethod
    def read(cls, data: bytes, arrived: float) -> Self:
        try:
            event = parse_json(data, "event")
            key, creates, document = event["documentId"], event["transition"] == "appear", None
            if event["transition"] != "disappear":
                document = event["result"]
                key = document["_id"]
            previous = None if creates else event.get("previousRev")
            size = int(event.get("transactionTotalEvents", 1))
            return cls(str(key), creates, previous, document, event.get("transactionId"), size, arrived)
        except (UserError, KeyError, TypeError, ValueError):
            raise Unavailable("Sanity's listener sent a mutation that cannot be read.") from None

    @property
    def revision(self) -> str | None:
        return None if self.document is None else revision_of(self.document)


def revision_of(document: Document) -> str:
    return str(document.get("_rev"))


class Sequencer:
    def __init__(self, revisions: dict[str, str]) -> None:
        """`revisions` are those of the export, by id."""
        self._revisions = revisions
        self._partial: list[Mutation] = []  # of transactions that have more to come
        self._chains: dict[str, _Chain] = {}

    def take(self, mutations: list[Mutation]) -> dict[str, Document | None]:
        """The new state of each document that can now move on. A transaction is released whole."""
        arrived, self._partial = self._partial + mutations, []
        counts = Counter(mutation.transaction for mutation in arrived)
        changes: dict[str, Document | None] = {}
        for mutation in arrived:
            if counts[mutation.transaction] < mutation.transaction_size:
                self._partial.append(mutation)
                continue
            key = mutation.document_id
            chain = self._chains.setdefault(key, _Chain(self._revisions.get(key)))
            for applied in chain.add(mutation):
                changes[key] = applied.document
            if chain.held is None:
                self._revisions.pop(key, None)
            else:
                self._revisions[key] = chain.held
        return changes

    def complete_until(self, now: float) -> float:
        """The time up to which every event has been taken. Raises Unavailable if one has waited too long."""
        blocked = self._partial + [mutation for chain in self._chains.values() for mutation in chain.waiting]
        until = min((mutation.arrived for mutation in blocked), default=now)
        if now - until > GAP_SECONDS:
            raise Unavailable("Sanity's listener skipped an event.")
        self._chains = {key: chain for key, chain in self._chains.items() if now - chain.touched <= GAP_SECONDS}
        return until


class _Chain:
    """The recent revisions of one document. None stands for its absence."""

    def __init__(self, held: str | None) -> None:
        self.held = held
        self.waiting: list[Mutation] = []
        self.touched = 0.0
        self._passed: set[str | None] = set()

    def add(self, mutation: Mutation) -> Iterator[Mutation]:
        """The mutations to apply, in order."""
        self.waiting.append(mutation)
        self.touched = max(self.touched, mutation.arrived)
        while placed := next((each for each in self.waiting if self._is_next(each) or self._is_history(each)), None):
            self.waiting.remove(placed)
            if not self._is_next(placed):
                self._passed.add(placed.previous)
                continue
            if self.held is not None:
                self._passed.add(self.held)
            self.held = placed.revision
            yield placed

    def _is_next(self, mutation: Mutation) -> bool:
        if mutation.previous is None and not mutation.creates:  # it names no revision, so its order is its arrival's
            return True
        return mutation.previous == self.held and (mutation.revision is None or mutation.revision not in self._passed)

    def _is_history(self, mutation: Mutation) -> bool:
        """One that leads from the revision held to an older one is neither, and so waits until it counts as a gap."""
        contradicts = mutation.previous == self.held and not mutation.creates
        return not contradicts and (mutation.revision == self.held or mutation.revision in self._passed)
