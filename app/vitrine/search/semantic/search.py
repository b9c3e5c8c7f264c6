"""A gateway's semantic search. Nothing heavy is imported or started until an endpoint that has it is called."""

import asyncio
import logging
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from vitrine.database.database import Database
from vitrine.runtime.errors import BadSetting, UserError, for_operator
from vitrine_groq import Budget, Dataset
from vitrine_groq.text.similarity import Similarity

if TYPE_CHECKING:
    from vitrine.search.semantic.worker import Worker

log = logging.getLogger(__name__)

PRUNE_SECONDS = 3600


class SemanticSearch:
    def __init__(self, model: str, database: Database) -> None:
        self._model = model
        self._database = database

    @cached_property
    def _worker(self) -> "Worker":
        from vitrine.search.semantic.model import OnnxModel
        from vitrine.search.semantic.worker import Worker

        return Worker(lambda: OnnxModel(self._model), self._database)

    def over(self, dataset: Dataset, budget: Budget) -> Similarity:
        """The first call starts embedding the dataset, and its edits are followed from then on."""
        from vitrine.search.semantic.embeddings import Embeddings

        return dataset.summary("embeddings", lambda: Embeddings(self._worker), budget)

    async def keep_pruning(self) -> None:
        """Waits first, so that after a long stop the embeddings that are still needed have been loaded and marked."""
        while True:
            await asyncio.sleep(PRUNE_SECONDS)
            try:
                await asyncio.to_thread(self._prune)
            except Exception as error:
                log.error("Unused embeddings could not be deleted: %s", for_operator(error))

    def close(self) -> None:
        """Blocks. Call it before the sources let go of their documents, so that it can mark their embeddings."""
        if "_worker" in self.__dict__:
            self._worker.close()
            with suppress(UserError):
                self._mark_used()

    def _prune(self) -> None:
        from vitrine.search.semantic.pruning import delete_unused

        self._mark_used()
        if deleted := delete_unused(self._database):
            log.info("Deleted %d unused embeddings", deleted)

    def _mark_used(self) -> None:
        from vitrine.search.semantic.pruning import mark_used

        if "_worker" in self.__dict__:
            mark_used(self._database, self._worker.keys_in_use())


def require_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise BadSetting("needs `pip install 'vitrine-mcp[semantic]'`", "semanticSearch")
