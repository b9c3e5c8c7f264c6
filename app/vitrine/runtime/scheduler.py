"""Runs engine work on the event loop in slices, so that a costly query neither stalls others nor needs a thread.

Work starts at once in a greenlet, and a cheap query is done before its first pause. Work that pauses queues with
the other costly work, one slice to a turn of the loop, so a new call waits for a few slices however many are running.
"""

import asyncio
import gc
import threading
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from greenlet import getcurrent, greenlet

T = TypeVar("T")

# A full collection over all that a costly query has built stalls every call, and finds nothing: values hold no cycles.
RARE_FULL_COLLECTION = 2000
_USUAL_THRESHOLDS = gc.get_threshold()

_costly: set[greenlet] = set()
_queues: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


class _Idle(threading.local):
    """A finished greenlet is used again: a new one maps memory for its frames, which costs more than a cheap query."""

    worker: greenlet | None = None


_idle = _Idle()


def pause() -> None:
    """Lets the event loop run. This is the `pause` of a Budget whose work runs in `cooperatively`."""
    cast(greenlet, getcurrent().parent).switch()


def wait(awaitable: Awaitable[object]) -> None:
    """Awaits, from within work that runs in `cooperatively`. An exception ends the work, and goes to its caller."""
    cast(greenlet, getcurrent().parent).switch(awaitable)


async def cooperatively(work: Callable[[], T]) -> T:
    """The result of the work. Cancelling the caller ends the work where it last paused."""
    worker, _idle.worker = _idle.worker or greenlet(_work_on), None
    worker.parent = getcurrent()
    tray: list[Any] = [work]
    outcome = worker.switch(tray)
    if not tray:
        await _take_turns(worker, tray, outcome)
    _idle.worker = worker
    result: T = tray.pop()
    return result


async def _take_turns(worker: greenlet, tray: list[Any], awaited: Awaitable[object] | None) -> None:
    _costly.add(worker)
    gc.set_threshold(*_USUAL_THRESHOLDS[:2], RARE_FULL_COLLECTION)
    try:
        while not tray:
            if awaited:
                await awaited
            async with _queues.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                await asyncio.sleep(0)
                awaited = worker.switch()
    finally:
        _costly.remove(worker)
        if not _costly:
            gc.set_threshold(*_USUAL_THRESHOLDS)
        if not tray and not worker.dead:
            worker.throw()


def _work_on(tray: list[Any]) -> None:
    """Swaps the work in each tray for its result, and keeps neither while it waits for the next."""
    while True:
        tray.append(tray.pop()())
        tray = cast(greenlet, getcurrent().parent).switch()
