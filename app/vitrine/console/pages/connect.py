"""What to paste into a client. No snippet holds a token: the one that signed in here must never reach an agent."""

import json
import shlex

from fastapi import Response

from vitrine.console.access import EditorPage
from vitrine.console.guard import console_router

router = console_router()


@router.get("/endpoints/{name}/connect")
async def connect(page: EditorPage) -> Response:
    await page.read_endpoint()
    url = f"{page.base_url}/mcp/{page.name}"
    header = '"Authorization: Bearer $VITRINE_TOKEN"'
    server = {"type": "http", "url": url, "headers": {"Authorization": "Bearer YOUR_TOKEN"}}
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    snippets = {
        "Claude Code": f"claude mcp add --transport http {page.name} {shlex.quote(url)} \\\n  --header {header}",
        "Clients with an mcp.json": json.dumps({"mcpServers": {page.name: server}}, indent=2),
        "curl": (
            f"curl {shlex.quote(url)} \\\n  -H {header} \\\n"
            f'  -H "Content-Type: application/json" \\\n  -d {shlex.quote(listing)}'
        ),
        "Text for a system prompt": f"curl {shlex.quote(f'{url}/initial-context')} \\\n  -H {header}",
    }
    return page.show("connect.html", url=url, snippets=snippets)
