"""Which revision of MCP a request speaks, and whether its HTTP headers agree with its body."""

import base64
from collections.abc import Mapping

from vitrine.mcp.messages import Message, malformed
from vitrine.mcp.service import Refusal

CURRENT = "2026-07-28"
NEWEST_WITH_HANDSHAKE = "2025-11-25"
UNSTATED = "2025-03-26"
"""The revision from before the version header, and the only one with batches."""
WITH_HANDSHAKE = (NEWEST_WITH_HANDSHAKE, "2025-06-18", UNSTATED)
SUPPORTED = (CURRENT, *WITH_HANDSHAKE)

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"

HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

Headers = Mapping[bytes, bytes]
"""As ASGI gives them, with names in lower case."""

_NAMING_PARAMETER = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


def version_of(message: Message, headers: Headers | None) -> str:
    """`headers` is None on a transport that has none."""
    if VERSION_KEY not in message.meta:
        version = version_in(headers)
        if version == CURRENT or message.method == "server/discover":
            raise malformed(f'params._meta lacks "{VERSION_KEY}"')
        return version
    version = message.meta[VERSION_KEY]
    if not isinstance(version, str):
        raise malformed(f'"{VERSION_KEY}" in params._meta must be a string')
    if not isinstance(message.meta.get(CAPABILITIES_KEY), dict):
        raise malformed(f'params._meta lacks the object "{CAPABILITIES_KEY}"')
    if headers is not None:
        _check_mirrored(message, version, headers)
    return _supported(version)


def version_in(headers: Headers | None) -> str:
    stated = headers.get(b"mcp-protocol-version") if headers else None
    return UNSTATED if stated is None else _supported(stated.strip().decode("latin-1"))


def _supported(version: str) -> str:
    if version not in SUPPORTED:
        raise Refusal(
            400,
            f"Unsupported protocol version. This server speaks {', '.join(SUPPORTED)}",
            code=UNSUPPORTED_VERSION,
            data={"supported": SUPPORTED, "requested": version},
        )
    return version


def _check_mirrored(message: Message, version: str, headers: Headers) -> None:
    """A proxy may route or police by these headers, so they must say what the body does."""
    _expect("MCP-Protocol-Version", headers.get(b"mcp-protocol-version"), version)
    _expect("Mcp-Method", headers.get(b"mcp-method"), message.method)
    if message.method in _NAMING_PARAMETER:
        name = message.params.get(_NAMING_PARAMETER[message.method])
        if isinstance(name, str):
            _expect("Mcp-Name", headers.get(b"mcp-name"), name, may_be_encoded=True)


def _expect(header: str, sent: bytes | None, stated: str, *, may_be_encoded: bool = False) -> None:
    if sent is None:
        raise _mismatch(f"The {header} header is missing")
    sent = sent.strip(b" \t")
    if not sent.isascii():
        raise _mismatch(f"The {header} header must be ASCII")
    if may_be_encoded and sent.startswith(b"=?base64?") and sent.endswith(b"?="):
        try:
            sent = base64.b64decode(sent[len(b"=?base64?") : -len(b"?=")], validate=True)
        except ValueError:
            raise _mismatch(f"The {header} header is not valid Base64") from None
    if sent != stated.encode():
        raise _mismatch(f"The {header} header differs from the body, which says {stated[:100]!r}")


def _mismatch(message: str) -> Refusal:
    return Refusal(400, message, code=HEADER_MISMATCH)
