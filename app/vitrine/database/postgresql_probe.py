"""Reads revisions from PostgreSQL, which every call does.

It drives libpq from the event loop directly. That takes a quarter of the CPU time of psycopg's own `execute`, which
would add about a fifth to a lookup.
"""

import asyncio

import orjson
import psycopg
from psycopg import pq
from sqlalchemy import Engine

from vitrine.database.failures import DatabaseUnavailable
from vitrine.database.revisions import CLOCK

ANSWER_SECONDS = 5

_QUERY = f"""
    SELECT json_object_agg(name, revision) FROM (
        SELECT name, revision FROM revisions
        UNION ALL SELECT '{CLOCK}', (date_part('epoch', now()) * 1000)::bigint
    ) AS known""".encode()
_STATEMENT = b"vitrine_revisions"


class PostgresqlProbe:
    """One query at a time on one connection. Calls that arrive during a query share the next, never that one."""

    def __init__(self, engine: Engine) -> None:
        self._options = engine.dialect.create_connect_args(engine.url)[1]
        self._link: _Link | None = None
        self._waiting: list[asyncio.Future[dict[str, int]]] = []
        self._task: asyncio.Task[None] | None = None

    async def read(self) -> dict[str, int]:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append(answer)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._serve())
        known: dict[str, int] = await answer
        return known

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    async def _serve(self) -> None:
        while self._waiting:
            answers, self._waiting = self._waiting, []
            try:
                known = await self._query()
            except Exception as error:
                self.close()
                for answer in answers:
                    if not answer.done():
                        answer.set_exception(DatabaseUnavailable(error))
            else:
                for answer in answers:
                    if not answer.done():
                        answer.set_result(known)

    async def _query(self) -> dict[str, int]:
        if self._link:
            try:
                return await self._link.revisions()
            except psycopg.OperationalError:  # the server may have restarted since the last call
                self.close()
        self._link = _Link(await psycopg.AsyncConnection.connect(**self._options))
        await self._link.prepare()
        return await self._link.revisions()


class _Link:
    """A connection whose socket stays registered with the loop, which saves two system calls a query."""

    def __init__(self, connection: psycopg.AsyncConnection[object]) -> None:
        self._connection = connection
        self._pq = connection.pgconn
        self._socket = self._pq.socket
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._socket, self._receive)
        self._reply: asyncio.Future[pq.abc.PGresult] | None = None
        self._result: pq.abc.PGresult | None = None

    async def prepare(self) -> None:
        self._pq.send_prepare(_STATEMENT, _QUERY)
        await self._finish()

    async def revisions(self) -> dict[str, int]:
        self._pq.send_query_prepared(_STATEMENT, None)
        known: dict[str, int] = orjson.loads((await self._finish()).get_value(0, 0) or b"")
        return known

    def close(self) -> None:
        self._fail(psycopg.OperationalError("the connection was closed"))

    async def _finish(self) -> pq.abc.PGresult:
        self._reply = self._loop.create_future()
        timer = self._loop.call_later(ANSWER_SECONDS, self._give_up)
        try:
            result = await self._reply
        finally:
            timer.cancel()
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.OperationalError(result.get_error_message())
        return result

    def _receive(self) -> None:
        try:
            self._pq.consume_input()
            while self._reply and not self._reply.done() and not self._pq.is_busy():
                if (result := self._pq.get_result()) is not None:
                    self._result = result
                elif self._result is not None:
                    self._reply.set_result(self._result)
                else:
                    raise psycopg.OperationalError("the server sent no result")
        except psycopg.Error as error:
            self._fail(error)

    def _give_up(self) -> None:
        self._receive()  # it may be this process that stalled, with the answer waiting
        if self._reply and not self._reply.done():
            self._fail(TimeoutError(f"no answer in {ANSWER_SECONDS} s"))

    def _fail(self, error: Exception) -> None:
        if self._socket >= 0:
            self._loop.remove_reader(self._socket)
            self._socket = -1
        self._pq.finish()
        if self._reply and not self._reply.done():
            self._reply.set_exception(error)
