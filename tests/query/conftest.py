import pytest

from tests.query.routes import taking
from vitrine_groq.views import index_access


@pytest.fixture(autouse=True)
def route(request, monkeypatch):
    """Most tests ask each query once, which would never reach an index. So they build indexes at once by default."""
    monkeypatch.setattr(index_access, "FEWEST_LISTED", 30)  # so that some types of a small dataset are listed
    with taking(getattr(request, "param", "indexes")):
        yield
