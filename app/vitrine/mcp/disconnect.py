"""Stops the work of a request whose client has gone."""

import asyncio
from types import TracebackType

from starlette.types import Receive


class CancelOnDisconnect:
    """A block that is cancelled, and left quietly, when the client disconnects. Enter it once the body is read.

    The task that watches the connection starts only once the block awaits, so a quick call does not pay for one.
    """

    __slots__ = ("_cancelled", "_receive", "_watch")

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._cancelled: asyncio.Task[object] | None = None

    def __enter__(self) -> None:
        loop = asyncio.get_running_loop()
        self._watch: asyncio.Handle | asyncio.Task[None] = loop.call_soon(self._start, asyncio.current_task(loop))

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> bool:
        self._watch.cancel()
        # A cancellation from elsewhere, such as shutdown, still goes on its way.
        return self._cancelled is not None and self._cancelled.uncancel() == 0 and kind is asyncio.CancelledError

    def _start(self, work: "asyncio.Task[object] | None") -> None:
        assert work is not None
        self._watch = asyncio.create_task(self._cancel_on_disconnect(work))

    async def _cancel_on_disconnect(self, work: "asyncio.Task[object]") -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._cancelled = work
        work.cancel()
