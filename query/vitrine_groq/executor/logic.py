"""`&&`, `||`, `!` and select(). An operand is evaluated only for the rows that are still undecided."""

from collections.abc import Sequence
from itertools import compress
from operator import not_

from vitrine_groq.executor.dispatch import Compiler, compiles
from vitrine_groq.executor.frame import Evaluator, Frame, evaluate_rows, fill
from vitrine_groq.syntax import And, Not, Or, Select
from vitrine_groq.values import Value


@compiles(Not)
def _not(node: Not, compile: Compiler) -> Evaluator:
    operand = compile(node.operand)
    return lambda frame: [value is False if type(value) is bool else None for value in operand(frame)]


@compiles(And)
@compiles(Or)
def _connective(node: And | Or, compile: Compiler) -> Evaluator:
    operands = [compile(operand) for operand in node.operands]
    decisive = type(node) is Or

    def evaluate(frame: Frame) -> list[Value]:
        results: list[Value] = [not decisive] * len(frame.values)
        rows: Sequence[int] = range(len(results))
        for operand in operands:
            frame.run.budget.tick()
            undecided = []
            for row, value in zip(rows, evaluate_rows(operand, frame, rows), strict=True):
                if value is decisive:
                    results[row] = decisive
                    continue
                undecided.append(row)
                if type(value) is not bool:
                    results[row] = None
            rows = undecided
        return results

    return evaluate


@compiles(And, as_test=True)
@compiles(Or, as_test=True)
def _connective_test(node: And | Or, compile: Compiler) -> Evaluator:
    """`&&` or `||` as a condition. That is quicker, since false and null need not be told apart."""
    tests = [compile.test(operand) for operand in node.operands]
    decisive = type(node) is Or

    def evaluate(frame: Frame) -> list[Value]:
        rows: Sequence[int] = range(len(frame.values))
        for test in tests:
            frame.run.budget.tick()
            verdicts = evaluate_rows(test, frame, rows)
            rows = list(compress(rows, map(not_, verdicts) if decisive else verdicts))
        results = [decisive] * len(frame.values)
        for row in rows:
            results[row] = not decisive
        return results

    return evaluate


@compiles(Select)
def _select(node: Select, compile: Compiler) -> Evaluator:
    branches = [(compile.test(branch.condition), compile(branch.value)) for branch in node.branches]
    fallback = compile(node.fallback)

    def evaluate(frame: Frame) -> list[Value]:
        results: list[Value] = [None] * len(frame.values)
        rows: Sequence[int] = range(len(results))
        for test, value in branches:
            frame.run.budget.tick()
            verdicts = evaluate_rows(test, frame, rows)
            chosen = list(compress(rows, verdicts))
            fill(results, chosen, evaluate_rows(value, frame, chosen))
            rows = list(compress(rows, map(not_, verdicts)))
        return fill(results, rows, evaluate_rows(fallback, frame, rows))

    return evaluate
