"""Stops the work of a request whose client has gone."""

import asyncio
from types import TracebackType

from starlette.types import Receive


class UntilHangUp:
    """A block that is cancelled, and left quietly, when the client disconnects. Enter it once the body is read.

    Watching takes a task. It is started by the event loop, so a call that never waits finishes first and has none.
    """

    __slots__ = ("_hung_up", "_receive", "_watch")

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._hung_up: asyncio.Task[object] | None = None

    def __enter__(self) -> None:
        loop = asyncio.get_running_loop()
        self._watch: asyncio.Handle | asyncio.Task[None] = loop.call_soon(self._start, asyncio.current_task(loop))

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> bool:
        self._watch.cancel()
        # A cancellation from elsewhere, such as shutdown, still goes on its way.
        return self._hung_up is not None and self._hung_up.uncancel() == 0 and kind is asyncio.CancelledError

    def _start(self, work: "asyncio.Task[object] | None") -> None:
        assert work is not None
        self._watch = asyncio.create_task(self._cancel_on_disconnect(work))

    async def _cancel_on_disconnect(self, work: "asyncio.Task[object]") -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._hung_up = work
        work.cancel()
