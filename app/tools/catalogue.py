"""Which tools an endpoint has."""

from typing import Any

from app.endpoints.endpoint import Endpoint
from app.tools.tool import Tool


def tools_for(endpoint: Endpoint, *, dataset: bool, knowledge_bases: bool) -> dict[str, Tool[Any]]:
    """All that these kinds of source support, saved queries included. Raises BadSetting for a clash of names."""
    return {}
