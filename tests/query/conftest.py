import pytest

from tests.query.routes import taking


@pytest.fixture(autouse=True)
def route(request):
    """Most tests ask each query once, which would never reach an index. So they build indexes at once by default."""
    with taking(getattr(request, "param", "indexes")):
        yield
