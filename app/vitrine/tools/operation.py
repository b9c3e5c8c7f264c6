"""A piece of work for an endpoint, as `Gateway.open_endpoint` runs it: with Views, and under the audit log."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vitrine.auth.authorization import Grant
from vitrine.content.view import View
from vitrine.mcp.service import InputRequired
from vitrine.tools.tool import Answer

Views = Mapping[str, View]  # by the name of the source


@dataclass(slots=True)
class Operation:
    """A tool call, or one attempt at an export."""

    name: str  # for the audit log and the metrics, so never a caller's own text
    arguments: Mapping[str, Any]
    sources: Sequence[str]  # the names of the sources that it needs Views of
    run: Callable[[Views], Awaitable[Answer | InputRequired]]


@dataclass(slots=True)
class OpenEndpoint:
    """An endpoint that a caller may use. `run` gives an operation its Views, and records it in the audit log."""

    grant: Grant
    run: Callable[[Operation], Awaitable[Answer | InputRequired]]
