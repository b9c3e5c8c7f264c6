"""text::semanticSimilarity() for a View: which embeddings it has, and what it answers until they are ready."""

import asyncio
import time
from collections.abc import Sequence

from vitrine.runtime.scheduler import wait
from vitrine.search.semantic.model import Embedder
from vitrine.search.semantic.vectors import Vectors, cosine_similarities, quantised
from vitrine.search.semantic.worker import Embedding, Worker
from vitrine_groq import Budget, Document, QueryError
from vitrine_groq.text.similarity import NotReady

MAX_QUESTION_CHARACTERS = 2000
WAIT_SECONDS = 3  # enough for the documents of an ordinary edit

_POLL_SECONDS = 0.01
_ROWS_AT_ONCE = 2048
_BYTES_PER_DOCUMENT = 200


class Embeddings:
    """The embeddings of one View. It sees only what the View shows, so nothing hidden can move a score."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._by_id: dict[str, Embedding] = {}

    @property
    def size(self) -> int:
        return _BYTES_PER_DOCUMENT * len(self._by_id)  # the vectors are shared with other Views

    def add(self, document: Document) -> None:
        embedding = self._by_id[document["_id"]] = Embedding(document)
        self._worker.request([embedding])

    def remove(self, document: Document) -> None:
        del self._by_id[document["_id"]]

    def copy(self) -> "Embeddings":
        twin = Embeddings(self._worker)
        twin._by_id = self._by_id.copy()
        return twin

    def __call__(self, text: str, documents: Sequence[Document], budget: Budget) -> list[float]:
        if len(text) > MAX_QUESTION_CHARACTERS:
            raise QueryError(f"text::semanticSimilarity() takes at most {MAX_QUESTION_CHARACTERS} characters")
        model, texts = self._when_ready([self._by_id[row["_id"]] for row in budget.paced(documents)], budget)
        wait(embedding := asyncio.get_running_loop().run_in_executor(None, model.embed, text))
        question = quantised(embedding.result().mean(axis=0, keepdims=True))
        return [
            score for batch in budget.batches(texts, _ROWS_AT_ONCE) for score in cosine_similarities(question, batch)
        ]

    def _when_ready(self, wanted: list[Embedding], budget: Budget) -> tuple[Embedder, list[Vectors]]:
        deadline = time.monotonic() + min(WAIT_SECONDS, budget.seconds / 2)
        lacking = [embedding for embedding in wanted if embedding.vectors is None]
        for batch in budget.batches(lacking):
            self._worker.request(batch)
        while lacking or self._worker.model is None:
            if lacking and lacking[-1].vectors is not None:
                lacking.pop()
            elif self._worker.failing or time.monotonic() > deadline:
                raise NotReady(self._state(wanted))
            else:
                wait(asyncio.sleep(_POLL_SECONDS))
        return self._worker.model, [embedding.vectors for embedding in wanted if embedding.vectors is not None]

    def _state(self, wanted: list[Embedding]) -> str:
        if self._worker.failing:
            return "Semantic search is unavailable; the gateway's log has the cause."
        ready = sum(embedding.vectors is not None for embedding in wanted)
        return f"Semantic search is not ready: {ready} of {len(wanted)} documents are embedded. Try again shortly."
