"""Progress bars for long work. They are drawn only in a command whose standard error is a terminal.

Anywhere else, as in a server, these functions do nothing, so code of any layer may call them.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

T = TypeVar("T")


class _Display:
    """One bar for each piece of work under way. It is wiped when the last ends, so that results print cleanly."""

    def __init__(self) -> None:
        self.enabled = False
        self.bars: Progress | None = None
        self._lock = threading.Lock()

    @contextmanager
    def bar(self, label: str, total: int | None) -> "Iterator[tuple[Progress, TaskID]]":
        with self._lock:
            bars = self.bars = self.bars or _start_bars()
            task = bars.add_task(label, total=total)
        try:
            yield bars, task
        finally:
            with self._lock:
                bars.refresh()
                bars.remove_task(task)
                if not bars.tasks:
                    self.stop()

    def stop(self) -> None:
        if self.bars:
            self.bars.stop()
        self.bars = None


_display = _Display()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Goes around a whole command."""
    _display.enabled = sys.stderr is not None and sys.stderr.isatty()
    try:
        yield
    finally:
        _display.enabled = False
        _display.stop()


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each further amount done. Work that never calls it shows only its time."""
    if not _display.enabled:
        yield lambda amount: None
        return
    with _display.bar(label, total) as (bars, task):
        yield lambda amount: bars.advance(task, amount)


def tracked(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """The items, counted as they are taken."""

    def counted() -> Iterator[T]:
        with _display.bar(label, len(items) if total is None and isinstance(items, Sized) else total) as (bars, task):
            yield from bars.track(items, total=total, task_id=task)

    return counted() if _display.enabled else items


@contextmanager
def tracked_file(stream: BinaryIO, label: str) -> Iterator[BinaryIO]:
    """The stream, with its bytes counted as they are read. A pipe has no total."""
    if not _display.enabled:
        yield stream
        return
    size = os.fstat(stream.fileno()).st_size
    with _display.bar(label, None) as (bars, task):
        reader = bars.wrap_file(stream, total=size, task_id=task)
        shown = next(each for each in bars.tasks if each.id == task)
        shown.total, shown.fields["is_bytes"] = size or None, True
        yield reader


def _start_bars() -> "Progress":
    from rich import progress as rich
    from rich.console import Console
    from rich.text import Text

    class Amount(rich.DownloadColumn):
        def render(self, task: rich.Task) -> Text:
            if task.fields.get("is_bytes"):
                return super().render(task)
            return Text("/".join(f"{count:,.0f}" for count in (task.completed, task.total) if count))

    columns = rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), Amount(), rich.TimeElapsedColumn()
    bars = rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bars.start()
    return bars
