"""Finds the piece of the compiler that handles each kind of node."""

from collections.abc import Callable
from typing import Any, TypeVar

from vitrine_groq.budget import Budget
from vitrine_groq.executor.frame import Evaluator, Frame
from vitrine_groq.planner.plan import Given, Once
from vitrine_groq.syntax import And, Comparison, InRange, Literal, Node, Not, Or, Parameter
from vitrine_groq.values import Value

Rule = TypeVar("Rule", bound=Callable[[Any, "Compiler"], Evaluator])
Constant = Callable[[Frame], Value]

_RULES: dict[type[Node], Callable[[Any, "Compiler"], Evaluator]] = {}
_TESTS: dict[type[Node], Callable[[Any, "Compiler"], Evaluator]] = {}
_TRUE_FALSE_OR_NULL = frozenset({And, Or, Not, Comparison, InRange})


def compiles(kind: type[Node], *, as_test: bool = False) -> Callable[[Rule], Rule]:
    def declare(rule: Rule) -> Rule:
        (_TESTS if as_test else _RULES)[kind] = rule
        return rule

    return declare


class Compiler:
    """Compiles one tree, and notes what running it involves."""

    def __init__(self, budget: Budget) -> None:
        self.invariants: list[Constant] = []  # the Once nodes, compiled
        self.nodes = 0
        self.scans = 0
        self.outer_reads = 0
        """How many nodes take a value from outside their row, which may be as large as the whole dataset."""
        self.longest_key = 0
        self.dereferences = False
        self.functions: set[str] = set()
        self.parameters: set[str] = set()
        self._slots = 0
        self._tick = budget.tick

    def __call__(self, node: Node) -> Evaluator:
        self._tick()
        self.nodes += 1
        return _RULES[type(node)](node, self)

    def test(self, node: Node) -> Evaluator:
        """An evaluator whose values are truthy exactly where the node is true."""
        if type(node) in _TESTS:
            return _TESTS[type(node)](node, self)
        evaluate = self(node)
        if type(node) in _TRUE_FALSE_OR_NULL:
            return evaluate
        return lambda frame: [value is True for value in evaluate(frame)]

    def constant(self, node: Node) -> Constant | None:
        """For a node that has the same value in every row, a function that gives that one value."""
        if type(node) is Literal:
            value = node.value
            return lambda frame: value
        self.outer_reads += type(node) in (Given, Once)
        if type(node) is Parameter:
            name = node.name
            self.parameters.add(name)
            return lambda frame: frame.run.params[name]
        if type(node) is Given:
            return lambda frame: frame.run.given[id(node)]
        return self._once(node) if type(node) is Once else None

    def slot(self) -> int:
        """A new key for `Run.constants`."""
        self._slots += 1
        return self._slots

    def _once(self, node: Once) -> Constant:
        scans, slot = self.scans, self.slot()
        evaluate = self(node.value)

        def once(frame: Frame) -> Value:
            run = frame.run
            if slot not in run.constants:
                mark = run.budget.built
                run.constants[slot] = evaluate(Frame(run, [None]))[0]
                run.budget.keep_since(mark)
            return run.constants[slot]

        self.dereferences |= self.scans > scans
        self.scans = scans  # A scan inside a Once runs one time, so it is not counted as a sub-query of each row.
        self.invariants.append(once)
        return once

    @property
    def reads_other_documents(self) -> bool:
        return self.dereferences or self.scans > 0
