import asyncio
import threading

import pytest

from tests.app.jobs.exporting import HELD, exporter, shop
from vitrine.sources.local import LocalView


@pytest.fixture
def site(tmp_path):
    return shop(tmp_path)


@pytest.fixture
def agent(site):
    with exporter(site) as agent:
        yield agent


@pytest.fixture
def gate(monkeypatch):
    """Holds every export of the query HELD after its first rows, until it is set. `inside` counts those held."""
    gate, rows = threading.Event(), LocalView.rows
    gate.inside = 0

    async def held_rows(view, text, params, seconds):
        async for batch in rows(view, text, params, seconds):
            yield batch[:5]
            gate.inside += 1
            try:
                while text == HELD and not gate.is_set():  # noqa: ASYNC110 - it is set from another thread
                    await asyncio.sleep(0.01)
            finally:
                gate.inside -= 1
            yield batch[5:]

    monkeypatch.setattr(LocalView, "rows", held_rows)
    monkeypatch.setattr("vitrine.jobs.export.RENEWAL_SECONDS", 0.05)
    return gate
