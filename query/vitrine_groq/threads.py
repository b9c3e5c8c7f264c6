"""Runs what cannot tick in a thread, while the query that waits for it goes on ticking."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from typing import TypeVar

from vitrine_groq.budget import Budget

T = TypeVar("T")

_thread = ThreadPoolExecutor(1, "vitrine_groq")
_imported: set[str] = set()


def in_thread(work: Callable[[], T], budget: Budget) -> T:
    """The work cannot be stopped once it has begun, so the caller must have bounded its time."""
    future = _thread.submit(work)
    try:
        while not wait([future], 0.001).done:
            budget.tick()
    finally:
        future.cancel()
    return future.result()


def preload(module: str, budget: Budget) -> None:
    """Call it before importing a module that brings NumPy or Shapely, which take a tenth of a second or more."""
    if module not in _imported:
        in_thread(lambda: import_module(module), budget)
        _imported.add(module)
