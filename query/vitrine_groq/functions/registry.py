"""Where a function is declared: its name, its arity, and what the planner must know about it."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

Need = Literal["budget", "now", "this"]
Argument = Callable[[Sequence[int]], list[Any]]
"""An argument of a batched function: call it with ascending row numbers to evaluate it for those rows."""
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
    """Whether it can make a datetime or a path, which must become a string before the result is returned."""
    batched: bool
    """Whether `apply` takes the range of a batch's rows and then an Argument each, and returns a value for each row."""
    reads_fields: tuple[str, ...] | None
    """The name of every field that it reads inside its arguments, at any depth. None keeps it out of index keys.

    Views share an index unless they hide one of these names, so a name that is missing here is a leak. Give names only
    for a function that never raises, and whose result is at most a few times the size of its arguments.
    """


FUNCTIONS: dict[str, Function] = {}


def function(
    name: str,
    arity: int | tuple[int, int | None],
    *,
    needs: tuple[Need, ...] = (),
    opaque: bool = False,
    batched: bool = False,
    reads_fields: tuple[str, ...] | None = None,
) -> Callable[[F], F]:
    least, most = (arity, arity) if isinstance(arity, int) else arity

    def declare(apply: F) -> F:
        FUNCTIONS[name] = Function(name, apply, least, most, needs, opaque, batched, reads_fields)
        return apply

    return declare
