"""The steps by which one dataset is derived from another. Each takes a batch of documents and gives its own."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf
from typing import TYPE_CHECKING, Any, Protocol, Self

from vitrine_groq.budget import MAX_BUILT_BYTES, Budget
from vitrine_groq.executor.frame import Frame, Run
from vitrine_groq.executor.program import Program, program_for
from vitrine_groq.indexes.postings import ValueIndex
from vitrine_groq.parser import parse
from vitrine_groq.planner import make_plan
from vitrine_groq.planner.plan import Scan
from vitrine_groq.planner.routes import Routes
from vitrine_groq.syntax import Everything, Filter
from vitrine_groq.values import Document, Json, Value
from vitrine_groq.views.hiding import HiddenFields
from vitrine_groq.views.instants import is_crossed, thresholds

if TYPE_CHECKING:
    from vitrine_groq.dataset import Dataset

# Gives None for a document that it drops.
Derive = Callable[[list[Document]], Sequence[Document | None]]


class Layer(Protocol):
    uses_now: bool
    is_local: bool
    """Whether what becomes of a document depends on that document alone."""
    fields: frozenset[str]
    """The names of the fields that it may remove or set, at any depth."""

    @property
    def identity(self) -> str:
        """The same only for layers that do the same."""

    def settled(self, parent: "Dataset", budget: Budget) -> Self: ...
    def open(self, parent: "Dataset", budget: Budget) -> Derive: ...


@dataclass
class _Constants:
    values: dict[Hashable, Any]
    size: int


@dataclass
class _Instant:
    now: datetime
    size: int


class _Expression:
    def __init__(self, text: str, params: Mapping[str, Json], now: datetime | None) -> None:
        self._program = program = program_for(text, params, Budget(), looped=True)
        self._params = params
        self._now = now or datetime.now(UTC)
        used = params if program.is_for_these_params else {name: params[name] for name in sorted(program.parameters)}
        self._timeless = repr((type(self).__name__, text, used))
        self.is_local = program.is_local
        self.uses_now = program.uses_now

    @property
    def identity(self) -> str:
        return f"{self._timeless}{self._now}" if self.uses_now else self._timeless

    def settled(self, parent: "Dataset", budget: Budget) -> Self:
        """The layer as of an earlier instant at which it does the same, so that what was cached then still serves."""
        if not self.uses_now or (compared := thresholds(self._program.plan)) is None:
            return self
        last = parent.cached(self._timeless, lambda: _Instant(self._now, len(self._timeless)), local=True)
        earlier = last.now
        for key, value in compared:
            evaluate = Program(value, budget).evaluate
            before, after = (evaluate(Frame(self._run(parent, budget, now), [None]))[0] for now in (earlier, self._now))
            if is_crossed(parent.index(key, None, ValueIndex, budget), before, after, budget):
                last.now = self._now
                return self
        twin = copy(self)
        twin._now = earlier
        return twin

    def _run(self, parent: "Dataset", budget: Budget, now: datetime) -> Run:
        return Run(parent, parent.reader(budget), budget.apart(), self._params, now)

    def evaluator(self, parent: "Dataset", budget: Budget, memory: float) -> Callable[[list[Document]], list[Value]]:
        """Its memory is counted apart, since which documents it meets is no business of the query's."""
        run = self._run(parent, budget, self._now)

        def constants() -> _Constants:
            for invariant in self._program.invariants:
                invariant(Frame(run, [None]))
            return _Constants(run.constants, int(MAX_BUILT_BYTES - run.budget.memory) + len(self.identity))

        if self._program.invariants:
            run.constants = parent.cached(self.identity, constants, local=self.is_local).values

        def evaluate(documents: list[Document]) -> list[Value]:
            run.budget = budget.apart(memory)
            return self._program.evaluate(Frame(run, documents, Frame(run, [None])))

        return evaluate


class Where(_Expression):
    fields: frozenset[str] = frozenset()

    def __init__(self, text: str, params: Mapping[str, Json], now: datetime | None, trusted: bool) -> None:
        super().__init__(text, params, now)
        self._text = text
        self.trusted = trusted
        self.may_fail = not self._program.is_plain  # It might run out of memory on one document and not another.

    def kept_ids(self, parent: "Dataset", budget: Budget) -> list[str] | None:
        """Those of the documents that it keeps, or None where finding them would mean testing every one."""
        if self.may_fail:
            return None
        scan = make_plan(Filter(Everything(), parse(self._text, self._params, budget.tick)), budget)
        if type(scan) is not Scan or not ((routes := Routes(scan)).lookups or routes.type):
            return None
        run = Run(parent, parent.reader(budget, remember=False), budget.apart(inf), self._params, self._now)
        return [document["_id"] for document in Program(scan, budget).rows(run)]

    def open(self, parent: "Dataset", budget: Budget) -> Derive:
        evaluate = self.evaluator(parent, budget, MAX_BUILT_BYTES if self.may_fail else inf)

        def derive(documents: list[Document]) -> list[Document | None]:
            if self.may_fail and not self.trusted:  # Whether it fails must not depend on which documents come together.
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
        self._timeless += name
        self.fields = frozenset({name})

    def open(self, parent: "Dataset", budget: Budget) -> Derive:
        evaluate = self.evaluator(parent, budget, MAX_BUILT_BYTES)
        return lambda documents: [
            {**document, self._name: value} if type(value) is str else document
            for document, value in zip(documents, evaluate(documents), strict=True)
        ]


class Without:
    is_local = True
    uses_now = False

    def __init__(self, fields: Mapping[str, Sequence[str]]) -> None:
        self._hidden = HiddenFields(fields)
        self.identity = repr(sorted((name, sorted(paths)) for name, paths in fields.items()))
        self.fields = self._hidden.names

    def settled(self, parent: "Dataset", budget: Budget) -> Self:
        return self

    def open(self, parent: "Dataset", budget: Budget) -> Derive:
        return lambda documents: list(map(self._hidden.remove, budget.paced(documents, 16)))


def through(derive: Derive, documents: list[Document | None]) -> list[Document | None]:
    """Derives those that are there, and leaves None in the places of the others."""
    present = [document for document in documents if document is not None]
    if len(present) == len(documents):
        return list(derive(present))
    derived = iter(derive(present) if present else ())
    return [None if document is None else next(derived) for document in documents]
