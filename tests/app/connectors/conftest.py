import pytest

from tests.app.connectors.memory_cms import MemoryCms
from vitrine.connectors import listing


@pytest.fixture
def cms(monkeypatch):
    """With the posts a, b and c, which have the tag t."""
    monkeypatch.setattr(listing, "SETTLE_SECONDS", 0)
    cms = MemoryCms()
    cms.save("tag", "t", title="Tag")
    for key in "abc":
        cms.save("post", key, title=key.upper(), tag="t")
    return cms
