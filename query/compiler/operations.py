"""Comparisons and arithmetic. query/operators.py defines them; the loops here are short cuts for common types."""

import operator
from collections.abc import Hashable
from itertools import repeat

from query import operators
from query.budget import Budget
from query.compiler.calls import apply_to_rows
from query.compiler.dispatch import Compiler, Constant, compiles
from query.compiler.frame import Evaluator, Frame
from query.compiler.matching import compile_match
from query.planner.plan import MIRRORED
from query.syntax import Arithmetic, Comparison, InRange, Sign
from query.values import NUMBERS, RANKS, Value, equality_key

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@compiles(Comparison)
def _comparison(node: Comparison, compile: Compiler) -> Evaluator:
    name = node.operator
    if name == "match":
        return compile_match(node, compile)
    if constant := compile.constant(node.right):
        left = compile(node.left)
        if name == "in":
            return _in_constant(left, constant, compile.slot())
        return lambda frame: _against(name, left(frame), constant(frame))
    right = compile(node.right)
    if name != "in" and (other := compile.constant(node.left)):
        return lambda frame: _against(MIRRORED[name], right(frame), other(frame))
    left, compare = compile(node.left), operators.COMPARISONS[name]
    if name == "in":
        return lambda frame: apply_to_rows(compare, (left(frame), right(frame)), frame.run.budget)
    return lambda frame: list(map(compare, left(frame), right(frame)))


def _against(name: str, values: list[Value], constant: Value) -> list[Value]:
    kind = type(constant)
    if name in _ORDERINGS and (kind is str or kind in NUMBERS):
        holds, kinds = _ORDERINGS[name], (str,) if kind is str else (int, float)
        return [holds(value, constant) if type(value) in kinds else None for value in values]
    if name not in _ORDERINGS:
        if constant is None or kind is bool:
            return list(map(operator.is_ if name == "==" else operator.is_not, values, repeat(constant)))
        if kind in RANKS and constant not in (0, 1):  # Python would take those for false and true.
            return list(map(operator.eq if name == "==" else operator.ne, values, repeat(constant)))
    return list(map(operators.COMPARISONS[name], values, repeat(constant)))


def _in_constant(left: Evaluator, constant: Constant, slot: int) -> Evaluator:
    def evaluate(frame: Frame) -> list[Value]:
        values, collection = left(frame), constant(frame)
        if type(collection) is not list:
            return list(map(operators.is_in, values, repeat(collection)))
        known, members = frame.run.constants.get(slot, (None, None))
        if known is not collection:
            members = _members(collection, frame.run.budget)
            frame.run.constants[slot] = collection, members
        return [(value if type(value) is str else equality_key(value)) in members for value in values]

    return evaluate


def _members(collection: list[Value], budget: Budget) -> set[Hashable]:
    members = set(map(equality_key, budget.paced(collection)))
    members.discard(None)
    return members


@compiles(InRange)
def _in_range(node: InRange, compile: Compiler) -> Evaluator:
    value, start, end = compile(node.value), compile(node.start), compile(node.end)
    return lambda frame: list(map(operators.in_range, value(frame), start(frame), end(frame), repeat(node.inclusive)))


@compiles(Sign)
def _sign(node: Sign, compile: Compiler) -> Evaluator:
    operand, sign = compile(node.operand), operators.SIGNS[node.operator]
    return lambda frame: list(map(sign, operand(frame)))


@compiles(Arithmetic)
def _arithmetic(node: Arithmetic, compile: Compiler) -> Evaluator:
    first, *others = [compile(operand) for operand in node.operands]
    steps = list(zip(node.operators, others, strict=True))

    def evaluate(frame: Frame) -> list[Value]:
        values = first(frame)
        for name, operand in steps:
            values = _calculate(name, values, operand(frame), frame.run.budget)
        return values

    return evaluate


def _calculate(name: str, lefts: list[Value], rights: list[Value], budget: Budget) -> list[Value]:
    calculate = operators.ARITHMETIC[name]
    if name == "+" and not {str, list, dict}.isdisjoint(map(type, lefts)):
        return apply_to_rows(calculate, (lefts, rights), budget)
    budget.tick()
    return [
        None if left is None or right is None else calculate(left, right)
        for left, right in zip(lefts, rights, strict=True)
    ]
