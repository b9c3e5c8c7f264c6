"""The operators, on single values. `match` is in `text/matching.py`."""

import math
import operator
from collections.abc import Callable
from datetime import datetime

from vitrine_groq.values import NUMBERS, Path, Value, add_seconds, comparable, equal, number, rounded

Binary = Callable[[Value, Value], Value]


def add(left: Value, right: Value) -> Value:
    """The one operator that can build something big: the caller charges for strings, arrays and objects."""
    kind, other = type(left), type(right)
    if kind in NUMBERS:
        if other in NUMBERS:
            return _sum(left, right)
        return add_seconds(right, left) if other is datetime else None
    if kind is datetime:
        return add_seconds(left, right) if other in NUMBERS else None
    if kind is not other:
        return None
    if kind is str or kind is list:
        return left + right
    return left | right if kind is dict else None


def subtract(left: Value, right: Value) -> Value:
    kind, other = type(left), type(right)
    if kind in NUMBERS:
        return _sum(left, -right) if other in NUMBERS else None
    if kind is not datetime:
        return None
    if other is datetime:
        return number((left - right).total_seconds())
    return add_seconds(left, -right) if other in NUMBERS else None


def _sum(left: float, right: float) -> Value:
    try:
        return number(float(left) + right)
    except OverflowError:
        return None


def _numeric(calculate: Callable[[float, float], float]) -> Binary:
    def apply(left: Value, right: Value) -> Value:
        if type(left) not in NUMBERS or type(right) not in NUMBERS:
            return None
        try:
            return number(calculate(float(left), right))
        except (ArithmeticError, ValueError):  # where a double would be infinite or not a number
            return None

    return apply


def _ordering(holds: Callable[[Value, Value], bool]) -> Binary:
    def apply(left: Value, right: Value) -> bool | None:
        return holds(rounded(left), rounded(right)) if comparable(left, right) else None

    return apply


def differs(left: Value, right: Value) -> bool:
    return not equal(left, right)


def is_in(value: Value, collection: Value, tick: Callable[[], None] = lambda: None) -> bool | None:
    if type(collection) is list:
        if type(value) is str:
            return value in collection
        return any(equal(value, item) for item in collection)
    if type(collection) is Path:
        text = value.pattern if type(value) is Path else value
        return collection.matches(text, tick) if type(text) is str else None
    return None


def plus(value: Value) -> Value:
    return value if type(value) in NUMBERS else None


def minus(value: Value) -> Value:
    return number(-value) if type(value) in NUMBERS else None


ARITHMETIC: dict[str, Binary] = {
    "+": add,
    "-": subtract,
    "*": _numeric(operator.mul),
    "/": _numeric(operator.truediv),
    "%": _numeric(math.fmod),  # takes the sign of the dividend, unlike Python's `%`
    "**": _numeric(math.pow),
}
COMPARISONS: dict[str, Binary] = {
    "==": equal,
    "!=": differs,
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "in": is_in,
}
SIGNS: dict[str, Callable[[Value], Value]] = {"+": plus, "-": minus}
