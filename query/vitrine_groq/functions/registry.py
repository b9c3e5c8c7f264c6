"""Where a function is declared: its name, its arity, and what the planner must know about it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

Need = Literal["budget", "now", "this"]
F = TypeVar("F", bound=Callable[..., Any])

ITEM_BYTES = 8
"""What a function charges the budget for each place in an array that it makes."""


class Function(NamedTuple):
    name: str
    apply: Callable[..., Any]
    """Takes what `needs` names, in that order, and then the values of the arguments."""
    least: int
    most: int | None
    needs: tuple[Need, ...]
    """The query's Budget, its instant, or `@`. Given those and its arguments, a function is pure."""
    opaque: bool
    """Whether it can make a datetime or a path, which the result must then be cleared of."""


FUNCTIONS: dict[str, Function] = {}


def function(
    name: str, arity: int | tuple[int, int | None], *, needs: tuple[Need, ...] = (), opaque: bool = False
) -> Callable[[F], F]:
    least, most = (arity, arity) if isinstance(arity, int) else arity

    def declare(apply: F) -> F:
        FUNCTIONS[name] = Function(name, apply, least, most, needs, opaque)
        return apply

    return declare
