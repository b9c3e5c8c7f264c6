import pytest

from tests.app.sources.postgresql.archive import Archive


@pytest.fixture
async def archive(postgres_url):
    async with Archive(postgres_url) as archive:
        yield archive
