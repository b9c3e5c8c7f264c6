import json
import subprocess
from pathlib import Path

import pytest

from tests import needs
from tests.app.mcp import tour
from tests.serving import TOKEN, serve

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def seen_by():
    def run(*command):
        plan = {"url": f"{server.url}/mcp/default", "token": TOKEN, "calls": tour.CALLS}
        return json.loads(subprocess.check_output([*command, json.dumps(plan)], timeout=120))

    with serve(needs.shared(tour.EXPORT)) as server:
        yield run


@pytest.mark.parametrize(
    ("client", "version"),
    [
        ("typescript-2", "2026-07-28"),
        ("typescript-2-handshake", "2025-11-25"),
        ("typescript-1", "2025-11-25"),
        ("ai-sdk", "2026-07-28"),
    ],
)
def test_javascript_clients(seen_by, client, version):
    tour.check(seen_by("node", needs.node_packages() / "mcp_client.mjs", client), version)


def test_python_sdk_1(seen_by):
    python = HERE / ".venv" / "bin" / "python"
    if not python.exists():
        needs.missing("needs tests/clients/.venv, with tests/clients/requirements.txt installed")
    tour.check(seen_by(python, HERE / "python_sdk_1.py"), "2025-11-25")
