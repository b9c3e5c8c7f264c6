"""A gateway's semantic search. Nothing heavy is imported or started until an endpoint that has it is called."""

from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from vitrine.database.database import Database
from vitrine.runtime.errors import BadSetting
from vitrine_groq import Budget, Dataset
from vitrine_groq.text.similarity import Similarity

if TYPE_CHECKING:
    from vitrine.search.semantic.worker import Worker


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

    def close(self) -> None:
        if "_worker" in self.__dict__:
            self._worker.close()


def require_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise BadSetting("needs `pip install 'vitrine-mcp[semantic]'`", "semanticSearch")
