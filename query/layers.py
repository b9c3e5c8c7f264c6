"""The steps by which one dataset is derived from another. Each takes a batch of documents and gives its own."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from math import inf
from typing import TYPE_CHECKING, Any, Protocol

from query.budget import MAX_BUILT_BYTES, Budget
from query.compiler.frame import Frame, Run
from query.planner.keys import is_plain
from query.program import program_for
from query.storage.hiding import HiddenFields
from query.values import Document, Json, Value

if TYPE_CHECKING:
    from query.dataset import Dataset

# Gives None for a document that it drops.
Derive = Callable[[list[Document]], Sequence[Document | None]]


class Layer(Protocol):
    identity: str
    """The same only for layers that do the same."""
    is_local: bool
    """Whether what becomes of a document depends on that document alone."""
    fields: frozenset[str]
    """The names of the fields that it may remove or set, at any depth."""

    def open(self, parent: "Dataset", budget: Budget) -> Derive: ...


@dataclass
class _Constants:
    values: dict[Hashable, Any]
    size: int


class _Expression:
    def __init__(self, text: str, params: Mapping[str, Json], now: datetime | None) -> None:
        self._program = program = program_for(text, params, Budget(), looped=True)
        self._params = params
        self._now = now or datetime.now(UTC)
        used = params if program.was_settled_by_params else {name: params[name] for name in sorted(program.parameters)}
        self.identity = repr((type(self).__name__, text, used, program.uses_now and self._now))
        self.is_local = program.is_local

    def evaluator(self, parent: "Dataset", budget: Budget, memory: float) -> Callable[[list[Document]], list[Value]]:
        """Its memory is counted apart, since which documents it meets is no business of the query's."""
        run = Run(parent, parent.reader(budget), budget.apart(), self._params, self._now)

        def constants() -> _Constants:
            for once in self._program.onces:
                once(Frame(run, [None]))
            return _Constants(run.constants, int(MAX_BUILT_BYTES - run.budget.memory) + len(self.identity))

        if self._program.onces:
            run.constants = parent.cached(self.identity, constants, local=self.is_local).values

        def evaluate(documents: list[Document]) -> list[Value]:
            run.budget = budget.apart(memory)
            return self._program.evaluate(Frame(run, documents, Frame(run, [None])))

        return evaluate


class Where(_Expression):
    fields: frozenset[str] = frozenset()

    def __init__(self, text: str, params: Mapping[str, Json], now: datetime | None, trusted: bool) -> None:
        super().__init__(text, params, now)
        self.trusted = trusted

    @property
    def may_fail(self) -> bool:
        """Whether it might run out of memory on one document and not on another."""
        return not is_plain(self._program.plan)

    def open(self, parent: "Dataset", budget: Budget) -> Derive:
        may_fail = self.may_fail
        evaluate = self.evaluator(parent, budget, MAX_BUILT_BYTES if may_fail else inf)

        def derive(documents: list[Document]) -> list[Document | None]:
            if may_fail and not self.trusted:  # Whether it fails must not depend on which documents come together.
                verdicts = [evaluate([document])[0] for document in budget.paced(documents)]
            else:
                verdicts = evaluate(documents)
            return [each if verdict is True else None for each, verdict in zip(documents, verdicts, strict=True)]

        return derive


class Adding(_Expression):
    def __init__(self, name: str, text: str, now: datetime | None) -> None:
        if name in ("_id", "_type"):
            raise ValueError(f"{name} cannot be replaced")
        super().__init__(text, {}, now)
        self._name = name
        self.identity += name
        self.fields = frozenset({name})

    def open(self, parent: "Dataset", budget: Budget) -> Derive:
        evaluate = self.evaluator(parent, budget, MAX_BUILT_BYTES)
        return lambda documents: [
            {**document, self._name: value} if type(value) is str else document
            for document, value in zip(documents, evaluate(documents), strict=True)
        ]


class Without:
    is_local = True

    def __init__(self, fields: Mapping[str, Sequence[str]]) -> None:
        self._hidden = HiddenFields(fields)
        self.identity = repr(sorted((name, sorted(paths)) for name, paths in fields.items()))
        self.fields = self._hidden.names

    def open(self, parent: "Dataset", budget: Budget) -> Derive:
        return lambda documents: list(map(self._hidden.remove, chain.from_iterable(budget.batches(documents, 16))))
