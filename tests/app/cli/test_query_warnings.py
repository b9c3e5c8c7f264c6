import json

import pytest

from tests.app.cli.test_check_exposure import run
from tests.serving import Site

QUERY = "count(*[defined(internalNote)])"


@pytest.mark.parametrize("where", [["content.ndjson"], ["--endpoint", "default"]])
def test_a_mistyped_field_gets_the_warning_that_an_agent_would(tmp_path, monkeypatch, where):
    monkeypatch.chdir(tmp_path)
    site = Site(tmp_path, [{"_id": "a", "_type": "post", "internalNotes": "Shh"}])
    with site.in_process() as agent:
        [warning] = json.loads(agent.text("groq_query", {"query": QUERY}))["meta"]["warnings"]
    asked = run(site, "query", QUERY, *where)
    assert (asked.exit_code, asked.stdout, asked.stderr) == (0, "0\n", f"warning: {warning}\n")
