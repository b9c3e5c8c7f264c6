"""How many bytes of memory JSON values take."""

from gc import get_referents
from itertools import compress, repeat
from operator import is_not
from sys import getsizeof
from typing import Any

from vitrine_groq.budget import Budget

_VALUES_PER_TICK = 4096


def deep_size(values: list[Any], budget: Budget) -> int:
    """The values and all that they contain. An object's keys are left out, since documents share them."""
    size, pending = 0, values.copy()
    while pending:
        budget.tick()
        batch = pending[-_VALUES_PER_TICK:]
        del pending[-_VALUES_PER_TICK:]
        size += sum(map(getsizeof, batch))
        pending += get_referents(*[value for value in batch if type(value) is dict or type(value) is list])
    return size


def copied_size(value: Any, original: Any, budget: Budget) -> int:
    """The parts of an edited copy that it does not share with the original."""
    if value is original:
        return 0
    size = getsizeof(value)
    if type(value) is dict and isinstance(original, dict):
        for name in compress(value, map(is_not, value.values(), map(original.get, value))):
            size += copied_size(value[name], original.get(name), budget)
    elif type(value) is list and isinstance(original, list):
        budget.tick()
        size += sum(map(copied_size, value, original, repeat(budget)))
    return size
