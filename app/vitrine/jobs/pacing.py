"""Makes a loop over a stream pause as a costly query does, so that writing an export does not hold up other calls."""

from collections.abc import AsyncIterator
from time import monotonic
from typing import TypeVar

from vitrine.runtime.scheduler import cooperatively, pause
from vitrine_groq import Json
from vitrine_groq.budget import PAUSE_INTERVAL_SECONDS

T = TypeVar("T")


async def paced(items: AsyncIterator[T]) -> AsyncIterator[T]:
    resumed = monotonic()
    async for item in items:
        yield item
        if monotonic() - resumed > PAUSE_INTERVAL_SECONDS:
            await cooperatively(pause)
            resumed = monotonic()


def paced_rows(batches: AsyncIterator[list[Json]]) -> AsyncIterator[Json]:
    return paced(row async for batch in batches for row in batch)
