"""What the engine needs from a store of documents and indexes. `memory.py` is the implementation in memory."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Protocol

from vitrine_groq.budget import Budget
from vitrine_groq.indexes.external import Finder
from vitrine_groq.indexes.interface import IndexSpec
from vitrine_groq.storage.builds import Builder
from vitrine_groq.storage.caches import Caches
from vitrine_groq.values import Document


class Storage(Protocol):
    """One revision of a dataset, which never changes. It knows nothing of what any view hides.

    Documents are fetched in batches, and everything else gives only ids. A method that may be slow takes a Budget.
    """

    @property
    def revision(self) -> int: ...

    @property
    def caches(self) -> Caches:
        """Where views keep what they compute. All revisions share it."""

    @property
    def has_unique_ids(self) -> bool:
        """Whether each document is stored under its own `_id`. Otherwise some are under ids made up for them."""

    @property
    def create_finder(self) -> Callable[[Any, Budget], Finder] | None:
        """For a storage too large for memory: makes the Finder of a `views.interface.ReadableView`.

        The engine then builds no index, remembers no document, and calls only `fetch` of the methods below.
        """

    def __len__(self) -> int: ...

    def fetch(self, ids: Sequence[Any], /) -> list[Document | None]:
        """The document for each id, or None."""

    def ids(self, budget: Budget) -> Sequence[str]:
        """All the ids, in ascending order."""

    def ids_among(self, ids: Collection[str], type_name: str | None, budget: Budget) -> list[str]:
        """In ascending order, those of these distinct ids that have a document, and of the type if one is given."""

    def index(self, spec: IndexSpec, builder: Builder, budget: Budget) -> Any:
        """An index with the read methods of `spec.kind`, or None to have the engine test each document instead.

        `builder` can build it in memory. A store that has indexes of its own need not use that. None is not allowed
        where the builder has no size limit.
        """

    def apply(self, upserts: Iterable[Document], deletes: Iterable[str], budget: Budget) -> "Storage":
        """The next revision."""
