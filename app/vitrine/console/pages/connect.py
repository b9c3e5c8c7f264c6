"""What to paste into a client. No snippet holds a token: the one that signed in here must never reach an agent."""

import json
import shlex
from typing import NamedTuple

from fastapi import Response

from vitrine.console.access import EditorPage
from vitrine.console.guard import console_router

_IN_THE_SHELL = "First put the token in your shell: export VITRINE_TOKEN=YOUR_TOKEN"

router = console_router()


class Snippet(NamedTuple):
    title: str
    where_the_token_goes: str
    text: str


@router.get("/endpoints/{name}/connect")
async def connect(page: EditorPage) -> Response:
    await page.read_endpoint()
    url = f"{page.base_url}/mcp/{page.name}"
    header = '"Authorization: Bearer $VITRINE_TOKEN"'
    server = {"type": "http", "url": url, "headers": {"Authorization": "Bearer YOUR_TOKEN"}}
    vs_code = {
        "inputs": [{"id": "vitrine-token", "type": "promptString", "description": "Vitrine token", "password": True}],
        "servers": {page.name: server | {"headers": {"Authorization": "Bearer ${input:vitrine-token}"}}},
    }
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    snippets = [
        Snippet(
            "Claude Code",
            _IN_THE_SHELL,
            f"claude mcp add --transport http {page.name} {shlex.quote(url)} \\\n  --header {header}",
        ),
        Snippet(
            "VS Code",
            "Save this as .vscode/mcp.json. VS Code asks for the token when it first connects.",
            json.dumps(vs_code, indent=2),
        ),
        Snippet(
            "Cursor, and other clients with an mcp.json",
            "Put the token in place of YOUR_TOKEN, and keep the file out of version control.",
            json.dumps({"mcpServers": {page.name: server}}, indent=2),
        ),
        Snippet(
            "curl",
            _IN_THE_SHELL,
            f"curl {shlex.quote(url)} \\\n  -H {header} \\\n"
            f'  -H "Content-Type: application/json" \\\n  -d {shlex.quote(listing)}',
        ),
        Snippet(
            "Text for a system prompt",
            _IN_THE_SHELL,
            f"curl {shlex.quote(f'{url}/initial-context')} \\\n  -H {header}",
        ),
    ]
    return page.show("connect.html", url=url, snippets=snippets)
