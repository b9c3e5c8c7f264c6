from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.serving import ADMIN_TOKEN, TOKEN, Agent, Site
from vitrine_groq import Dataset


def scrape(http, token):
    return http.get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_metrics_are_for_admins(tmp_path):
    with Site(tmp_path).in_process() as agent:
        assert [scrape(agent.http, token).status_code for token in ("wrong", TOKEN, ADMIN_TOKEN)] == [401, 403, 200]


def test_the_queue_and_refusals_as_busy_are_reported(tmp_path, monkeypatch):
    for name, value in {"SHARED_SLOTS": 1, "MAX_WAITING_PER_CALLER": 1}.items():
        monkeypatch.setattr(f"vitrine.runtime.admission.{name}", value)
    scraped = Event()

    def costly(*_, budget, **__):
        while not scraped.is_set():
            budget.tick()
        return 1

    monkeypatch.setattr(Dataset, "query", costly)
    with Site(tmp_path, limits={"querySeconds": 120}).in_process() as agent, ThreadPoolExecutor(3) as threads:
        calls = [threads.submit(agent.call, "groq_query", {"query": "1"}) for _ in range(3)]
        first, _ = next(as_completed(calls)).result()
        text = scrape(agent.http, ADMIN_TOKEN).text
        scraped.set()
    assert "The gateway is busy" in first
    assert 'vitrine_costly_queries{state="running"} 1.0' in text
    assert 'vitrine_costly_queries{state="waiting"} 1.0' in text
    assert 'vitrine_busy_refusals_total{reason="queue"} ' in text


@pytest.mark.parametrize("workers", [1, 2])
def test_calls_and_refusals_are_counted_over_all_workers(tmp_path, workers):
    with Site(tmp_path).serve("--workers", workers) as server:
        for number in range(12):
            with httpx.Client(base_url=server.url, timeout=120) as http:  # a new connection may reach another worker
                Agent(http).query("1")
                Agent(http).post("tools/call", {"name": f"made_up_{number}"})
                Agent(http, f"made-up-{number}", "wrong").post("ping")
        text = scrape(server.agent.http, ADMIN_TOKEN).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *(sample.labels[key] for key in sorted(sample.labels))): sample.value for sample in samples}
    assert values["vitrine_tool_calls_total", "default", "ok", "groq_query"] == 12
    assert values["vitrine_tool_call_seconds_count", "default", "groq_query"] == 12
    assert values["vitrine_refusals_total", "401"] == 12
    assert "made" not in text
