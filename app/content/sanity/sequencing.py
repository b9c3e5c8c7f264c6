"""Puts the listener's mutations in order, and notices when some are missing.

Events may come out of order, and those sent during an export may be in it already. Each names the revision that it
follows, so each document's events form a chain that leads either on from the revision held, or up to it.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Self

from app.content.files.records import parse_json
from app.errors import Problem, Unavailable
from query import Document

GAP_SECONDS = 5
"""How long an event may wait for one that should have come before it."""


@dataclass(eq=False)
class Mutation:
    document_id: str
    previous: str | None
    document: Document | None  # None if it was deleted
    transaction: str | None
    transaction_size: int
    arrived: float

    @classmethod
    def read(cls, data: bytes, arrived: float) -> Self:
        try:
            event = parse_json(data, "event")
            document = None if event["transition"] == "disappear" else event["result"]
            if type(event["documentId"]) is not str or (document and document["_id"] != event["documentId"]):
                raise TypeError
            if document is None and event["transition"] != "disappear":
                raise TypeError
            previous = None if event["transition"] == "appear" else event.get("previousRev")
            size = int(event.get("transactionTotalEvents", 1))
            return cls(event["documentId"], previous, document, event.get("transactionId"), size, arrived)
        except (Problem, KeyError, TypeError, ValueError):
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
        self._waiting: defaultdict[str, list[Mutation]] = defaultdict(list)

    def take(self, mutations: list[Mutation]) -> dict[str, Document | None]:
        """The new state of each document that can now move on. A transaction is released whole."""
        arrived, self._partial = self._partial + mutations, []
        counts = Counter(mutation.transaction for mutation in arrived)
        touched = {}
        for mutation in arrived:
            if counts[mutation.transaction] < mutation.transaction_size:
                self._partial.append(mutation)
            else:
                touched[mutation.document_id] = self._waiting[mutation.document_id]
                touched[mutation.document_id].append(mutation)
        changes: dict[str, Document | None] = {}
        for document_id, waiting in touched.items():
            while following := self._following(document_id, waiting):
                waiting.remove(following)
                changes[document_id] = following.document
                if following.revision is None:
                    self._revisions.pop(document_id, None)
                else:
                    self._revisions[document_id] = following.revision
        return changes

    def complete_until(self, now: float) -> float:
        """The time up to which every event has been taken. Raises Unavailable if one has waited too long."""
        blocked = list(self._partial)
        for document_id, waiting in list(self._waiting.items()):
            blocked += self._unexplained(document_id, waiting)
            # History is kept for a while, since a late event may show that it was not history after all.
            if all(now - mutation.arrived > GAP_SECONDS for mutation in waiting):
                del self._waiting[document_id]
        until = min((mutation.arrived for mutation in blocked), default=now)
        if now - until > GAP_SECONDS:
            raise Unavailable("Sanity's listener skipped an event.")
        return until

    def _following(self, document_id: str, waiting: list[Mutation]) -> Mutation | None:
        held = self._revisions.get(document_id)
        return next((mutation for mutation in waiting if mutation.previous in (held, None)), None)

    def _unexplained(self, document_id: str, waiting: list[Mutation]) -> list[Mutation]:
        """The events that are not on the chain that led to the revision held."""
        by_result = {mutation.revision: mutation for mutation in waiting}
        revision = self._revisions.get(document_id)
        while revision in by_result:
            revision = by_result.pop(revision).previous
        return list(by_result.values())
