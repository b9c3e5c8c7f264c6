import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.serving import ADMIN_TOKEN, TOKEN, Agent, Site


def scrape(http, token):
    return http.get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_metrics_are_for_admins(tmp_path):
    with Site(tmp_path).in_process() as agent:
        assert [scrape(agent.http, token).status_code for token in ("wrong", TOKEN, ADMIN_TOKEN)] == [401, 403, 200]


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
