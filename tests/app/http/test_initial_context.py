import pytest

from tests.serving import TOKEN, Site

PATH = "/mcp/default/initial-context"
PAGE = {"Origin": "https://app.example"}
SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), [{"_id": "a"}], allowedOrigins=[PAGE["Origin"]]).in_process() as agent:
        yield agent.http


def test_a_page_on_an_allowed_origin_may_send_its_token(http):
    asked = {"Access-Control-Request-Method": "GET", "Access-Control-Request-Headers": "authorization"}
    response = http.options(PATH, headers=PAGE | asked)
    assert response.status_code == 200 and response.headers["access-control-allow-origin"] == PAGE["Origin"]
    assert response.headers["access-control-allow-headers"] == "authorization"
    assert "GET" in response.headers["access-control-allow-methods"]


@pytest.mark.parametrize(("headers", "status"), [(SIGNED_IN, 200), ({}, 401)])
def test_it_may_read_the_text_and_a_refusal(http, headers, status):
    response = http.get(PATH, headers=PAGE | headers)
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (status, PAGE["Origin"])
    assert response.headers["vary"] == "Origin"


@pytest.mark.parametrize("method", ["GET", "OPTIONS"])
def test_any_other_origin_is_refused(http, method):
    response = http.request(method, PATH, headers=SIGNED_IN | {"Origin": "https://other.example"})
    assert response.status_code == 403 and "access-control-allow-origin" not in response.headers
