import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.databases", "tests.app.sources.sanity.lake"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    for name in ("VITRINE_CONFIG", "VITRINE_TOKEN", "VITRINE_ADMIN_TOKEN"):
        monkeypatch.delenv(name, raising=False)
