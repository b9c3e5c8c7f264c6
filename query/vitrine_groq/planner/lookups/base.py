"""What every lookup has to work with, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from vitrine_groq.budget import Budget
from vitrine_groq.executor.frame import Run
from vitrine_groq.indexes.postings import Index
from vitrine_groq.syntax import Attribute, Literal, Node, Parameter, This
from vitrine_groq.values import Value

AnyIndex = TypeVar("AnyIndex", bound=Index)

ID, TYPE = Attribute(This(), "_id"), Attribute(This(), "_type")


@dataclass(slots=True)
class Search:
    """One execution of a scan. All that it finds is of the type that the scan names, if it names one."""

    run: Run
    type_name: str | None

    @property
    def budget(self) -> Budget:
        return self.run.budget

    def value(self, fixed: Node) -> Value:
        if type(fixed) is Literal:
            return fixed.value
        return self.run.params[fixed.name] if type(fixed) is Parameter else self.run.given[id(fixed)]

    def index(self, key: Node, kind: type[AnyIndex]) -> AnyIndex:
        """It may hold the ids of hidden documents too. For all others it is exact."""
        name = (id(key), self.type_name, kind)
        if name not in self.run.indexes:
            self.run.indexes[name] = self.run.dataset.index(key, self.type_name, kind, self.run.budget)
        index: AnyIndex = self.run.indexes[name]
        return index

    def all_ids(self) -> Sequence[str]:
        if self.type_name not in self.run.indexes:
            self.run.indexes[self.type_name] = self.run.dataset.ids(self.type_name, self.run.budget)
        ids: Sequence[str] = self.run.indexes[self.type_name]
        return ids


@dataclass(slots=True)
class Found:
    count: int
    """An estimate, which only guides the choice between lookups."""
    postings: Callable[[], Iterable[Sequence[str]]]
    """Runs of ids, each ascending. They may overlap."""
    exact: bool = True
    """Whether the condition holds for every visible document among them."""
    merged: bool = False
    """Whether there is just one run."""
    in_order: Callable[[bool], Iterable[Sequence[str]]] | None = None
    """The runs by ascending value of the lookup's key, or by descending if asked."""

    @classmethod
    def of(cls, postings: Sequence[Sequence[str]], *, exact: bool = True) -> "Found":
        return cls(sum(map(len, postings)), lambda: postings, exact, len(postings) <= 1)


@dataclass(slots=True)
class Lookup:
    """A way to find the documents that may meet a condition, without testing each."""

    kind: str
    key: Node
    find: Callable[[Search], Found | None]
    """Gives None where the values at hand do not suit the index."""
    cost: int = 1
    """How dear it is to test the condition on a document instead, where comparing a field is 1."""
