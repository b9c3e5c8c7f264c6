"""The best few documents by score(), from a storage that keeps its own indexes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf
from operator import itemgetter

from vitrine_groq import syntax as s
from vitrine_groq.errors import LimitError
from vitrine_groq.executor.arrays import growing_batches
from vitrine_groq.executor.dispatch import Compiler
from vitrine_groq.executor.external_scans import FETCH_BATCH, ExternalScanner, charged, finder_of
from vitrine_groq.executor.frame import Evaluator, Frame
from vitrine_groq.executor.ordering import Key, compile_keys, sort
from vitrine_groq.executor.score_terms import TermScorer
from vitrine_groq.executor.scoring import Terms, best_first
from vitrine_groq.indexes.external import Conditions, Ordered, with_literals
from vitrine_groq.planner.plan import Once, Scan
from vitrine_groq.planner.rules.rank_best import Ranked
from vitrine_groq.sorting import paced_sort
from vitrine_groq.values import Document, Value

MAX_TIES = 5000


def compile_best(node: Ranked, scan: Scan, compile: Compiler, order: Sequence[s.SortKey] = ()) -> Evaluator | None:
    """None where a document's score depends on the others that are ranked with it, so that all must be held.

    With the keys of an order() that follows, which must be unable to fail, it gives only the first rows in that order.
    """
    terms = Terms(node.terms, compile, on_documents=True)
    if not terms.are_plain:
        return None
    scanner, keys = ExternalScanner(scan, compile), compile_keys(order, compile)
    parts = [part for term in node.terms for part in s.walk(term)]
    constants: dict[s.Node, Evaluator] = {part: compile(part) for part in parts if type(part) is Once}

    def best(row: Frame) -> list[Value]:
        # Which documents are tried depends on the index, and so on hidden ones. So trying them counts no memory.
        unmetered, finder = replace(row, run=row.run.unmetered()), finder_of(row.run)
        scorers = list(terms.start(unmetered))
        conditions = scanner.conditions(scanner.start(row))
        leaders = _Leaders(node, terms, scorers, keys, unmetered)
        ordered = None if scanner.routes.others else in_order(conditions, scorers, unmetered)
        if ordered is None:
            leaders.consider(scanner.matching(finder.candidates(conditions), row))
        else:
            leaders.consider(scanner.matching(ordered.unplaced, row))
            for batch in growing_batches(ordered.placed, (node.limit or 0) + 1, unmetered.run.budget, FETCH_BATCH):
                leaders.consider(scanner.matching([name for name, most in batch if leaders.admits(name, most)], row))
                if not leaders.admits(*batch[-1]):
                    break
        rows = best_first(*leaders.by_id(), node, row.run.budget)
        return list(charged(sort(row, rows, keys) if keys else rows, row.run.budget))

    def in_order(conditions: Conditions, scorers: list[TermScorer], row: Frame) -> Ordered | None:
        def value_of(part: s.Node) -> Value:
            return row.run.params[part.name] if type(part) is s.Parameter else constants[part](row)[0]

        columns: list[s.Node | float] = []
        for term, scorer in zip(terms.nodes, scorers, strict=True):
            if term is not None:
                columns.append(with_literals(term, (s.Parameter, Once), value_of))
            elif scorer.top:
                columns.append(scorer.top(0)[1])
            else:  # a negative boost
                return None
        return finder_of(row.run).best_first(conditions, columns, terms.formula)

    return lambda frame: list(map(best, frame.rows()))


class _Leaders:
    """The best documents of those that have been scored so far."""

    def __init__(self, wanted: Ranked, terms: Terms, scorers: list[TermScorer], keys: list[Key], row: Frame) -> None:
        self._wanted, self._limit = wanted, wanted.limit or 0
        self._terms, self._scorers, self._keys = terms, scorers, keys
        self._row, self._budget = row, row.run.budget
        self._best: list[tuple[float, str, Document]] = []  # best first, each with its score negated
        # A score that too many share. Better documents may still come, and their order may depend on hidden ones.
        self._crowded = -inf

    def admits(self, document_id: str, score: float) -> bool:
        if self._wanted.positive and score <= 0:
            return False
        if len(self._best) < self._limit:
            return True
        last = self._best[self._limit - 1]
        if self._wanted.ties and score != self._crowded:
            return -score <= last[0]
        return (-score, document_id) <= last[:2]

    def consider(self, documents: Iterable[Document]) -> None:
        for batch in self._budget.batches(documents, FETCH_BATCH):
            scores = self._terms.scores(self._scorers, batch, self._budget)
            self._best += [(-score, each["_id"], each) for score, each in zip(scores, batch, strict=True)]
            self._best.sort(key=itemgetter(0, 1))
            self._best = [entry for entry in self._best if self.admits(entry[1], -entry[0])]
            if self._keys:
                rows: list[Value] = [{**document, "_score": -score} for score, _, document in self._best]
                first = {each["_id"] for each in sort(self._row, rows, self._keys, self._limit)}
                self._best = [entry for entry in self._best if entry[1] in first]
            if len(self._best) > MAX_TIES:
                if self._limit > MAX_TIES:
                    raise _too_many_ties()
                self._crowded, self._best = -self._best[-1][0], self._best[: self._limit]

    def by_id(self) -> tuple[list[Document], list[float]]:
        if self._best and -self._best[-1][0] == self._crowded:
            raise _too_many_ties()
        best = paced_sort(self._best, self._budget, itemgetter(1))
        return [entry[2] for entry in best], [-entry[0] for entry in best]


def _too_many_ties() -> LimitError:
    return LimitError(
        f"More than {MAX_TIES:,} documents share the best places of this ranking. Add `[_score > 0]` after score(), "
        "order by the documents' own fields before any projection, or take a shorter slice."
    )
