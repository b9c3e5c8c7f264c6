import pytest

from tests.serving import TOKEN, Site

DOCUMENTS = [{"_id": "a", "_type": "post"}, {"_id": "b", "_type": "memo"}]
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    tokens = [{"name": "agent", "secret": TOKEN, "endpoints": ["default"]}]
    endpoint = {"instructions": "Be brief."}
    site = Site(tmp_path_factory.mktemp("site"), DOCUMENTS, endpoint, tokens=tokens, allowedOrigins=["https://a.test"])
    site.write_endpoint("other")
    with site.in_process() as agent:
        yield agent


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", f"Basic {TOKEN}", f"Bearer {TOKEN}x", TOKEN])
def test_no_token_or_a_wrong_one(agent, authorization):
    reply = agent.http.post("/mcp/default", json=LIST, headers={"Authorization": authorization})
    assert reply.status_code == 401 and reply.headers["WWW-Authenticate"].startswith("Bearer")


def test_another_endpoint_looks_the_same_whether_or_not_it_exists(agent):
    there, absent = agent.at("other").post("tools/list"), agent.at("absent").post("tools/list")
    assert (there.status_code, there.text) == (403, absent.text)


@pytest.mark.parametrize("path", ["/mcp/default/", "/v2026-03-03/context/organizations/o1/mcp/default"])
def test_other_spellings_of_the_url(agent, path):
    assert agent.http.post(path, json=LIST, headers=BEARER, follow_redirects=False).status_code == 200


def test_the_url_narrows(agent):
    tools = agent.post("tools/list", tools="groq_query, schema_explorer").json()["result"]["tools"]
    assert {tool["name"] for tool in tools} == {"groq_query", "schema_explorer"}
    assert agent.post("tools/call", {"name": "initial_context"}, tools="groq_query").json()["error"]["code"] == -32602
    assert agent.query("*._id", groqFilter='_type == "memo"', mode="groq") == ["b"]
    context = agent.text("initial_context", instructions="Be long.")
    assert "Be long." in context and "Be brief." not in context


@pytest.mark.parametrize(
    "query",
    [
        *("groqFilter=", "groqFilter=a==", "groqFilter=*[a]", "groqfilter=a", "groqFilter=a&groqFilter=b"),
        *("groqFilter=a&&b", "groqFilter=%ff", "tools=", "tools=nope", "mode=knowledge_base", "mode=x"),
        *("perspective=raw", "perspective="),
    ],
)
def test_a_bad_url_parameter(agent, query):
    assert agent.http.post(f"/mcp/default?{query}", json=LIST, headers=BEARER).json()["error"]["code"] == -32602


@pytest.mark.parametrize(
    ("origin", "host", "status"),
    [
        ("https://a.test", "127.0.0.1", 200),
        ("http://localhost:8000", "localhost:8000", 200),
        ("http://localhost:3000", "localhost:8000", 403),
        ("http://rebound.test", "rebound.test", 403),
        ("null", "127.0.0.1", 403),
    ],
)
def test_origins(agent, origin, host, status):
    reply = agent.http.post("/mcp/default", json=LIST, headers=BEARER | {"Origin": origin, "Host": host})
    assert reply.status_code == status


def test_initial_context_for_a_system_prompt(agent):
    url = "/mcp/default/initial-context"
    assert agent.http.get(url, headers=BEARER).text == agent.text("initial_context")
    assert agent.http.get(f"{url}?heading_offset=2", headers=BEARER).text.startswith("### ")
    assert agent.http.get(f"{url}?heading_offset=7", headers=BEARER).status_code == 400
    assert agent.http.get(url).status_code == 401


def test_health(agent):
    assert [agent.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
