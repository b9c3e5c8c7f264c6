"""Receives every mutation of a dataset, across the many connections that this takes.

Sanity closes a listener after 30 minutes, so the next connection is opened before then, and the two overlap. One that
ends unexpectedly is resumed from its last event. Sanity may decline to resume, and only then are events lost.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from vitrine.connectors.sanity.events import EventReader
from vitrine.connectors.sanity.sequencing import Mutation
from vitrine.runtime.errors import Unavailable
from vitrine.sources.api_client import Disconnected, Refused
from vitrine.sources.sanity.client import Client

RENEW_SECONDS = 25 * 60
OVERLAP_SECONDS = 10  # for the old connection to deliver what happened before the new one was welcomed
WELCOME_SECONDS = 30
RESUME_PAUSES = (0.25, 1, 3, 10)  # the seconds before each attempt to resume
REPEAT_SECONDS = 120  # how long an event is remembered, so that the other connection's copy is recognised


class Listener:
    """Reads in the background, so that it keeps up during an export. `notify` is called when there is news."""

    def __init__(self, client: Client, notify: Callable[[], None]) -> None:
        self.failure: Exception | None = None  # once set, events may be missing
        self._client = client
        self._notify = notify
        self._mutations: list[Mutation] = []
        self._recent: dict[tuple[str | None, ...], float] = {}
        self._connections: list[_Connection] = []  # the one that is relied on, and then any that is to replace it
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Returns once Sanity has welcomed the listener. Every later mutation will be received."""
        await self._connect(None)
        self._task = asyncio.create_task(self._stay_connected())

    def heard_until(self) -> float:
        """The monotonic time up to which mutations have been received: now, or the last sign of life."""
        current = self._connections[0]
        return current.heard if self.failure or current.reading.done() else time.monotonic()

    def drain(self) -> list[Mutation]:
        mutations, self._mutations = self._mutations, []
        return mutations

    async def close(self) -> None:
        tasks = [*filter(None, [self._task]), *(each.reading for each in self._connections)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _stay_connected(self) -> None:
        try:
            while True:
                current = self._connections[0]
                if await current.ends_within(RENEW_SECONDS):
                    await self._resume(current)
                else:
                    await self._overlap(current)
                self._connections.pop(0).reading.cancel()
        except Exception as error:  # whatever it is, the copy can no longer be called complete
            self.failure = error
            self._notify()

    async def _resume(self, ended: "_Connection") -> None:
        cause = ended.reading.result()
        if not isinstance(cause, Disconnected) or ended.events.last_id is None:
            raise cause
        for pause in RESUME_PAUSES:
            await asyncio.sleep(pause)
            try:
                if await self._connect(ended.events.last_id) == "welcomeback":
                    return
                raise Unavailable("Sanity could not resume the listener.")
            except Disconnected:
                self._connections.pop()
        raise cause

    async def _overlap(self, current: "_Connection") -> None:
        await self._connect(None)
        if await current.ends_within(OVERLAP_SECONDS):
            raise current.reading.result()

    async def _connect(self, last_event_id: str | None) -> str:
        """Adds a connection, and gives the name of the event with which Sanity greeted it."""
        connection = _Connection(self._client, last_event_id, self._receive)
        self._connections.append(connection)
        outcomes: list[asyncio.Future[Any]] = [connection.greeting, connection.reading]
        await asyncio.wait(outcomes, timeout=WELCOME_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if connection.greeting.done():
            return connection.greeting.result()
        raise connection.reading.result() if connection.reading.done() else Unavailable("Sanity sent no welcome.")

    def _receive(self, mutation: Mutation) -> None:
        while self._recent and self._recent[oldest := next(iter(self._recent))] < mutation.arrived - REPEAT_SECONDS:
            del self._recent[oldest]
        identity = mutation.transaction, mutation.document_id, mutation.previous, mutation.revision
        if identity not in self._recent:
            self._recent[identity] = mutation.arrived
            self._mutations.append(mutation)
            self._notify()


class _Connection:
    def __init__(self, client: Client, last_event_id: str | None, receive: Callable[[Mutation], None]) -> None:
        self.events = EventReader(last_event_id)
        self.heard = time.monotonic()
        self.greeting: asyncio.Future[str] = asyncio.Future()
        self._client = client
        self._receive = receive
        self.reading = asyncio.create_task(self._read())

    async def ends_within(self, seconds: float) -> bool:
        await asyncio.wait([self.reading], timeout=seconds)
        return self.reading.done()

    async def _read(self) -> Exception:
        """Gives the reason why the connection ended."""
        try:
            async with aclosing(self._client.listen(self.events.last_id)) as chunks:
                async for chunk in chunks:
                    for name, data in self.events.feed(chunk):
                        self._handle(name, data)
                    self.heard = time.monotonic()
        except Exception as error:
            return error
        self.heard = time.monotonic()
        return Disconnected("Sanity closed the listener.")

    def _handle(self, name: str, data: bytes) -> None:
        if name in ("channelError", "disconnect", "error"):
            failure = Refused if name == "disconnect" else Unavailable
            raise failure(f"Sanity ended the listener: {self._client.described(data)}")
        if name == "reset" or (name == "welcome" and self.greeting.done()):
            raise Unavailable("Sanity restarted the listener.")
        if name in ("welcome", "welcomeback") and not self.greeting.done():
            self.greeting.set_result(name)
        elif name == "mutation":
            self._receive(Mutation.read(data, time.monotonic()))
