"""The interface between the protocol and the application behind it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

INVALID_PARAMS = -32602
# Refusals that HTTP defines and MCP does not. MCP wants an application's codes outside JSON-RPC's reserved range.
REFUSED = -31000

Progress = Callable[[float, float | None, str], Awaitable[None]]


@dataclass(slots=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]
    can_elicit: bool = False
    """Whether the tool may answer with InputRequired holding a form."""
    input_responses: dict[str, Any] | None = None
    request_state: str | None = None
    """Comes back from the client, so it is trusted no more than any argument."""
    progress: Progress | None = None
    """Takes how far, out of how much, and a message. Set where the client sent a progress token."""


@dataclass(slots=True)
class ToolResult:
    text: str
    is_error: bool = False
    is_structured: bool = False
    """Whether the text is a JSON object that follows the tool's output schema."""
    notice: str = ""
    """A remark on the call itself, sent as a second block of text."""


@dataclass(slots=True)
class InputRequired:
    """Asks the client to answer `requests` and call again with the answers and `state`."""

    requests: dict[str, dict[str, Any]]
    state: str


class Service(Protocol):
    """One endpoint as one caller sees it, for one request."""

    @property
    def title(self) -> str: ...

    @property
    def instructions(self) -> str: ...

    def list_tools(self) -> Sequence[object]:
        """Each tool's definition, as anything that orjson can write."""

    async def call_tool(self, call: ToolCall) -> ToolResult | InputRequired: ...


class Refusal(Exception):
    """A request that is answered with a JSON-RPC error, and over HTTP with this status and these headers."""

    def __init__(
        self,
        status: int,
        message: str,
        *,
        code: int = REFUSED,
        headers: Mapping[str, str] | None = None,
        data: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.code = code
        self.headers = headers or {}
        self.data = data


class InvalidParams(Refusal):
    """An unknown tool, or a bad URL parameter."""

    def __init__(self, message: str) -> None:
        super().__init__(400, message, code=INVALID_PARAMS)
