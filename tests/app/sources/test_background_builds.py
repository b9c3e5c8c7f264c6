"""An index that no call has time to build is finished in the background, while the content is being edited."""

import asyncio
import time
from collections import Counter

import pytest

from tests.app.sources.test_dataset import Shop, put
from vitrine_groq import QueryError
from vitrine_groq.indexes.words import WordIndex

pytestmark = pytest.mark.anyio

SEARCH = '* | score(text match text::query("badger"))[_score > 0][0...5]._id'


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_search_starts_to_work_without_being_asked_again(database, monkeypatch):
    indexed, add = Counter(), WordIndex.add

    def slowly(index, document_id, text):
        time.sleep(0.002)
        indexed[document_id] += 1
        return add(index, document_id, text)

    monkeypatch.setattr(WordIndex, "add", slowly)
    shop = Shop(database)
    shop.sql(*[put(f"d{number:03}", text="fox") for number in range(300)])
    shop.source._limits.__dict__["query_seconds"], error = 0.1, ""
    while "% done" not in error:  # On a busy machine, a call may run out of time before it reaches the index.
        with pytest.raises(QueryError, match="ran past its limit") as refusal:
            await shop.query(SEARCH)
        error = str(refusal.value)
    assert "Narrow" not in error

    shop.source._limits.__dict__["query_seconds"] = 60
    async with asyncio.timeout(60):
        while len(indexed) < 300:
            shop.sql(put("d000", text=f"badger {len(indexed)}"))
            assert await shop.query('count(*[_id == "d000"])') == 1
            await asyncio.sleep(0.02)

    assert await shop.query(SEARCH) == ["d000"]
    assert +(indexed - Counter(indexed.keys())) == {"d000": 1}
    await shop.source.close()
