"""The official scenarios that apply to a stateless server with only tools.

The rest need sessions, prompts, resources, logging, sampling, or fixture tools that return images or ask set questions.
"""

import json
import subprocess

import pytest

from tests import needs
from tests.serving import TOKEN, Site

IN_BOTH_ERAS = ["tools-list", "tools-call-simple-text", "tools-call-error", "dns-rebinding-protection"]
SCENARIOS = {
    "2026-07-28": [
        *IN_BOTH_ERAS,
        "server-stateless",
        "http-header-validation",
        "caching",
        "server-sse-multiple-streams",
        "input-required-result-unsupported-methods",
    ],
    "2025-11-25": [*IN_BOTH_ERAS, "server-initialize", "ping"],
}
# The runner counts these as failures where it cannot try them.
DO_NOT_APPLY = {
    "caching": {
        "sep-2549-prompts-list-caching-hints",
        "sep-2549-resources-list-caching-hints",
        "sep-2549-resources-templates-list-caching-hints",
    },
    "server-stateless": {  # each wants a fixture tool that requires sampling or elicitation, or that logs
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
        "sep-2575-http-server-no-independent-requests-on-stream",
        "sep-2575-server-no-log-without-loglevel",
    },
}
FIXTURE_TOOLS = {
    "test_simple_text": {"description": "Answers with text", "query": '"text"'},
    "test_error_handling": {"description": "Fails for want of an argument", "query": "$a", "params": {"a": "string"}},
}


@pytest.fixture(scope="module")
def proxy_url(tmp_path_factory):
    script = needs.node_packages() / "token_proxy.mjs"
    with (
        Site(tmp_path_factory.mktemp("site"), endpoint={"savedQueries": FIXTURE_TOOLS}).serve() as server,
        subprocess.Popen(["node", script, f"{server.url}/mcp/default", TOKEN], stdout=subprocess.PIPE) as proxy,
    ):
        yield proxy.stdout.readline().decode().strip()
        proxy.terminate()


@pytest.mark.parametrize(
    ("version", "scenario"), [(version, name) for version in SCENARIOS for name in SCENARIOS[version]]
)
def test_scenario(proxy_url, tmp_path, version, scenario):
    runner = needs.node_packages() / "node_modules" / ".bin" / "conformance"
    options = ["--url", proxy_url, "--scenario", scenario, "--spec-version", version, "--output-dir", tmp_path]
    subprocess.run([runner, "server", *options], timeout=120, check=False)
    [report] = tmp_path.glob("*/checks.json")
    checks = json.loads(report.read_text())
    faulted = {check["id"] for check in checks if check["status"] in ("FAILURE", "WARNING")}
    assert faulted == DO_NOT_APPLY.get(scenario, set())
    assert any(check["status"] == "SUCCESS" for check in checks)
