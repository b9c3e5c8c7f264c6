"""Gateways for tests: a folder of settings, served in this process or by a real `vitrine serve`."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import yaml
from starlette.testclient import TestClient

from vitrine.http.application import create_application
from vitrine.settings.config import load_settings

TOKEN = "agent-secret-for-tests"
ADMIN_TOKEN = "admin-secret-for-tests"
VITRINE = [sys.executable, "-m", "vitrine"]


class Site:
    """A folder with a vitrine.yaml, a file source `content` and an endpoint `default`. Keywords replace settings."""

    def __init__(self, folder, documents=(), endpoint=None, **settings):
        self.folder = Path(folder)
        self.config = self.folder / "vitrine.yaml"
        (self.folder / "endpoints").mkdir(parents=True, exist_ok=True)
        tokens = [
            {"name": "agent", "secret": TOKEN, "endpoints": ["*"]},
            {"name": "admin", "secret": ADMIN_TOKEN, "endpoints": ["*"], "role": "admin"},
        ]
        defaults = {"sources": {"content": {"file": "content.ndjson"}}, "tokens": tokens}
        self.config.write_text(yaml.safe_dump(json.loads(json.dumps(defaults | settings, default=str))))
        self.write_documents(documents)
        self.write_endpoint("default", **(endpoint or {}))

    def write_documents(self, documents):
        (self.folder / "content.ndjson").write_text("\n".join(map(json.dumps, documents)) + "\n")
        os.utime(self.folder / "content.ndjson", (time.time() - 10,) * 2)  # spares the next call the quiet period

    def write_endpoint(self, name, **settings):
        text = yaml.safe_dump(json.loads(json.dumps({"sources": ["content"]} | settings)))
        (self.folder / "endpoints" / f"{name}.yaml").write_text(text)

    @contextmanager
    def in_process(self):
        with TestClient(create_application(load_settings(self.config)), base_url="http://127.0.0.1") as http:
            yield Agent(http)

    def serve(self, *arguments, **options):
        return serve("--config", self.config, *arguments, **options)


@dataclass
class Agent:
    """The plainest MCP client. `http` is an httpx client with the gateway's base URL."""

    http: object
    endpoint: str = "default"
    token: str = TOKEN

    def at(self, endpoint=None, token=None):
        return Agent(self.http, endpoint or self.endpoint, token or self.token)

    def post(self, method, params=None, **url):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.http.post(f"/mcp/{self.endpoint}", json=body, headers=headers, params=url)

    def call(self, tool, arguments=None, **url):
        """The tool's text, and whether it is an error."""
        reply = self.post("tools/call", {"name": tool, "arguments": arguments or {}}, **url).json()
        assert "result" in reply, reply
        return reply["result"]["content"][0]["text"], reply["result"].get("isError", False)

    def text(self, tool, arguments=None, **url):
        text, failed = self.call(tool, arguments, **url)
        assert not failed, text
        return text

    def query(self, query, params=None, **url):
        return json.loads(self.text("groq_query", {"query": query, "params": params}, **url))["result"]


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    agent: Agent
    log: Path


@contextmanager
def serve(*arguments, env=None, cwd=None, port=0, program=VITRINE):
    """A real `vitrine serve`, answering. For a FILE or the demo, its tokens are TOKEN and ADMIN_TOKEN."""
    environment = os.environ | {"VITRINE_TOKEN": TOKEN, "VITRINE_ADMIN_TOKEN": ADMIN_TOKEN} | (env or {})
    command = [*program, "serve", "--port", str(port), *map(str, arguments)]
    with TemporaryDirectory() as scratch, (log := Path(scratch, "log")).open("w") as output:
        process = subprocess.Popen(command, env=environment, cwd=cwd or scratch, stdout=output, stderr=output)
        try:
            url = _listening_at(process, log)
            with httpx.Client(base_url=url, timeout=120) as http:
                http.get("/healthz").raise_for_status()
                yield Server(process, url, Agent(http), log)
        finally:
            process.terminate()
            process.wait()


def _listening_at(process, log):
    deadline = time.monotonic() + 120
    while not (announced := re.search(r"listening on (\S+)\n", log.read_text())):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()
        time.sleep(0.02)
    return announced[1]


def vitrine(*arguments, env=None, **options):
    """Runs a command to its end."""
    command = [*VITRINE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), **options)
