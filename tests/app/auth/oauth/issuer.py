"""An OAuth authorization server on loopback: metadata, registration, the code flow with PKCE, and rotating keys."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec


class LoopbackIssuer:
    def __init__(self, path=""):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.issuer = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + path
        self.metadata_path = "/.well-known/oauth-authorization-server"
        self.metadata = {
            "issuer": self.url,
            "jwks_uri": f"{self.origin}/keys",
            "registration_endpoint": f"{self.origin}/register",
            "authorization_endpoint": f"{self.origin}/authorize",
            "token_endpoint": f"{self.origin}/token",
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
        }
        self.published = []
        self.key_fetches = 0
        self.authorizations = {}
        self.rotate()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def rotate(self):
        self.key, self.key_id = ec.generate_private_key(ec.SECP256R1()), secrets.token_hex(4)
        self.published.append(jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), True) | {"kid": self.key_id})

    def claims(self, **given):
        """A claim given as None is left out."""
        claims = {"iss": self.url, "sub": "user-1", "exp": int(time.time()) + 600, "tenant": "acme"} | given
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, **claims):
        return jwt.encode(self.claims(**claims), self.key, "ES256", {"kid": self.key_id})

    def answer(self, path, query, body):
        """A status, headers and a JSON body."""
        if path == self.metadata_path:
            return 200, {}, self.metadata
        if path == "/keys":
            self.key_fetches += 1
            return 200, {}, {"keys": self.published}
        if path == "/register":
            return 201, {}, json.loads(body) | {"client_id": "client-1"}
        if path == "/authorize":
            self.authorizations[code := secrets.token_hex(8)] = query
            return (
                302,
                {"Location": f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"},
                {},
            )
        return self._exchange(dict(parse_qsl(body))) if path == "/token" else (404, {}, {})

    def _exchange(self, form):
        asked = self.authorizations[form["code"]]
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        if proof.decode() != asked["code_challenge"]:
            return 400, {}, {"error": "invalid_grant"}
        token = self.token(aud=form["resource"], scope=asked["scope"])
        return 200, {}, {"access_token": token, "token_type": "Bearer", "expires_in": 600}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, headers, document = self.server.issuer.answer(url.path, dict(parse_qsl(url.query)), body)
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
