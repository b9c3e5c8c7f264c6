"""Compiles a plan for a storage that keeps its own indexes. Only the nodes that read `*` differ."""

from dataclasses import replace
from itertools import starmap

from vitrine_groq import syntax as s
from vitrine_groq.budget import ARRAY_BYTES
from vitrine_groq.executor.arrays import releasing_memory
from vitrine_groq.executor.dispatch import Compiler
from vitrine_groq.executor.external_ranking import compile_best
from vitrine_groq.executor.external_scans import ExternalScanner, charged
from vitrine_groq.executor.frame import Evaluator, Frame
from vitrine_groq.executor.streams import compile_stream
from vitrine_groq.executor.unique import compile_unique
from vitrine_groq.planner.keys import is_key
from vitrine_groq.planner.plan import Count, Scan, Top, Unique
from vitrine_groq.planner.rules.distinct_values import from_this
from vitrine_groq.planner.rules.rank_best import Ranked
from vitrine_groq.values import Value

_AGGREGATES = frozenset({"math::sum", "math::avg", "math::min", "math::max"})


class ExternalCompiler(Compiler):
    def __call__(self, node: s.Node) -> Evaluator:
        return self._reading_documents(node) or super().__call__(node)

    def _reading_documents(self, node: s.Node) -> Evaluator | None:
        match node:
            case s.Everything():
                return self(Scan())
            case Scan():
                scanner = ExternalScanner(node, self)
                return lambda frame: list(map(list, starmap(scanner.found, scanner.starts(frame))))
            case Count(scan):
                return releasing_memory(ExternalScanner(scan, self).counts)
            case Unique():
                return compile_unique(node, self, ExternalScanner)
            case Ranked(Scan(limit=None, order=()) as scan) if node.limit:
                # The `[]` changes nothing, but has the ordinary rule take its rows from the rule above.
                return compile_best(node, scan, self) or self(replace(node, base=s.ArrayCoerce(scan)))
            case Top(Ranked(Scan(limit=None, order=()) as scan, ties=True) as ranked, keys) if (
                node.limit == ranked.limit != 0 and all(is_key(key.value) for key in keys)
            ):
                return compile_best(ranked, scan, self, keys)
            case s.Call(name, (s.Map(Scan(limit=None, order=()) as scan, each),)) if name in _AGGREGATES:
                return self._aggregate(name, scan, key) if (key := from_this(each)) and is_key(key) else None
            case s.Map() | s.FlatMap() | s.Filter() | s.Slice():
                return self._streamed(node)
        return None

    def _aggregate(self, name: str, scan: Scan, key: s.Node) -> Evaluator:
        scanner, evaluate, function = ExternalScanner(scan, self), self(key), self(s.Call(name, (s.Item(),)))

        def aggregate(row: Frame) -> Value:
            return function(Frame(row.run, [scanner.numbers(row, scanner.start(row), key, evaluate, name)]))[0]

        return releasing_memory(lambda frame: list(map(aggregate, frame.rows())))

    def _streamed(self, node: s.Node) -> Evaluator | None:
        """The steps after a scan take a batch of its documents at a time, and only their results are kept."""
        if (stream := compile_stream(node, self, ExternalScanner)) is None:
            return None

        def collect(row: Frame) -> Value:
            row.run.budget.spend(ARRAY_BYTES)
            return list(charged(stream(row), row.run.budget))

        return lambda frame: list(map(collect, frame.rows()))
