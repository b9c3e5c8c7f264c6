"""The stand-in for Sanity's API, and what the tests ask of it."""

import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests import needs

TOKEN = "sk-upstream-token"


class Lake:
    def __init__(self, http):
        self.http = http
        self.url = str(http.base_url).rstrip("/")

    def control(self, **orders):
        """Gives the number of requests that each API has had."""
        return self.http.post("/control", json={"dataset": "production"} | orders).json()

    def source(self, **settings):
        return {"sanity": "project.production", "token": TOKEN, "apiUrl": self.url} | settings

    def query(self, dataset, query, params):
        body = {"query": query, "params": params}
        return self.http.post(f"/v2025-02-19/data/query/{dataset}?perspective=raw", json=body).json()


@contextmanager
def running_lake():
    command = ["node", needs.node_packages() / "content_lake.mjs", TOKEN]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        url = f"http://127.0.0.1:{int(process.stdout.readline())}"
        try:
            with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as http:
                yield Lake(http)
        finally:
            process.terminate()


@pytest.fixture
def lake():
    with running_lake() as lake:
        yield lake
