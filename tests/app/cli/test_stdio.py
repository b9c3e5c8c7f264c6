import json
import sqlite3
import subprocess
from contextlib import closing

from tests.app.mcp.stub import older
from tests.serving import VITRINE, Site, vitrine

DOCUMENTS = [{"_id": tenant, "_type": "note", "tenant": tenant} for tenant in ("acme", "other")]
CALL = json.dumps(older("tools/call", {"name": "groq_query", "arguments": {"query": "*._id"}})) + "\n"


def result(line):
    return json.loads(json.loads(line)["result"]["content"][0]["text"])["result"]


def test_an_edit_holds_from_the_next_request_and_calls_are_audited(tmp_path):
    site = Site(tmp_path, DOCUMENTS)
    command = [*VITRINE, "stdio", "--config", site.config, "--endpoint", "default"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        process.stdin.write(CALL)
        assert result(process.stdout.readline()) == ["acme", "other"]
        site.write_endpoint("default", groqFilter='tenant == "other"')
        assert result(process.communicate(CALL)[0]) == ["other"]
    with closing(sqlite3.connect(tmp_path / ".vitrine" / "vitrine.db")) as database:
        assert database.execute("SELECT caller FROM audit_records").fetchall() == [("local:operator",)] * 2


def test_a_filter_that_reads_claims_needs_a_token(tmp_path):
    tokens = [{"name": "acme", "secret": "secret-of-acme-ltd", "endpoints": ["default"], "claims": {"tenant": "acme"}}]
    Site(tmp_path, DOCUMENTS, {"groqFilter": "tenant == $claims.tenant"}, tokens=tokens)
    refused = vitrine("stdio", input=CALL, cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "Set VITRINE_TOKEN" in refused.stderr
    assert result(vitrine("stdio", input=CALL, cwd=tmp_path, env={"VITRINE_TOKEN": "secret-of-acme-ltd"}).stdout) == [
        "acme"
    ]


def test_a_file_is_served_even_from_a_folder_that_cannot_hold_the_audit_log(tmp_path):
    Site(tmp_path, DOCUMENTS)
    (tmp_path / ".vitrine").write_text("in the way")
    done = vitrine("stdio", "content.ndjson", input=CALL, cwd=tmp_path)
    assert (done.returncode, result(done.stdout)) == (0, ["acme", "other"])
    assert "1 audit records are lost" in done.stderr
