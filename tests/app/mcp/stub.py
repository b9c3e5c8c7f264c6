"""A service with a tool for each thing that the protocol can carry. Run as a module, it serves over stdio."""

import asyncio

from vitrine.mcp.service import InputRequired, InvalidParams, ToolResult
from vitrine.mcp.stdio import serve_stdio

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"


def message(method, params=None, *, id=1, meta=None):
    """A request of the current revision."""
    meta = {VERSION: "2026-07-28", CAPABILITIES: {}} | (meta or {})
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": {**(params or {}), "_meta": meta}}


def older(method, params=None, *, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


class Stub:
    title = "Stub"
    instructions = "Call echo."

    def __init__(self):
        self.waiting = asyncio.Event()
        self.cancelled = False

    def list_tools(self):
        return [{"name": "echo", "inputSchema": {"type": "object"}}]

    async def call_tool(self, call):
        match call.name:
            case "echo" | "écho":
                print("a stray print")
                return ToolResult(call.arguments.get("text", ""))
            case "count":
                for step in (1, 1, 2) if call.progress else ():
                    await call.progress(step, 2, f"step {step}")
                return ToolResult("counted")
            case "ask" if call.input_responses:
                return ToolResult(f"{call.request_state} {call.input_responses['sure']['action']}")
            case "ask" if call.can_elicit:
                return InputRequired({"sure": {"method": "elicitation/create"}}, "state")
            case "ask":
                return ToolResult("cannot ask", is_error=True)
            case "wait":
                return await self._wait()
            case "crash":
                raise RuntimeError("a secret cause")
        raise InvalidParams(f"Unknown tool: {call.name}")

    async def _wait(self):
        self.waiting.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled = True


async def _connect():
    return Stub()


if __name__ == "__main__":
    asyncio.run(serve_stdio(_connect))
