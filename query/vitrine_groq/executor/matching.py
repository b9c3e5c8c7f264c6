"""The `match` operator."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from vitrine_groq.executor.dispatch import Compiler
from vitrine_groq.executor.frame import Evaluator, Frame, Run
from vitrine_groq.planner.keys import FIXED, search_of
from vitrine_groq.syntax import Comparison, Node
from vitrine_groq.text.keywords import Keywords, keywords_of
from vitrine_groq.text.languages import language_named
from vitrine_groq.text.matching import Pattern, pattern_of
from vitrine_groq.text.scanning import matches_each
from vitrine_groq.values import Value

T = TypeVar("T")

_UNSEEN = object()


def compile_match(node: Comparison, compile: Compiler) -> Evaluator:
    search = search_of(node)
    analyze: Callable[[Value, Run], Keywords | Pattern] = keywords_in if search else pattern_in
    left, right = compile(node.left), analyzed(search or node.right, analyze, compile)

    def evaluate(frame: Frame) -> list[Value]:
        budget = frame.run.budget
        return [each.matches(value, budget) for value, each in zip(left(frame), right(frame), strict=True)]

    def with_one_pattern(frame: Frame) -> list[Value]:
        values, pattern = left(frame), next(right(frame), None)
        return matches_each(pattern, values, frame.run.budget) if isinstance(pattern, Pattern) else []

    return with_one_pattern if type(node.right) in FIXED else evaluate


def keywords_in(value: Value, run: Run) -> Keywords:
    return keywords_of(value, language_named(run.indexes.language), run.budget)


def pattern_in(value: Value, run: Run) -> Pattern:
    return pattern_of(value, run.budget)


def analyzed(node: Node, analyze: Callable[[Value, Run], T], compile: Compiler) -> Callable[[Frame], Iterator[T]]:
    """The right side of `match` for each row, as a pattern or keywords. The same value is analyzed only once."""
    evaluate, slot = compile(node), compile.slot()

    def each(frame: Frame) -> Iterator[T]:
        run = frame.run
        last, analysis = run.constants.get(slot, (_UNSEEN, None))
        for value in evaluate(frame):
            if value is not last:
                run.budget.tick()
                last, analysis = run.constants[slot] = value, analyze(value, run)
            yield analysis

    return each
