"""Comparisons and arithmetic. operators.py defines them; the loops here are short cuts for common types."""

import operator
from itertools import chain, repeat
from types import NoneType

from vitrine_groq import operators
from vitrine_groq.budget import Budget
from vitrine_groq.executor.calls import apply_to_rows
from vitrine_groq.executor.dispatch import Compiler, Constant, compiles
from vitrine_groq.executor.frame import BATCH, Evaluator, Frame
from vitrine_groq.executor.matching import compile_match
from vitrine_groq.executor.ordering import are_exact
from vitrine_groq.indexes.postings import equality_keys, literal_start
from vitrine_groq.planner.plan import MIRRORED
from vitrine_groq.syntax import Arithmetic, Comparison, InRange, Sign
from vitrine_groq.values import MAX_EXACT_INTEGER, NUMBERS, RANKS, Path, Value, equality_key

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NATIVE = {"==": operator.eq, "!=": operator.ne, **_ORDERINGS}
_NATIVE_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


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
    left = compile(node.left)
    if name == "in":
        return lambda frame: _among(left(frame), right(frame), frame.run.budget)
    return lambda frame: _between(name, left(frame), right(frame))


def _among(values: list[Value], collections: list[Value], budget: Budget) -> list[Value]:
    def is_in(value: Value, collection: Value) -> Value:
        if type(collection) is list and len(collection) > BATCH:
            return any(operators.is_in(value, batch) for batch in budget.batches(collection, BATCH))
        return operators.is_in(value, collection)

    return apply_to_rows(is_in, (values, collections), budget)


def _between(name: str, lefts: list[Value], rights: list[Value]) -> list[Value]:
    kinds = {*map(type, lefts), *map(type, rights)}
    if name not in _ORDERINGS:
        kinds.discard(NoneType)
    is_native = kinds == {str} or (kinds <= NUMBERS and are_exact(rights))
    return list(map(_NATIVE[name] if is_native else operators.COMPARISONS[name], lefts, rights))


def _against(name: str, values: list[Value], constant: Value) -> list[Value]:
    kind = type(constant)
    if kind in NUMBERS and abs(constant) >= MAX_EXACT_INTEGER:  # Python would not round the values to doubles.
        return list(map(operators.COMPARISONS[name], values, repeat(constant)))
    if name in _ORDERINGS and (kind is str or kind in NUMBERS):
        holds, kinds = _ORDERINGS[name], (str,) if kind is str else (int, float)
        return [holds(value, constant) if type(value) in kinds else None for value in values]
    if name not in _ORDERINGS:
        if constant is None or kind is bool:
            return list(map(operator.is_ if name == "==" else operator.is_not, values, repeat(constant)))
        if kind in RANKS and constant not in (0, 1):  # Python would take those for false and true.
            return list(map(_NATIVE[name], values, repeat(constant)))
    return list(map(operators.COMPARISONS[name], values, repeat(constant)))


def _in_constant(left: Evaluator, constant: Constant, slot: int) -> Evaluator:
    def evaluate(frame: Frame) -> list[Value]:
        values, collection = left(frame), constant(frame)
        if type(collection) is not list:
            return _in_path(values, collection) if type(collection) is Path else [None] * len(values)
        known, members = frame.run.constants.get(slot, (None, None))
        if known is not collection:
            members = equality_keys(collection, frame.run.budget)
            frame.run.constants[slot] = collection, members
        return [(value if type(value) is str else equality_key(value)) in members for value in values]

    return evaluate


def _in_path(values: list[Value], path: Path) -> list[Value]:
    start = literal_start(path)
    return [
        False if type(value) is str and not value.startswith(start) else operators.is_in(value, path)
        for value in values
    ]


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
    kinds = set(map(type, lefts))
    if name == "+" and not kinds.isdisjoint((str, list, dict)):
        return apply_to_rows(calculate, (lefts, rights), budget)
    budget.tick()
    if name in _NATIVE_ARITHMETIC and kinds == {int} == set(map(type, rights)):
        results = list(map(_NATIVE_ARITHMETIC[name], lefts, rights))
        if are_exact(chain(lefts, rights, results)):
            return results
    return [
        None if left is None or right is None else calculate(left, right)
        for left, right in zip(lefts, rights, strict=True)
    ]
