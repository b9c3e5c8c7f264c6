"""An OAuth client, and the person who consents to it, against a gateway in this process."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.app.console.editing import shop
from tests.serving import TOKEN

PUBLIC = "https://mcp.example.com"
CALLBACK = "https://chat.example.com/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).rstrip(b"=").decode()


def builtin_site(folder, **settings):
    return shop(folder, **{"publicUrl": PUBLIC, "oauth": {"builtin": True}} | settings)


class OAuthClient:
    """Keywords replace a request's parameters, and None removes one."""

    def __init__(self, agent, client_id=None, **metadata):
        self.agent, self.http = agent, agent.http
        metadata = {"client_name": "Chat", "redirect_uris": [CALLBACK]} | metadata
        self.id = client_id or self.http.post("/oauth/register", json=metadata).json()["client_id"]

    def path(self, **changes):
        parameters = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "state": "s t&te",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": f"{PUBLIC}/mcp/default",
            "scope": "endpoint:default",
        }
        return f"/authorize?{urlencode(_without_none(parameters | changes))}"

    def ask(self, **changes):
        return self.http.get(f"/console{self.path(**changes)}", follow_redirects=False)

    def consent(self, token=TOKEN, decision="token", headers=None, **changes):
        form = {"decision": decision, "token": token}
        return self.http.post(f"/console{self.path(**changes)}", data=form, headers=headers, follow_redirects=False)

    def code(self, token=TOKEN, **changes):
        return returned(self.consent(token, **changes))["code"]

    def exchange(self, code, **changes):
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
        return self._token(form | {"resource": f"{PUBLIC}/mcp/default"} | changes)

    def refresh(self, tokens, **changes):
        return self._token({"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]} | changes)

    def connect(self, token=TOKEN):
        return self.exchange(self.code(token))

    def status(self, tokens, endpoint="default"):
        return self.agent.at(endpoint, tokens["access_token"]).post("tools/list").status_code

    def _token(self, form):
        response = self.http.post("/oauth/token", data=_without_none({"client_id": self.id} | form))
        assert response.is_success != ("error" in response.json())
        assert response.headers["cache-control"] == "no-store"
        return response.json()


def returned(response):
    """The parameters that the browser is sent back to the client with."""
    assert response.status_code == 303, response.text
    return dict(parse_qsl(urlsplit(response.headers["location"]).query))


def _without_none(parameters):
    return {name: value for name, value in parameters.items() if value is not None}
