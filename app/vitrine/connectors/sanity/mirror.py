"""Copies a Content Lake dataset into the database, and keeps the copy up.

The follower opens the listener first and exports second, so no write falls between the two. After any gap it starts
again from there. Its heartbeat says until when the copy is known to be complete, and gateways refuse an old one.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, suppress
from tempfile import TemporaryFile
from typing import IO

from vitrine.connectors.sanity.events import EventReader
from vitrine.connectors.sanity.sequencing import Mutation, Sequencer, revision_of
from vitrine.content.boundary import shown
from vitrine.database.database import Database
from vitrine.runtime.errors import Unavailable, UserError, for_operator
from vitrine.sources.files.records import parse_json
from vitrine.sources.importing import Outcome, import_documents, record_heartbeat, write_changes
from vitrine.sources.sanity.client import Client, Refused, describe_error
from vitrine_groq import Document, Json

HEARTBEAT_SECONDS = 0.5
WELCOME_SECONDS = 30
FIRST_PAUSE_SECONDS = 0.5
MAX_PAUSE_SECONDS = 30


class Mirror:
    def __init__(
        self, client: Client, database: Database, dataset: str, *, allow_empty: bool = False, allow_shrink: bool = False
    ) -> None:
        self._client = client
        self._database = database
        self._dataset = dataset
        self._allow_empty = allow_empty
        self._allow_shrink = allow_shrink

    async def copy(self) -> Outcome:
        """Makes the dataset equal to the upstream one, once."""
        return await self._import({}, followed=False)

    async def follow(self, copied: Callable[[Outcome], None], interrupted: Callable[[str], None]) -> None:
        """Runs until it is cancelled, or until Sanity gives a refusal that trying again cannot mend."""
        pause = FIRST_PAUSE_SECONDS
        while True:
            started = time.monotonic()
            try:
                await self._follow_until_a_gap(copied)
            except Refused:
                raise
            except Unavailable as gap:
                # Each attempt costs an export, so one that fails soon makes the next wait longer.
                lasted = time.monotonic() - started > 2 * MAX_PAUSE_SECONDS
                pause = FIRST_PAUSE_SECONDS if lasted else pause
                interrupted(f"{for_operator(gap)} Catching up in {pause:g} s.")
            await asyncio.sleep(pause)
            pause = min(2 * pause, MAX_PAUSE_SECONDS)

    async def _follow_until_a_gap(self, copied: Callable[[Outcome], None]) -> None:
        listener = _Listener(self._client)
        try:
            await listener.welcome()
            revisions: dict[str, str] = {}
            outcome = await self._import(revisions, followed=True)
            sequencer = Sequencer(revisions)
            await self._step(listener, sequencer)
            copied(outcome)
            while True:
                await listener.news(HEARTBEAT_SECONDS)
                await self._step(listener, sequencer)
        finally:
            await listener.close()

    async def _step(self, listener: "_Listener", sequencer: Sequencer) -> None:
        """Writes what has arrived, with the heartbeat. A dead listener's is set back to its last sign of life."""
        failure, now = listener.failure, time.monotonic()
        changes = sequencer.take(listener.drain())
        complete_until = min(sequencer.complete_until(now), listener.heard if failure else now)
        await asyncio.to_thread(self._write, changes, complete_until)
        if failure:
            raise failure

    def _write(self, changes: dict[str, Document | None], complete_until: float) -> None:
        kept = {key: document for key, document in changes.items() if document and _is_content(document)}
        with self._database.transaction() as connection:
            write_changes(connection, self._dataset, kept.values(), changes.keys() - kept.keys())
            record_heartbeat(connection, self._dataset, time.monotonic() - complete_until)

    async def _import(self, revisions: dict[str, str], *, followed: bool) -> Outcome:
        """Through a file, so that neither memory nor a database transaction is held for as long as the download."""
        complete_at = time.monotonic() if followed else None  # an export may lack what is written while it runs
        with TemporaryFile() as export:
            async with aclosing(self._client.export()) as chunks:
                async for chunk in chunks:
                    export.write(chunk)
            export.seek(0)
            documents = filter(_is_content, self._documents(export, revisions))
            outcome = await asyncio.to_thread(
                import_documents,
                self._database,
                self._dataset,
                documents,
                replace=True,
                allow_shrink=self._allow_shrink,
                complete_at=complete_at,
            )
        # The token and the dataset have been seen to be right, so from now on a smaller export is the truth.
        self._allow_empty = self._allow_shrink = True
        return outcome

    def _documents(self, export: IO[bytes], revisions: dict[str, str]) -> Iterator[Document]:
        for number, line in enumerate(export, 1):
            try:
                document: Json = None if line.isspace() else parse_json(line, "Sanity's export", number)
            except UserError as problem:
                raise Unavailable(str(problem)) from None
            match document:
                case {"_id": str(document_id)} if document_id not in revisions:
                    revisions[document_id] = revision_of(document)
                    yield document
                case {"error": _}:  # how an export that has begun with a 200 fails
                    raise Unavailable(f"Sanity's export failed: {self._client.redacted(describe_error(line))}")
                case _ if document is not None:
                    raise Unavailable(f"Sanity's export:{number}: lacks an _id, or repeats one")
        if not revisions and not self._allow_empty:
            raise Refused(
                "Sanity's export has no documents. A private dataset needs SANITY_TOKEN; an empty one, --allow-empty."
            )


def _is_content(document: Document) -> bool:
    """No View shows the CMS's secrets, so they are not stored either."""
    return shown({document["_id"]: document}, "raw", document["_id"]) is not None


class _Listener:
    """One connection, read in the background so that it stays alive during an export."""

    def __init__(self, client: Client) -> None:
        self.heard = time.monotonic()
        self.failure: Exception | None = None
        self._client = client
        self._welcomed = False
        self._mutations: list[Mutation] = []
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    async def welcome(self) -> None:
        await self.news(WELCOME_SECONDS)
        if not self._welcomed:
            raise self.failure or Unavailable("Sanity's listener sent no welcome.")

    async def news(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), seconds)
        self._changed.clear()

    def drain(self) -> list[Mutation]:
        mutations, self._mutations = self._mutations, []
        return mutations

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        reader = EventReader()
        try:
            async with aclosing(self._client.listen()) as chunks:
                async for chunk in chunks:
                    for name, data in reader.feed(chunk):
                        self._receive(name, data)
                    self.heard = time.monotonic()
            self.heard = time.monotonic()
            self.failure = Unavailable("Sanity closed the listener.")
        except Exception as error:  # whatever it is, the follower must stop vouching for the copy
            self.failure = error
        self._changed.set()

    def _receive(self, name: str, data: bytes) -> None:
        if name in ("channelError", "disconnect", "error"):
            failure = Refused if name == "disconnect" else Unavailable
            raise failure(f"Sanity ended the listener: {self._client.redacted(describe_error(data))}")
        if name == "reset" or (name == "welcome" and self._welcomed):
            raise Unavailable("Sanity restarted the listener.")
        if name == "welcome":
            self._welcomed = True
            self._changed.set()
        elif name == "mutation":
            self._mutations.append(Mutation.read(data, time.monotonic()))
            self._changed.set()
