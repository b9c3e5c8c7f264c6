"""Finishes the index builds that calls had no time for."""

import asyncio
import logging

from vitrine.runtime.scheduler import in_background, pause
from vitrine_groq import Budget, Dataset

log = logging.getLogger(__name__)


class BackgroundBuilds:
    """One source's builds: at most one task for each perspective."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def resume(self, perspective: str, dataset: Dataset) -> None:
        if dataset.has_unfinished_builds and perspective not in self._tasks:
            task = self._tasks[perspective] = asyncio.create_task(self._build(dataset))
            task.add_done_callback(lambda _: self._tasks.pop(perspective))

    async def stop(self) -> None:
        """Lets go of the datasets. The work done so far stays in their caches."""
        if tasks := list(self._tasks.values()):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _build(self, dataset: Dataset) -> None:
        try:
            await in_background(lambda: dataset.continue_builds(Budget(pause=pause)))
        except Exception:
            log.exception("Building an index in the background failed")
