"""The stdio transport: one JSON-RPC message a line, answered concurrently."""

import asyncio
import contextlib
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import BinaryIO

from vitrine.mcp import messages
from vitrine.mcp.dispatcher import Connect, dispatch
from vitrine.mcp.messages import MAX_MESSAGE_BYTES, RequestId

MAX_IN_FLIGHT = 64


async def serve_stdio(connect: Connect) -> None:
    """Serves until standard input ends and every request read by then has its answer."""
    channel = _Channel(connect, sys.stdout.buffer)
    lines: asyncio.Queue[bytes | None] = asyncio.Queue(1)
    # A thread reads pipes, files and consoles alike, on every platform. As a daemon it does not hold up an exit.
    threading.Thread(target=_read_into, args=(lines, asyncio.get_running_loop()), daemon=True).start()
    # A stray print would corrupt the stream, and a client that has closed it needs no more answers.
    with contextlib.redirect_stdout(sys.stderr):
        try:
            async with asyncio.TaskGroup() as requests:
                while (line := await lines.get()) is not None:
                    await channel.take(line, requests)
        except* BrokenPipeError:
            pass


class _Channel:
    def __init__(self, connect: Connect, output: BinaryIO) -> None:
        self._connect = connect
        self._output = output
        self._room = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._running: dict[RequestId | None, asyncio.Task[None]] = {}

    async def take(self, line: bytes, requests: asyncio.TaskGroup) -> None:
        if len(line) > MAX_MESSAGE_BYTES:
            await self._write(messages.refused(messages.too_large()).body)
            return
        match payload := messages.decode(line):
            case {"method": "notifications/cancelled", "params": {"requestId": str() | int() as request_id}}:
                if task := self._running.get(request_id):
                    task.cancel()
            case _:
                await self._room.acquire()
                self._track(messages.id_of(payload), requests.create_task(self._answer(payload)))

    def _track(self, request_id: RequestId | None, task: asyncio.Task[None]) -> None:
        def forget(_: object) -> None:
            self._room.release()
            if self._running.get(request_id) is task:
                del self._running[request_id]

        self._running[request_id] = task
        task.add_done_callback(forget)

    async def _answer(self, payload: object) -> None:
        reply = await dispatch(payload, self._connect, None, self._write)
        if reply.body and not messages.is_notification(payload):
            await self._write(reply.body)

    async def _write(self, message: bytes) -> None:
        self._output.write(message + b"\n")
        self._output.flush()


def _read_into(lines: asyncio.Queue[bytes | None], loop: asyncio.AbstractEventLoop) -> None:
    # Not sys.stdin's own buffer: Python aborts at exit if a daemon thread holds its lock.
    with open(sys.stdin.fileno(), "rb", closefd=False) as source, contextlib.suppress(CancelledError):
        for line in _lines(source):
            asyncio.run_coroutine_threadsafe(lines.put(line), loop).result()
        asyncio.run_coroutine_threadsafe(lines.put(None), loop).result()


def _lines(source: BinaryIO) -> Iterator[bytes]:
    """Each line that is not blank. A line over the size limit is cut just past the limit."""
    while line := source.readline(MAX_MESSAGE_BYTES + 1):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = source.readline(MAX_MESSAGE_BYTES)
        if not line.isspace():
            yield line.removesuffix(b"\n")
